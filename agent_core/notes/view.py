"""The notes as one audience may read and change them.

A change is recorded in one transaction and written to the file in the next. So a crash never
leaves words in a file that the archive cannot trace to their author, and a call that resumes
finishes what it began.
"""

import logging
import time
from typing import NamedTuple

from agent_core.archive import note_writes, sessions
from agent_core.archive.database import Database
from agent_core.archive.note_writes import NoteWrite, Target
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.notes.entries import LIMITS, holds, join, swap
from agent_core.notes.store import Notes, NotesByFile
from agent_core.permit import WritePermit, WriteRefused
from agent_core.text import reads_back
from common.files import UnreadableFile
from common.tasks import finish_if_cancelled

log = logging.getLogger(__name__)


class NoteChange(NamedTuple):
    """A change that the model asks for."""

    target: Target
    old_part: str | None  # a unique part of the entry to replace or remove; None to add one
    new: str | None  # None to remove the entry


class _FoundEntry(NamedTuple):
    place: Place
    text: str


class NotesView:
    """The notes of an audience's own places."""

    def __init__(self, archive: Database, notes: Notes, audience: Audience) -> None:
        self._archive = archive
        self._notes = notes
        self._audience = audience

    def read(self) -> NotesByFile:
        """Return the entries of each file. This blocks on the disk."""
        return self._notes.read(self._audience)

    async def change(self, change: NoteChange, permit: WritePermit) -> bool:
        """Add, replace or remove an entry. Return False if the notes say that already.

        Raises:
            WriteRefused: Nothing was changed, and the message says why.
        """
        # A /stop must not fall between the record and the file.
        return await finish_if_cancelled(self._record_and_write(change, permit))

    async def _record_and_write(self, change: NoteChange, permit: WritePermit) -> bool:
        try:
            recorded = await self._archive.write(self._record, change, permit)
        except UnreadableFile as error:
            raise _cannot_write(error) from None
        if not recorded:
            return False
        refusal = await self._archive.write(self._write_files, permit.call_id)
        if refusal:
            raise refusal
        return True

    def _record(self, tx: Tx, change: NoteChange, permit: WritePermit) -> bool:
        permit.check_place_edit(tx)
        if note_writes.by_call(tx, permit.call_id):
            return True
        found = None if change.old_part is None else self._find(tx, change.target, change.old_part)
        write = NoteWrite(
            call=permit.call_id,
            place=found.place if found else self._audience.place,
            session=permit.session,
            turn=permit.turn,
            account=self._audience.account,
            target=change.target,
            old=found.text if found else None,
            new=change.new,
            at=time.time(),
        )
        if not self._files_after(write):
            return False
        note_writes.add(tx, write)
        return True

    def _write_files(self, tx: Tx, call_id: str) -> WriteRefused | None:
        """Make a recorded change. A refusal is returned, since raising would undo the clean-up."""
        write = note_writes.by_call(tx, call_id)
        if write is None:
            return WriteRefused("That was erased meanwhile, so nothing was saved.")
        if any(_follows(later, write) for later in note_writes.later_than(tx, write)):
            return None  # it was made before a crash, and has been built on since
        try:
            for place, entries in self._files_after(write).items():
                self._notes.save(place, write.target, entries)
        except (OSError, UnreadableFile, WriteRefused) as error:
            note_writes.delete(tx, [write])
            sessions.mark_changed(tx, write.session, rewritten=True)
            return error if isinstance(error, WriteRefused) else _cannot_write(error)
        return None

    def _files_after(self, write: NoteWrite) -> dict[Place, list[str]]:
        """Return the new entries of each file that the write has yet to change."""
        own = write.destination
        before = {place: self._notes.load(place, write.target) for place in (own, write.place)}
        if write.place == own:
            after = {own: swap(before[own], write.old, write.new)}
        else:
            after = {
                own: swap(before[own], None, write.new),
                write.place: swap(before[write.place], write.old, None),
            }
        if write.new and not holds(after[own], write.new):
            raise WriteRefused(f"That entry has just changed. {_listing(before[own])}")
        if write.new and not reads_back(join(after[own])):
            raise WriteRefused("That would not read back from the file. Write it as plain prose.")
        size = len(join(after[own]))
        limit = LIMITS[write.target]
        if size > max(limit, len(join(before[own]))):  # a file that is too long may still shrink
            raise WriteRefused(
                f"That would make {size:,} characters, and the limit is {limit:,}. Shorten it, or"
                f" merge or remove entries first. {_listing(before[own])}"
            )
        return {place: entries for place, entries in after.items() if entries != before[place]}

    def _find(self, tx: Tx, target: Target, part: str) -> _FoundEntry:
        """Return the one entry, or the lines of one, that a part of its text picks out."""
        places: dict[str, Place] = {}
        for place in self._audience.own_places:
            for entry in self._notes.load(place, target):
                places.setdefault(entry, place)
        found = [part] if part in places else [entry for entry in places if part in entry]
        if len(found) != 1:
            count = "several entries" if found else "no entry"
            raise WriteRefused(f"old_text is in {count}. {_listing(found or list(places))}")

        entry = found[0]
        place = places[entry]
        if "\n" not in entry or note_writes.wrote_entry(tx, place, entry):
            return _FoundEntry(place, entry)
        # It was typed by hand, perhaps as one long text, so only the lines that were named may go.
        if entry.count(part) > 1:
            raise WriteRefused(f"old_text is in several lines. {_listing(found)}")
        before, _, after = entry.partition(part)
        return _FoundEntry(place, before.rpartition("\n")[2] + part + after.partition("\n")[0])


def _follows(later: NoteWrite, write: NoteWrite) -> bool:
    """Say whether a later change replaced this one's entry, or put back the one it removed."""
    replaced = write.new is not None and later.old == write.new
    put_back = write.old is not None and later.new == write.old
    return replaced or put_back


def _listing(entries: list[str]) -> str:
    return f"The entries are:\n{join(entries)}" if entries else "There are no entries."


def _cannot_write(error: Exception) -> WriteRefused:
    log.warning("A note was not saved: %s", error)
    return WriteRefused("The notes file cannot be changed. The operator's log says why.")
