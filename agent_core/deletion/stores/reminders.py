"""Reminders as personal data."""

from collections.abc import Iterable

from agent_core.archive import reminders
from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
)
from agent_core.deletion.transaction import Deletion
from agent_core.reminders import store
from agent_core.types import Json
from common.ids import AccountId, TurnId


class ReminderStore(PersonalStore):
    """A reminder is its owner's, wherever it was made."""

    tables = ("reminders",)

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterable[Match]:
        found = store.matching(tx, person.audience, phrase.is_in)
        return [Match("reminder", reminder.text) for reminder in found]

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        store.remove_matching(deletion.tx, footprint.person.audience, phrase.is_in)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        reminders.erase_account(deletion.tx, account)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        """Leave the reminders that were made there, since they are their owners'."""

    def revert_turn(self, deletion: Deletion, place: Place, turn: TurnId) -> None:
        """Delete the reminders that the turn made. Those that it cancelled stay cancelled."""
        reminders.delete_made_in_turn(deletion.tx, place, turn)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        exported = [
            {"text": reminder.text, "schedule": store.describe(reminder)}
            for reminder in reminders.readable(tx, request.person.audience)
        ]
        return {"reminders": exported}
