"""Tells a typed command from text that merely starts like one."""

import re
from collections.abc import Sequence

from adapters.messages import Command, MenuItem

_NAME_AND_ARGUMENTS = re.compile(r"([A-Za-z][A-Za-z0-9_-]{0,31})(?:\s+(.*))?", re.DOTALL)


def typed_command(
    text: str, menu: Sequence[MenuItem], prefixes: str = "/!", *, unknown: bool = False
) -> Command | None:
    """Read `/new` or `!personality pirate`. An alias keeps the name that was typed.

    With `unknown`, any `/word` counts, so that a typo can be pointed out. `!wow` never does.
    """
    text = text.strip()
    if not text or text[0] not in prefixes:
        return None
    match = _NAME_AND_ARGUMENTS.fullmatch(text, 1)
    if match is None:
        return None
    name = match[1].lower()
    known = any(name == item.name or name in item.aliases for item in menu)
    return Command(name, match[2] or "") if known or (unknown and text[0] == "/") else None
