"""Tells a typed command from text that merely starts like one."""

import re
from collections.abc import Sequence

from adapters.messages import Command, MenuItem

_NAME_AND_ARGUMENTS = re.compile(r"([A-Za-z][A-Za-z0-9_-]{0,31})(?:\s+(.*))?", re.DOTALL)


def typed_command(
    text: str, menu: Sequence[MenuItem], prefixes: str = "/!", *, unknown: bool = False
) -> Command | None:
    """Return the command in a text such as `/new` or `!personality pirate`, if there is one.

    An alias keeps the name that was typed.
    With `unknown`, any `/word` counts, so that a typo can be pointed out. `!wow` never does.
    """
    text = text.strip()
    if not text or text[0] not in prefixes:
        return None
    match = _NAME_AND_ARGUMENTS.fullmatch(text, pos=1)
    if match is None:
        return None
    name = match[1].lower()
    in_menu = any(name == item.name or name in item.aliases for item in menu)
    may_be_typo = unknown and text.startswith("/")
    if in_menu or may_be_typo:
        return Command(name, arguments=match[2] or "")
    return None
