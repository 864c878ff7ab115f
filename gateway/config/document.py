"""A YAML file as a tree that remembers where each thing was typed."""

import re
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from gateway.config.errors import ConfigError

MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_CHARACTERS = 2**23
# In a parser's message: a symbol or a token's name, which are harmless, or the file's own text.
_QUOTED = re.compile(r"""('[^\w']'(?=[, ]|$)|'?<[a-z ]+>'?)|(['"]).{2,}\2""")
_MERGE = "tag:yaml.org,2002:merge"


def parse(text: str, path: Path) -> MappingNode | None:
    """The file's top mapping, or None if it holds only comments."""
    text = text.replace("\xa0", " ")  # as copied from a web page; every position stays
    try:
        _check_depth(text, path)
        root = YAML(typ="safe", pure=True).compose(text)
    except YAMLError as error:
        raise explain(error, text, path) from None
    if root is None or is_blank(root):
        return None
    if not isinstance(root, MappingNode):
        raise fault(path, root, "expected lines of `key: value`, with a space after the colon.")
    _check_size(root, path)
    return root


def fault(path: Path, node: Node, problem: str) -> ConfigError:
    return ConfigError(f"{path}, line {node.start_mark.line + 1}: {problem}")


def is_blank(node: Node) -> bool:
    """Nothing was typed after the colon."""
    return isinstance(node, ScalarNode) and not node.value and not node.style


def is_null(node: Node) -> bool:
    return isinstance(node, ScalarNode) and str(node.tag).endswith(":null")


def fold(key: object) -> str:
    """A key without the differences that people do not mean."""
    return re.sub(r"[\s_-]", "", str(key)).lower()


def shown(key: object) -> str:
    """A key for a message, unless it may be a secret that was pasted in the wrong place."""
    return str(key) if re.fullmatch(r"[\w .-]{1,30}", str(key)) else "…"


def entries(node: Node) -> Iterator[tuple[Node, Node, bool]]:
    """Key, value and whether it was typed here. Those from `<<: *anchor` come first, and lose."""
    for key, value in node.value:
        if key.tag == _MERGE:
            for source in reversed(value.value) if isinstance(value, SequenceNode) else [value]:
                if isinstance(source, MappingNode):
                    yield from ((name, merged, False) for name, merged, _ in entries(source))
    yield from ((key, value, True) for key, value in node.value if key.tag != _MERGE)


def explain(error: YAMLError, text: str, path: Path) -> ConfigError:
    """The parser's own message quotes the file, and so perhaps a password."""
    if not isinstance(error, MarkedYAMLError) or error.problem_mark is None:
        number = text.count("\n", 0, getattr(error, "position", 0)) + 1
        return ConfigError(f"{path}, line {number}: remove the control character.")
    line = error.problem_mark.line
    typed = "".join(text.split("\n")[line : line + 1])
    if typed.startswith("```"):
        return ConfigError(f"{path}, line {line + 1}: remove the ``` lines around the settings.")
    if "\t" in typed:
        return ConfigError(f"{path}, line {line + 1}: YAML allows no tab here. Use spaces.")
    problem = _QUOTED.sub(lambda found: found[1] or "…", error.problem or "")
    began = error.context_mark.line if error.context_mark else line
    where = (
        f"line {line + 1}" if began == line else f"line {line + 1} (in what line {began + 1} began)"
    )
    return ConfigError(
        f"{path}, {where}: {problem}. Check the indentation, and put quotes around a value "
        "that holds `: ` or starts with a symbol."
    )


def _check_depth(text: str, path: Path) -> None:
    depth = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise fault(path, event, f"this is nested over {MAX_DEPTH} deep. Flatten it.")


def _check_size(root: Node, path: Path) -> None:
    """Count what aliases stand for, so that a small file cannot unfold into a huge one."""
    waiting, values, characters = [(root, 0)], 1, 0
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, ScalarNode):
            characters += len(node.value)
        else:
            inner = node.value
            if isinstance(node, MappingNode):
                inner = [part for pair in inner for part in pair]
            values += len(inner)
            waiting += [(child, depth + 1) for child in inner]
        if values > MAX_VALUES or characters > MAX_CHARACTERS or depth > MAX_DEPTH:
            raise ConfigError(
                f"{path} unfolds into more than {MAX_VALUES:,} values, {MAX_CHARACTERS:,} "
                f"characters or {MAX_DEPTH} levels. Use fewer aliases."
            )
