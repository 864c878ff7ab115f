"""Which places have work for the mirror."""

import time

from agent_core.archive import honcho_places, honcho_segments
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.honcho.ledger import removals

_RECHECK_AFTER_SECONDS = 120.0  # by then an unanswered request has arrived or never will
_SESSIONS_PER_POLL = 1000


def due_places(tx: Tx, now: float, limit: int) -> list[Place]:
    """Return the places that have work for the mirror, the most urgent first.

    Removals come first and then the most recently active places, so a backfill holds up neither.
    """
    due = [
        *honcho_places.due_for_removal(tx, now, limit),
        *honcho_places.due_for_closing(tx, limit),
        *honcho_segments.places_with_new_rewrites(tx, _SESSIONS_PER_POLL),
        *honcho_places.due_for_changes(tx, now, _SESSIONS_PER_POLL),
        *honcho_places.due_for_recheck(tx, now, limit),
        *honcho_places.due_for_sharing(tx, now, limit),
    ]
    return list(dict.fromkeys(due))[:limit]


def schedule_recheck(tx: Tx, place: Place) -> None:
    """Have a place compared with Honcho again, once no request under way can still arrive."""
    honcho_places.set_recheck(tx, place, time.time() + _RECHECK_AFTER_SECONDS)


def has_pending_removal(tx: Tx, audience: Audience) -> bool:
    """Say whether Honcho has yet to remove something from one of the audience's own places."""
    return any(removals.is_pending(tx, place) for place in audience.own_places)


def is_behind(tx: Tx, audience: Audience) -> bool:
    """Say whether Honcho has yet to receive or remove something in the audience's own places."""
    return honcho_segments.any_unmirrored(tx, audience) or has_pending_removal(tx, audience)
