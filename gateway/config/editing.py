"""Changing keys of config.yaml in place, so that the rest stays as its owner typed it."""

import contextlib
import itertools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode

from common.files import decode, find, write_atomically
from gateway.config.document import entries, fold, is_blank, is_null, parse
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.interpreting import Keys, interpret
from gateway.config.reading import text_of

_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252")


def set_keys(home: Home, changes: Mapping[str, Any] | Mapping[Keys, Any]) -> None:
    """Set each dotted key; a tuple names one that has a dot in it. All are written, or none."""
    path = home.config_file
    with home.editing():
        before = text = text_of(path)
        root = parse(text, path)
        interpret(root, path, None)
        for key, value in changes.items():
            keys = tuple(key.split(".")) if isinstance(key, str) else key
            wanted = _with(_plain(root), keys, _plain(parse(f"k: {_inline(value)}", path))["k"])
            text = _spliced(
                text if text.endswith("\n") or not text else f"{text}\n", root, keys, value
            )
            try:
                root = parse(text, path)
            except ConfigError:
                root = None
            if _plain(root) != wanted:  # an anchor, say, would carry the change elsewhere
                raise ConfigError(f"Cannot change `{'.'.join(keys)}` alone. Edit {path} by hand.")
        interpret(root, path, None)
        if text != before:
            write_atomically(path, _saved_like(find(path), before, text))


def _spliced(text: str, node: Node | None, keys: Keys, value: Any) -> str:
    if node is None:
        return f"{text}{_entry(keys[0], _with({}, keys[1:], value), 0)}\n"
    pairs = [pair for pair in node.value if fold(pair[0].value) == fold(keys[0])]
    pairs.sort(key=lambda pair: pair[0].value != keys[0])
    if pairs and keys[1:] and isinstance(pairs[0][1], MappingNode):
        return _spliced(text, pairs[0][1], keys[1:], value)
    value = _with({}, keys[1:], value)
    if not pairs and _is_inline(node):
        at = text.index("{", node.start_mark.index) + 1
        comma = ", " if node.value else ""
        return f"{text[:at]}{_inline(keys[0])}: {_inline(value)}{comma}{text[at:]}"
    indent = node.value[0][0].start_mark.column
    if not pairs:
        at = text.index("\n", _end(text, node))
        return f"{text[:at]}\n{' ' * indent}{_entry(keys[0], value, indent)}{text[at:]}"
    key, old = pairs[0]
    colon, end = text.index(":", key.end_mark.index) + 1, _end(text, old, key)
    if _is_inline(node):
        return f"{text[:colon]} {_inline(value)}{text[end:]}"
    line_end = text.index("\n", end)
    first, newline, rest = _after_colon(value, indent).partition("\n")
    return f"{text[:colon]}{first}{text[end:line_end]}{newline}{rest}{text[line_end:]}"


def _end(text: str, node: Node, key: Node | None = None) -> int:
    """Where a value's own text stops. The parser's mark runs on over the comments after it."""
    if key and (is_blank(node) or node.start_mark.index < key.end_mark.index):
        colon_or_alias = re.compile(r":( *\*[^\s,}]+)?").search(text, key.end_mark.index)
        return colon_or_alias.end() if colon_or_alias else int(key.end_mark.index)
    if _is_inline(node):
        return len(text[: node.end_mark.index].rstrip())
    last = node.value[-1]
    return _end(text, last[1], last[0]) if isinstance(node, MappingNode) else _end(text, last)


def _is_inline(node: Node) -> bool:
    return not isinstance(node, CollectionNode) or bool(node.flow_style)


def _entry(key: str, value: Any, indent: int) -> str:
    return f"{_inline(key)}:{_after_colon(value, indent)}"


def _after_colon(value: Any, indent: int) -> str:
    below = "\n" + " " * (indent + 2)
    if isinstance(value, Mapping) and value:
        return "".join(below + _entry(key, inner, indent + 2) for key, inner in value.items())
    if isinstance(value, str) and "\n" in value.strip() and value.replace("\n", "").isprintable():
        return " |-" + "".join(below + line if line else "\n" for line in value.strip().split("\n"))
    return f" {_inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_inline(k)}: {_inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if value is None or isinstance(value, bool | int | float):
        return json.dumps(value)
    text = str(value)
    if re.fullmatch(r"(?!(?i:null|true|false|yes|no|on|off|y|n)$)[A-Za-z][A-Za-z0-9_./-]*", text):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)


def _plain(node: Node | None) -> Any:
    """What a tree says, to compare it with another."""
    if node is None or is_null(node):
        return None
    if isinstance(node, ScalarNode):
        return node.value.strip()
    if isinstance(node, MappingNode):
        return {str(key.value): _plain(value) for key, value, _ in entries(node)}
    return [_plain(item) for item in node.value]


def _with(values: Any, keys: Keys, value: Any) -> Any:
    if not keys:
        return value
    values = values if isinstance(values, dict) else {}
    alike = (name for name in values if fold(name) == fold(keys[0]))
    name = keys[0] if keys[0] in values else next(alike, keys[0])
    return {**values, name: _with(values.get(name), keys[1:], value)}


def _saved_like(path: Path, before: str, text: str) -> bytes:
    """The new text with the old file's encoding, byte-order mark and line ending."""
    raw = path.read_bytes() if before else b""
    for encoding, mark, ending in itertools.product(_ENCODINGS, ("", "\ufeff"), ("\n", "\r\n")):
        with contextlib.suppress(UnicodeError):  # Windows-1252 cannot hold every text
            if (mark + before.replace("\n", ending)).encode(encoding) == raw:
                saved = (mark + text.replace("\n", ending)).encode(encoding)
                if decode(saved) == text:
                    return saved
    return text.encode()
