"""Change one value in YAML with ruamel's round trip, which keeps comments, quotes and order."""

import io
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import (
    DoubleQuotedScalarString,
    LiteralScalarString,
    PlainScalarString,
)

from gateway.config.document import with_plain_spaces
from gateway.config.keys import Keys, match_key
from gateway.config.layout import restore_layout

_DEFAULT_INDENT = 2
_DASH_WIDTH = len("- ")
_SIMPLE_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_./-]*")
# Some YAML readers take these for true, false or nothing, unless they are in quotes.
_RESERVED_WORDS = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")


class SharedValue(Exception):
    """The value has an anchor, so other settings may depend on it."""


class _TextResolver(VersionedResolver):
    """Loads each scalar as text, so that `0123`, `+1`, `~` and `TRUE` are dumped as typed."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and value not in ("", "<<"):  # a blank and a merge are not text
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)


def set_value(text: str, root: MappingNode | None, *, keys: Keys, value: object) -> str:
    """Return the text with the value at `keys` set. `root` is the same text, parsed."""
    return _changed(text, root, lambda settings: _assign(settings, keys, value))


def remove_key(text: str, root: MappingNode | None, *, keys: Keys) -> str:
    """Return the text without the entry at `keys`, which it must have."""
    return _changed(text, root, lambda settings: _delete(settings, keys))


def written(text: str, *, may_use_block: bool) -> str:
    """Return a text as it is written after the colon of a key that is not indented."""
    dumped = io.StringIO()
    _yaml_indented_like(None).dump({"key": _to_yaml(text, may_use_block=may_use_block)}, dumped)
    return dumped.getvalue().removeprefix("key: ").removesuffix("\n")


def _changed(text: str, root: MappingNode | None, change: Callable[[CommentedMap], None]) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    # ruamel drops the comments above a `---`, and those of a file that has no settings.
    lines = io.StringIO(text).readlines()
    first_setting = root.start_mark.line if root else len(lines)
    header = "".join(lines[:first_setting])
    body = "".join(lines[first_setting:])
    # Blank lines at the end stay there, and out of any text that is added.
    footer = body[len(body.rstrip("\n")) + 1 :]
    body = body.removesuffix(footer)

    yaml = _yaml_indented_like(root)
    settings = yaml.load(with_plain_spaces(body)) if root else CommentedMap()
    change(settings)
    dumped = io.StringIO()
    yaml.dump(settings, dumped)
    return header + restore_layout(body, dumped.getvalue()) + footer


def _assign(section: CommentedMap, keys: Keys, value: object) -> None:
    name = match_key(keys[0], section)
    current = section.get(name)
    if len(keys) > 1 and isinstance(current, CommentedMap):
        if not current:
            current.fa.set_flow_style()  # it was typed as `{}`
        _assign(current, keys[1:], value)
        return

    if _defines_anchor(section, name):
        raise SharedValue
    for inner_name in reversed(keys[1:]):
        value = {inner_name: value}
    # ruamel would write the key's comment inside a `|` block, where it becomes part of the text.
    has_comment = name in section.ca.items
    section[_quote_if_needed(name)] = _to_yaml(value, may_use_block=not has_comment)


def _delete(section: CommentedMap, keys: Keys) -> None:
    for name in keys[:-1]:
        section = section[match_key(name, section)]
    del section[match_key(keys[-1], section)]


def _defines_anchor(section: CommentedMap, name: str) -> bool:
    """Return whether the key has `&anchor value` after it. An `*alias` can be replaced safely."""
    anchor = getattr(section.get(name), "anchor", None)
    if anchor is None or not anchor.value or name not in dict(section.non_merged_items()):
        return False
    # The position of an alias is that of its anchor, which comes earlier.
    return bool(section.lc.value(name) > section.lc.key(name))


def _to_yaml(value: object, *, may_use_block: bool = False) -> object:
    """Return a value in ruamel's types, which say how it is written."""
    if isinstance(value, Mapping):
        mapping = CommentedMap()
        for name, inner in value.items():
            mapping[_quote_if_needed(str(name))] = _to_yaml(inner, may_use_block=may_use_block)
        return mapping
    if isinstance(value, list | tuple):
        items = CommentedSeq(_to_yaml(item) for item in value)
        items.fa.set_flow_style()
        return items
    if value is None or isinstance(value, bool | int | float):
        return PlainScalarString(json.dumps(value))
    text = str(value)
    if may_use_block and "\n" in text.strip() and text.replace("\n", "").isprintable():
        return LiteralScalarString(text.strip())
    return _quote_if_needed(text)


def _quote_if_needed(text: str) -> object:
    if _SIMPLE_WORD.fullmatch(text) and text.lower() not in _RESERVED_WORDS:
        return PlainScalarString(text)
    return DoubleQuotedScalarString(text)


def _yaml_indented_like(root: MappingNode | None) -> YAML:
    """Return a round-trip loader and dumper that indents as the file does."""
    yaml = YAML()
    yaml.Resolver = _TextResolver
    yaml.preserve_quotes = True
    yaml.width = sys.maxsize  # never wrap a long line
    key_indent = next(_indents(root, MappingNode), _DEFAULT_INDENT)
    item_indent = next(_indents(root, SequenceNode), _DEFAULT_INDENT + _DASH_WIDTH)
    yaml.indent(mapping=key_indent, sequence=item_indent, offset=item_indent - _DASH_WIDTH)
    return yaml


def _indents(node: Node | None, kind: type[MappingNode | SequenceNode]) -> Iterator[int]:
    """Yield how far the first key or item of each nested block is indented from its own key."""
    if not isinstance(node, MappingNode):
        return
    for key, value in node.value:
        if isinstance(value, kind) and value.value and not value.flow_style:
            first = value.value[0][0] if kind is MappingNode else value.value[0]
            indent = first.start_mark.column - key.start_mark.column
            if indent >= _DASH_WIDTH:
                yield indent
        yield from _indents(value, kind)
