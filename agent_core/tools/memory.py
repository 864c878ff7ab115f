"""The `memory` tool.

A write is recorded in one transaction and made in the next. So a crash never leaves words in a
file that the archive cannot trace to their author, and a resumed call finishes what it began.
"""

import asyncio
import logging
from typing import Literal

from pydantic import BaseModel

from agent_core.archive import sessions
from agent_core.archive.database import Database, Tx
from agent_core.archive.messages import storable
from agent_core.memory.notes import LIMITS, Notes, Write, holds, join, record, split, swap, writes
from agent_core.prompt.markers import inert
from agent_core.tools.base import Call, ToolError, TypedTool
from common import files

log = logging.getLogger(__name__)


class Arguments(BaseModel):
    action: Literal["add", "replace", "remove"]
    target: Literal["memory", "user"] = "memory"
    content: str = ""
    old_text: str = ""


def clean(text: str) -> str:
    """As it will read back from a file."""
    return files.decode(storable(text).encode())


class MemoryTool(TypedTool[Arguments]):
    name = "memory"
    description = (
        "Keep short lasting notes for this chat's later sessions. Save preferences, corrections"
        " and stable facts unasked; not passing details. target: user for who people are (name"
        " them in a group), memory for the rest. old_text: a unique part of the entry to replace"
        " or remove."
    )
    activity = "Updating notes"
    takes = Arguments

    def __init__(self, archive: Database, notes: Notes) -> None:
        self._archive, self._notes = archive, notes

    async def use(self, arguments: Arguments, call: Call) -> str:
        # Shielded, so that /stop cannot fall between the record and the file.
        return await asyncio.shield(self._write(arguments, call))

    async def _write(self, arguments: Arguments, call: Call) -> str:
        try:
            if not await self._archive.write(self._record, arguments, call):
                return "The notes say that already."
        except files.UnreadableFile as error:
            raise _unwritable(error) from None
        if refusal := await self._archive.write(self._finish, call):
            raise refusal
        return "Removed." if arguments.action == "remove" else "Saved."

    def _record(self, tx: Tx, arguments: Arguments, call: Call) -> bool:
        call.require_writing(tx)
        if writes(tx, "call = ?", call.id):
            return True
        target, place, old, new = arguments.target, call.audience.place, None, None
        if arguments.action != "remove":
            new = clean(arguments.content).strip()
            if split(new) != [new]:
                raise ToolError("Give content: one entry, with no line that is only §.")
        if arguments.action != "add":
            place, old = self._find(tx, call, target, clean(arguments.old_text).strip())
        write = Write(
            call.id, place, call.session, call.turn, call.audience.account, target, old, new
        )
        if not self._outcome(write):
            return False
        record(tx, write)
        return True

    def _finish(self, tx: Tx, call: Call) -> ToolError | None:
        """Change the files, or take the record back and say why."""
        recorded = writes(tx, "call = ?", call.id)
        if not recorded:
            return ToolError("That was erased meanwhile, so nothing was saved.")
        write = recorded[0]
        later = "place = ? AND target = ? AND id > (SELECT id FROM note_writes WHERE call = ?)"
        for other in writes(tx, later, write.place, write.target, call.id):
            if (write.new and other.old == write.new) or (write.old and other.new == write.old):
                return None  # made before a crash, and built on since
        try:
            for place, entries in self._outcome(write).items():
                self._notes.save(place, write.target, entries)
        except (OSError, files.UnreadableFile, ToolError) as error:
            tx.run("DELETE FROM note_writes WHERE call = ?", call.id)
            sessions.changed(tx, call.session, rewritten=True)
            return error if isinstance(error, ToolError) else _unwritable(error)
        return None

    def _outcome(self, write: Write) -> dict[str, list[str]]:
        """The entries of each file that the write has yet to change."""
        own, limit = write.destination, LIMITS[write.target]
        before = {place: self._notes.load(place, write.target) for place in (own, write.place)}
        if write.place == own:
            after = {own: swap(before[own], write.old, write.new)}
        else:
            after = {
                own: swap(before[own], None, write.new),
                write.place: swap(before[write.place], write.old, None),
            }
        if write.new and not holds(after[own], write.new):
            raise ToolError(f"That entry has just changed. {_listing(before[own])}")
        if (size := len(join(after[own]))) > max(limit, len(join(before[own]))):
            raise ToolError(
                f"That would make {size:,} characters, and the limit is {limit:,}. Shorten it, or"
                f" merge or remove entries first. {_listing(before[own])}"
            )
        return {place: entries for place, entries in after.items() if entries != before[place]}

    def _find(self, tx: Tx, call: Call, target: str, part: str) -> tuple[str, str]:
        """The place and the text that `part` picks out."""
        if not part:
            raise ToolError("Give old_text: a unique part of the entry.")
        places: dict[str, str] = {}
        for place in call.audience.places:
            for entry in self._notes.load(place, target):
                places.setdefault(entry, place)
        found = [part] if part in places else [entry for entry in places if part in entry]
        if len(found) != 1:
            count = "several entries" if found else "no entry"
            raise ToolError(f"old_text is in {count}. {_listing(found or list(places))}")
        entry, place = found[0], places[found[0]]
        if "\n" not in entry or writes(tx, "place = ? AND new = ?", place, entry):
            return place, entry
        # Written by hand, perhaps as one long text: only the lines that were named may go.
        if entry.count(part) > 1:
            raise ToolError(f"old_text is in several lines. {_listing(found)}")
        before, _, after = entry.partition(part)
        return place, before.rpartition("\n")[2] + part + after.partition("\n")[0]


def _listing(entries: list[str]) -> str:
    return f"The entries are:\n{inert(join(entries))}" if entries else "There are no entries."


def _unwritable(error: Exception) -> ToolError:
    log.warning("A note was not saved: %s", error)
    return ToolError("The notes file cannot be changed. The operator's log says why.")
