"""Notes as personal data, with the history of their changes."""

from collections.abc import Iterator
from pathlib import Path

from agent_core.archive import note_writes
from agent_core.archive.note_writes import NoteWrite
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
    iso_time,
)
from agent_core.deletion.transaction import Deletion
from agent_core.notes.entries import FILE_NAMES
from agent_core.notes.store import Notes
from agent_core.types import Json
from common.ids import AccountId, TurnId


class NoteStore(PersonalStore):
    """A note that was replaced or removed lives on in the history, and from there in Honcho."""

    tables = ("note_writes",)

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._notes = Notes(home)

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterator[Match]:
        current = self._notes.matching(person.audience, phrase.is_in)
        yield from (Match("note", entry) for entry in current)

        history = _direct_history(tx, person)
        for text in dict.fromkeys(text for write in history for text in (write.old, write.new)):
            if phrase.is_in(text) and text not in current:
                yield Match("old_note", text)

        for write in note_writes.by_accounts(tx, person.accounts):
            if not write.place.is_direct and (phrase.is_in(write.new) or phrase.is_in(write.old)):
                yield Match("note", None, Audience(write.place, write.account))

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        for place in footprint.person.places:
            deletion.mark_rewritten(self._notes.remove_matching(deletion.tx, place, phrase.is_in))
        for group in footprint.groups:
            deletion.mark_rewritten(
                self._notes.remove_matching(deletion.tx, group.place, phrase.is_in, group.account)
            )

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        deletion.mark_rewritten(self._notes.erase_author(deletion.tx, account))

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        deletion.mark_rewritten(self._notes.erase_place(deletion.tx, place))

    def revert_turn(self, deletion: Deletion, place: Place, turn: TurnId) -> None:
        deletion.mark_rewritten(self._notes.revert_turn(deletion.tx, place, turn))

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        person = request.person
        history = _direct_history(tx, person)
        for write in note_writes.by_accounts(tx, person.accounts):
            if any(group.place == write.place for group in request.groups):
                history.append(write)
        by_file = self._notes.read(person.audience)
        return {
            "notes": {FILE_NAMES[target]: entries for target, entries in by_file.items()},
            "note_history": [_exported(write) for write in history if write.old or write.new],
        }


def _direct_history(tx: Tx, person: Person) -> list[NoteWrite]:
    """Return the changes to the notes of a person's direct chats.

    Half of a change may belong to an account that has since been unlinked. That half is left out.
    """
    history: dict[str, NoteWrite] = {}
    for place in person.places:
        for write in note_writes.touching(tx, place):
            history[write.call] = write._replace(
                old=write.old if write.place in person.places else None,
                new=write.new if write.destination in person.places else None,
            )
    return list(history.values())


def _exported(write: NoteWrite) -> Json:
    return {
        "place": write.place if write.old else write.destination,
        "at": iso_time(write.at),
        "file": FILE_NAMES[write.target],
        "removed": write.old,
        "added": write.new,
    }
