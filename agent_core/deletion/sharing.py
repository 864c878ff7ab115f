"""Takes back what was shared: from a chat that closes, or from somebody who is blocked."""

from agent_core.archive import sessions, unscoped
from agent_core.archive.removals import Removal
from agent_core.audience import Place
from agent_core.deletion.stores.registry import all_stores
from agent_core.deletion.transaction import Deletion
from common.ids import AccountId


def stop(deletion: Deletion, community: Place, place: Place) -> None:
    """Have all that a community derived from one of its chats derived again without it."""
    deletion.invalidate([community])
    for store in all_stores(deletion.home):
        store.stop_sharing(deletion, community, place)


def apply_block(deletion: Deletion, account: AccountId) -> None:
    """Drop what was built while an account's words were shown, or while they were hidden.

    Call this when the account is blocked or unblocked. The archive's reads do the hiding.
    """
    for place in unscoped.places_knowing(deletion.tx, account):
        if place.is_group:
            deletion.invalidate([place])
            for session in sessions.open_in(deletion.tx, place):
                sessions.drop_running_summary(deletion.tx, session)
    deletion.begin(Removal("block", account=account))
