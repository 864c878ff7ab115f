"""The format of a notes file: entries of text, with a line that is only `§` between them."""

import re

from agent_core.archive.note_writes import Target

FILE_NAMES: dict[Target, str] = {"memory": "MEMORY.md", "user": "USER.md"}
LIMITS: dict[Target, int] = {"memory": 2200, "user": 1375}  # characters, for the model alone

_SEPARATOR = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)


def split(text: str) -> list[str]:
    """Return a file's entries, without blank or repeated ones."""
    entries = (entry.strip() for entry in _SEPARATOR.split(text))
    return list(dict.fromkeys(entry for entry in entries if entry))


def join(entries: list[str]) -> str:
    """Return entries as the text of a file."""
    return "\n§\n".join(entries)


def holds(entries: list[str], text: str) -> bool:
    """Say whether a text is an entry or, since people add lines by hand, whole lines of one."""
    return any(f"\n{text}\n" in f"\n{entry}\n" for entry in entries)


def swap(entries: list[str], old: str | None, new: str | None) -> list[str]:
    """Return the entries with `new` in place of `old`. Doing it twice changes nothing more.

    With no `old` it adds an entry, and with no `new` it removes one.
    """
    if old is None:
        return entries if new is None or new in entries else [*entries, new]
    if old in entries:
        return split(join([(new or "") if entry == old else entry for entry in entries]))
    already_extended = new and holds([new], old) and holds(entries, new)
    if already_extended:
        return entries
    replacement = f"\n{new}\n" if new else "\n"
    return split(f"\n{join(entries)}\n".replace(f"\n{old}\n", replacement, 1))
