"""Change settings in config.yaml, and leave the rest of the file as its owner typed it."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from common.files import MAX_TEXT_BYTES, find, write_atomically
from common.i18n import tr
from gateway.config import round_trip, splicing
from gateway.config.document import entries, is_null, parse
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.interpreting import interpret
from gateway.config.keys import Keys, match_key
from gateway.config.reading import read_config_text
from gateway.config.schema import Config

Changes = Mapping[str, object] | Mapping[Keys, object]

REMOVE = object()  # in place of a value, it takes the key out of the file


def set_keys(home: Home, changes: Changes) -> None:
    """Write all the changes to config.yaml, as UTF-8, or raise ConfigError and write none.

    A key is dotted, as in `display.personality`, or a tuple if one of its parts has a dot in it.
    """
    revise(home, lambda _: changes)


def revise(home: Home, decide: Callable[[Config], Changes]) -> None:
    """Like `set_keys`, for changes that depend on what the file says.

    `decide` is given that, with no `${NAME}` filled in, while no other process can change it.
    """
    path = home.config_file
    with home.editing():
        original = read_config_text(path)
        edited = original
        for key, value in decide(_check(original, path)).items():
            keys = tuple(key.split(".")) if isinstance(key, str) else key
            edited = _change_one(edited, path, keys=keys, value=value)
        _check(edited, path)
        if edited != original:
            save_text(path, edited)


def save_text(path: Path, text: str) -> None:
    """Replace a file of the operator's in one step, as UTF-8 with the line endings that it has."""
    content = text.replace("\n", _line_ending(path)).encode()
    if len(content) > MAX_TEXT_BYTES:  # it could not be read again
        raise ConfigError(
            tr("{path} is over {limit:,} bytes. Shorten it.", path=path, limit=MAX_TEXT_BYTES)
        )
    write_atomically(path, content)


def _check(text: str, path: Path) -> Config:
    return interpret(parse(text, path), path, variables=None)


def _change_one(text: str, path: Path, *, keys: Keys, value: object) -> str:
    """Return the text with one setting changed, once it is sure that no other changed with it."""
    refusal = ConfigError(
        tr("Cannot change `{key}` alone. Edit {path} by hand.", key=".".join(keys), path=path)
    )
    root = parse(text, path)
    try:
        if value is REMOVE:
            edited = _remove(text, root, keys)
        elif isinstance(value, str):
            edited = _set_text(text, root, path, keys=keys, value=value)
        else:
            edited = round_trip.set_value(text, root, keys=keys, value=value)
        result = _plain_values(parse(edited, path))
    except (round_trip.SharedValue, YAMLError, ConfigError):
        raise refusal from None
    # A section with an anchor, for one, would carry the change to wherever it is used.
    expected = value if value is REMOVE else _as_read_back(value, path)
    if result != _with_value(_plain_values(root), keys, expected):
        raise refusal
    return edited


def _remove(text: str, root: MappingNode | None, keys: Keys) -> str:
    entry = splicing.find_entry(root, keys)
    if entry is None:
        return text
    if entry.is_in_braces:
        return round_trip.remove_key(text, root, keys=keys)
    return splicing.remove_lines(text, entry)


def _set_text(text: str, root: MappingNode | None, path: Path, *, keys: Keys, value: str) -> str:
    parent = splicing.find_entry(root, keys[:-1])
    if parent and parent.holds_own_text:  # ruamel cannot turn a `|` block into a section
        text = splicing.replace_text(text, parent, "")
        root = parse(text, path)
    entry = splicing.find_entry(root, keys)
    if entry is None or not entry.holds_own_text:  # make one that does
        text = round_trip.set_value(text, root, keys=keys, value="")
        entry = splicing.find_entry(parse(text, path), keys)
    if entry is None:  # its section comes from `<<: *anchor`
        raise round_trip.SharedValue
    return splicing.replace_text(text, entry, value)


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
        section = {str(entry.key.value): _plain_values(entry.value) for entry in entries(node)}
        return section or None  # `{}` says the same as a bare key
    return [_plain_values(item) for item in node.value]


def _with_value(values: object, keys: Keys, value: object) -> object:
    """Return a copy of plain values with the one at `keys` replaced or removed."""
    if not keys:
        return value
    section = values if isinstance(values, dict) else {}
    name = match_key(keys[0], section)
    if value is REMOVE and name not in section:
        return values
    changed = {**section, name: _with_value(section.get(name), keys[1:], value)}
    return {key: inner for key, inner in changed.items() if inner is not REMOVE} or None


def _line_ending(path: Path) -> str:
    """Return the line ending that the file has now."""
    path = find(path)
    raw = path.read_bytes() if path.exists() else b""
    without_padding = raw.replace(b"\0", b"")  # UTF-16 and UTF-32 put zeros between the two
    return "\r\n" if b"\r\n" in without_padding else "\n"
