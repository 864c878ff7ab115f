"""Honcho's copy of a person's data, and what it has concluded from it."""

from collections.abc import Iterable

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
from agent_core.honcho import ledger
from agent_core.types import Json
from common.ids import AccountId


class HonchoStore(PersonalStore):
    """Honcho mirrors the other stores, and is refilled for each session that they rewrite."""

    tables = (
        "honcho_cards",
        "honcho_dialectics",
        "honcho_erasures",
        "honcho_people",
        "honcho_places",
        "honcho_retired",
        "honcho_sessions",
    )

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterable[Match]:
        """Find nothing more, since all that Honcho was sent is in another store too."""
        return []

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        """Do nothing more, since the mirror follows the sessions that the other stores rewrite."""

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        ledger.erase_account(deletion.tx, account)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        """Do nothing more, since all of the place's sessions are marked as rewritten."""

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        return {"honcho": request.honcho_conclusions}
