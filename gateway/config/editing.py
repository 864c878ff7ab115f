"""Change settings in config.yaml, and leave the rest of the file as its owner typed it."""

from collections.abc import Mapping
from pathlib import Path

from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from common.files import find, write_atomically
from common.i18n import tr
from gateway.config import round_trip
from gateway.config.document import entries, is_null, parse
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.interpreting import interpret
from gateway.config.keys import Keys, match_key
from gateway.config.reading import read_config_text


def set_keys(home: Home, changes: Mapping[str, object] | Mapping[Keys, object]) -> None:
    """Write all the changes to config.yaml, as UTF-8, or raise ConfigError and write none.

    A key is dotted, as in `display.personality`, or a tuple if one of its parts has a dot in it.
    """
    path = home.config_file
    with home.editing():
        original = read_config_text(path)
        _check(original, path)
        edited = original
        for key, value in changes.items():
            keys = tuple(key.split(".")) if isinstance(key, str) else key
            edited = _change_one(edited, path, keys=keys, value=value)
        _check(edited, path)
        if edited != original:
            write_atomically(path, edited.replace("\n", _line_ending(path)))


def _check(text: str, path: Path) -> None:
    interpret(parse(text, path), path, variables=None)


def _change_one(text: str, path: Path, *, keys: Keys, value: object) -> str:
    """Return the text with one setting changed, once it is sure that no other changed with it."""
    refusal = ConfigError(
        tr("Cannot change `{key}` alone. Edit {path} by hand.", key=".".join(keys), path=path)
    )
    root = parse(text, path)
    try:
        edited = round_trip.set_value(text, root, keys=keys, value=value)
        result = _plain_values(parse(edited, path))
    except (round_trip.SharedValue, YAMLError, ConfigError):
        raise refusal from None
    # A section with an anchor, for one, would carry the change to wherever it is used.
    if result != _with_value(_plain_values(root), keys, _as_read_back(value, path)):
        raise refusal
    return edited


def _as_read_back(value: object, path: Path) -> object:
    """Return what `_plain_values` will give for a value once it is written."""
    alone = parse(round_trip.set_value("", None, keys=("value",), value=value), path)
    assert alone is not None
    return _plain_values(next(entries(alone)).value)


def _plain_values(node: Node | None) -> object:
    """Return what a tree says, without its layout, so that two trees can be compared."""
    if node is None or is_null(node):
        return None
    if isinstance(node, ScalarNode):
        return node.value.strip()
    if isinstance(node, MappingNode):
        return {str(entry.key.value): _plain_values(entry.value) for entry in entries(node)}
    return [_plain_values(item) for item in node.value]


def _with_value(values: object, keys: Keys, value: object) -> object:
    """Return a copy of plain values with the one at `keys` replaced."""
    if not keys:
        return value
    section = values if isinstance(values, dict) else {}
    name = match_key(keys[0], section)
    return {**section, name: _with_value(section.get(name), keys[1:], value)}


def _line_ending(path: Path) -> str:
    """Return the line ending that the file has now."""
    path = find(path)
    raw = path.read_bytes() if path.exists() else b""
    without_padding = raw.replace(b"\0", b"")  # UTF-16 and UTF-32 put zeros between the two
    return "\r\n" if b"\r\n" in without_padding else "\n"
