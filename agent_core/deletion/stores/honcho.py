"""Honcho's copy of a person's data, and what it has concluded from it."""

from collections.abc import Iterable
from functools import partial

from agent_core.archive import sessions
from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
)
from agent_core.deletion.transaction import Deletion, Step
from agent_core.honcho import ledger
from agent_core.types import Json
from common.ids import AccountId, SessionId


class HonchoStore(PersonalStore):
    """Honcho mirrors the other stores, and follows each session that they rewrite."""

    tables = (
        "honcho_cards",
        "honcho_dialectics",
        "honcho_erasures",
        "honcho_people",
        "honcho_places",
        "honcho_retired",
        "honcho_segments",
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

    def stop_sharing(self, deletion: Deletion, community: Place, place: Place) -> None:
        ledger.stop_sharing(deletion.tx, community, place)

    def plan_block(self, tx: Tx, account: AccountId) -> Iterable[Step]:
        """Have the account's part in groups taken out of Honcho, or sent there again."""
        theirs = [one.id for one in sessions.with_account(tx, account) if one.place.is_group]
        return [partial(_rewrite, session) for session in theirs]


def _rewrite(session: SessionId, deletion: Deletion) -> None:
    # At once, so that the time that it takes counts towards the write's.
    sessions.mark_changed(deletion.tx, session, rewritten=True)
