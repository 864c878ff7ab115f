"""Parse a YAML file, within limits, into a tree that remembers where each value was typed."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, Event
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from common.i18n import tr
from gateway.config.errors import ConfigError

MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_CHARACTERS = 2**23
MERGE_TAG = "tag:yaml.org,2002:merge"

# What a parser's message quotes: a symbol or a token's name, or else the file's own text.
_QUOTATION = re.compile(
    r"""(?P<harmless>'[^\w']'(?=[, ]|$)|'?<[a-z ]+>'?)|(?P<quote>['"]).{2,}(?P=quote)"""
)


class Entry(NamedTuple):
    """An entry is one `key: value` pair of a mapping."""

    key: Node
    value: Node
    is_merged: bool  # it comes from `<<: *anchor`, and was not typed in this mapping


def parse(text: str, path: Path) -> MappingNode | None:
    """Return the file's top mapping, or None if the file holds only comments."""
    text = with_plain_spaces(text)
    try:
        _check_depth(text, path)
        root = YAML(typ="safe", pure=True).compose(text)
    except YAMLError as error:
        raise explain_syntax_error(error, text, path) from None
    if root is None or is_blank(root):
        return None
    if not isinstance(root, MappingNode):
        problem = tr("expected lines of `key: value`, with a space after the colon.")
        raise ConfigError(at_line(path, line_of(root), problem))
    _check_size(root, path)
    return root


def with_plain_spaces(text: str) -> str:
    """Replace the no-break spaces of text that was copied from a web page."""
    return text.replace("\xa0", " ")


def line_of(node: Node | Event) -> int:
    """Return the number of the line where a value starts, counting from 1."""
    return int(node.start_mark.line) + 1


def at_line(path: Path, line: int, problem: str) -> str:
    """Return a problem's description with the file and the line in front."""
    return tr("{path}, line {line}: {problem}", path=path, line=line, problem=problem)


def is_blank(node: Node) -> bool:
    """Return whether nothing was typed after the colon."""
    return isinstance(node, ScalarNode) and not node.value and not node.style


def is_null(node: Node) -> bool:
    """Return whether the value is blank, `~` or `null`."""
    return isinstance(node, ScalarNode) and str(node.tag).endswith(":null")


def entries(mapping: Node) -> Iterator[Entry]:
    """Yield a mapping's entries. Merged ones come first, so that those typed in it win."""
    for key, value in mapping.value:
        if key.tag == MERGE_TAG:
            yield from _merged_entries(value)
    for key, value in mapping.value:
        if key.tag != MERGE_TAG:
            yield Entry(key, value, is_merged=False)


def explain_syntax_error(error: YAMLError, text: str, path: Path) -> ConfigError:
    """Reword the parser's error, whose own message quotes the file and so perhaps a password."""
    if not isinstance(error, MarkedYAMLError) or error.problem_mark is None:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        return ConfigError(at_line(path, line, tr("remove the control character.")))

    line = error.problem_mark.line + 1
    lines = text.split("\n")
    typed = lines[line - 1] if line <= len(lines) else ""
    if typed.startswith("```"):
        return ConfigError(at_line(path, line, tr("remove the ``` lines around the settings.")))
    if "\t" in typed:
        return ConfigError(at_line(path, line, tr("YAML allows no tab here. Use spaces.")))

    problem = tr(
        "{cause}. Check the indentation, and put quotes around a value that holds `: ` or "
        "starts with a symbol.",
        cause=_QUOTATION.sub(lambda match: match["harmless"] or "…", error.problem or ""),
    )
    first_line = error.context_mark.line + 1 if error.context_mark else line
    if first_line == line:
        return ConfigError(at_line(path, line, problem))
    return ConfigError(
        tr(
            "{path}, line {line} (in what line {first_line} began): {problem}",
            path=path,
            line=line,
            first_line=first_line,
            problem=problem,
        )
    )


def _merged_entries(merged: Node) -> Iterator[Entry]:
    sources = merged.value if isinstance(merged, SequenceNode) else [merged]
    for source in reversed(sources):  # in `<<: [*a, *b]` the first wins, so it must come last
        if isinstance(source, MappingNode):
            for entry in entries(source):
                yield entry._replace(is_merged=True)


def _check_depth(text: str, path: Path) -> None:
    """Refuse deep nesting before the tree is built, since building it is recursive."""
    depth = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, CollectionStartEvent):
            depth += 1
        elif isinstance(event, CollectionEndEvent):
            depth -= 1
        if depth > MAX_DEPTH:
            problem = tr("this is nested over {depth} deep. Flatten it.", depth=MAX_DEPTH)
            raise ConfigError(at_line(path, line_of(event), problem))


def _check_size(root: Node, path: Path) -> None:
    """Count what aliases stand for, so that a small file cannot unfold into a huge one."""
    waiting = [(root, 0)]
    values = 1
    characters = 0
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, ScalarNode):
            characters += len(node.value)
        else:
            children = _children(node)
            values += len(children)
            waiting += [(child, depth + 1) for child in children]
        if values > MAX_VALUES or characters > MAX_CHARACTERS or depth > MAX_DEPTH:
            raise ConfigError(
                tr(
                    "{path} unfolds into more than {values:,} values, {characters:,} characters "
                    "or {depth} levels. Use fewer aliases.",
                    path=path,
                    values=MAX_VALUES,
                    characters=MAX_CHARACTERS,
                    depth=MAX_DEPTH,
                )
            )


def _children(collection: Node) -> list[Node]:
    if isinstance(collection, MappingNode):
        return list(itertools.chain.from_iterable(collection.value))
    return list(collection.value)
