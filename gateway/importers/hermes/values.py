"""Reads values out of Hermes's YAML, JSON and .env, where any value may be of the wrong kind."""

import re

_LIST_ITEM = re.compile(r"""[^,;\s\[\]"']+""")


def lookup(value: object, *keys: str) -> object:
    """Return what nested mappings hold under these keys, whatever their case, or None."""
    for key in keys:
        value = _get_ignoring_case(value, key)
    return value


def text_at(value: object, *keys: str) -> str:
    """Return the text under these keys. It is empty if there is none."""
    return as_text(lookup(value, *keys))


def as_text(value: object) -> str:
    """Return a string, number or switch as stripped text. Anything else gives empty text."""
    return str(value).strip() if isinstance(value, str | int | float) else ""


def as_list(value: object) -> list[str]:
    """Return the items of a list, or of one that is written as text with commas."""
    items = value if isinstance(value, list) else _LIST_ITEM.findall(as_text(value))
    texts = [as_text(item) for item in items]
    return [text for text in texts if text]


def is_on(value: object) -> bool:
    """Say whether a switch is turned on. One that is unset is neither on nor off."""
    return as_text(value).lower() in ("true", "1", "yes", "on")


def is_off(value: object) -> bool:
    """Say whether a switch is turned off. One that is unset is neither on nor off."""
    return as_text(value).lower() in ("false", "0", "no", "off")


def _get_ignoring_case(mapping: object, wanted: str) -> object:
    if not isinstance(mapping, dict):
        return None
    for key, value in mapping.items():
        if str(key).strip().lower() == wanted.lower():
            return value
    return None
