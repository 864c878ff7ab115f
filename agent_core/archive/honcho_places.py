"""The `honcho_places` table: each place's removal, its sharing, and when its mirror is next due."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_core.archive.transaction import Tx
from agent_core.audience import Place

_FROM_SHARED = (
    "FROM honcho_places p LEFT JOIN chats c ON c.place = p.place WHERE p.shared_with <> ''"
)
_HAS_CLOSED = "COALESCE(c.open_to, '') <> p.shared_with"
_NOT_SHARED = "shared_with = '', withdrawing = 0, copy_at = NULL"


class MirroredPlace(NamedTuple):
    """The state of one place's mirror."""

    removing_since: float | None = None  # while it is set, nothing is read from the place
    refilled_at: float = 0  # when a deleted session was last sent again
    recheck_at: float | None = None  # when an unanswered request can no longer arrive
    removals_begun: int = 0  # grows with each, also while one is under way
    retractions: int = 0  # how often conclusions were deleted by their words
    shared_with: Place = Place("")  # the community whose assistant may hold something of it
    withdrawing: bool = False  # its removal is to take all of it away from that assistant
    copy_at: float | None = None  # when to go on copying earlier conclusions to that assistant


def get(tx: Tx, place: Place) -> MirroredPlace:
    """Return the state of a place's mirror. A place without a row has nothing under way."""
    sql = f"SELECT {', '.join(MirroredPlace._fields)} FROM honcho_places WHERE place = ?"
    row = tx.one(sql, place)
    if row is None:
        return MirroredPlace()
    state = MirroredPlace(*row)
    return state._replace(shared_with=Place(state.shared_with), withdrawing=bool(state.withdrawing))


def all_removing(tx: Tx) -> list[Place]:
    """Return the places with a removal under way."""
    names = tx.column("SELECT place FROM honcho_places WHERE removing_since IS NOT NULL")
    return [Place(name) for name in names]


def any_shared_with(tx: Tx, community: Place) -> bool:
    """Say whether any place is shared with a community."""
    return tx.exists(f"SELECT 1 {_FROM_SHARED} AND p.shared_with = ? LIMIT 1", community)


def any_losing_something(tx: Tx, community: Place) -> bool:
    """Say whether a place that is shared with a community has closed, or has a removal."""
    return tx.exists(
        f"SELECT 1 {_FROM_SHARED} AND p.shared_with = ?"
        f" AND (p.removing_since IS NOT NULL OR {_HAS_CLOSED}) LIMIT 1",
        community,
    )


# Finding work. A place that is postponed is left out.


def due_for_removal(tx: Tx, now: float, limit: int) -> list[Place]:
    """Return the places with a removal under way, those that have waited longest first."""
    names = tx.column(
        "SELECT place FROM honcho_places WHERE rest_until <= ? AND removing_since IS NOT NULL"
        " ORDER BY rest_until LIMIT ?",
        now,
        limit,
    )
    return [Place(name) for name in names]


def due_for_changes(tx: Tx, now: float, limit: int) -> list[Place]:
    """Return the place of each session with changes to send, the most recently active first."""
    names = tx.column(
        "SELECT s.place FROM sessions s WHERE s.changes > s.mirrored AND NOT EXISTS"
        " (SELECT 1 FROM honcho_places p WHERE p.place = s.place AND p.rest_until > ?)"
        " ORDER BY s.active_at DESC LIMIT ?",
        now,
        limit,
    )
    return [Place(name) for name in names]


def due_for_recheck(tx: Tx, now: float, limit: int) -> list[Place]:
    """Return the places whose time for a recheck has come."""
    sql = "SELECT place FROM honcho_places WHERE rest_until <= ? AND recheck_at <= ? LIMIT ?"
    return [Place(name) for name in tx.column(sql, now, now, limit)]


def due_for_closing(tx: Tx, limit: int) -> list[Place]:
    """Return the shared places that have closed, and whose withdrawal has not begun."""
    sql = f"SELECT p.place {_FROM_SHARED} AND {_HAS_CLOSED} AND p.withdrawing = 0 LIMIT ?"
    return [Place(name) for name in tx.column(sql, limit)]


def due_for_sharing(tx: Tx, now: float, limit: int) -> list[Place]:
    """Return the open chats that are not shared yet, or that have conclusions to be copied."""
    names = tx.column(
        "SELECT c.place FROM chats c LEFT JOIN honcho_places p ON p.place = c.place"
        " WHERE c.open_to <> '' AND COALESCE(p.rest_until, 0) <= ?"
        " AND (COALESCE(p.shared_with, '') = '' OR p.copy_at <= ?) LIMIT ?",
        now,
        now,
        limit,
    )
    return [Place(name) for name in names]


# Writing


def begin_removal(tx: Tx, place: Place, now: float) -> None:
    """Start a removal and make it due at once. One that is under way keeps its starting time."""
    _update(tx, place, "removing_since = COALESCE(removing_since, ?), rest_until = 0", now)
    _update(tx, place, "removals_begun = removals_begun + 1")


def finish_removal(tx: Tx, place: Place) -> None:
    """Record that Honcho no longer holds anything that was taken out of the place."""
    _update(tx, place, "removing_since = NULL, rest_until = 0")


def postpone(tx: Tx, place: Place, until: float) -> None:
    """Keep a place from falling due before this time."""
    _update(tx, place, "rest_until = ?", until)


def mark_refilled(tx: Tx, place: Place, at: float) -> None:
    """Record when the place's deleted sessions were sent again."""
    _update(tx, place, "refilled_at = ?", at)


def set_recheck(tx: Tx, place: Place, at: float) -> None:
    """Have the place compared with Honcho again at this time."""
    _update(tx, place, "recheck_at = ?", at)


def clear_recheck(tx: Tx, place: Place) -> None:
    """Record that the place's recheck is done."""
    _update(tx, place, "recheck_at = NULL")


def count_retraction(tx: Tx, places: Iterable[Place]) -> None:
    """Outdate all that workers have read from these places and kept for later turns."""
    for place in places:
        _update(tx, place, "retractions = retractions + 1")


def start_sharing(tx: Tx, place: Place, community: Place, *, copy_at: float) -> None:
    """Record that a community's assistant may be given something of a place."""
    _update(tx, place, "shared_with = ?, copy_at = ?", community, copy_at)


def set_copy_time(tx: Tx, place: Place, at: float | None) -> None:
    """Record when to go on copying a place's conclusions, or None if all are copied."""
    _update(tx, place, "copy_at = ?", at)


def mark_withdrawing(tx: Tx, place: Place) -> None:
    """Have a place's removal take all of it away from its community's assistant."""
    _update(tx, place, "withdrawing = 1")


def finish_sharing(tx: Tx, place: Place) -> None:
    """Record that no community's assistant has anything of a place."""
    _update(tx, place, _NOT_SHARED)


def finish_all_sharing(tx: Tx) -> None:
    """Record that no community's assistant has anything of any place."""
    tx.run(f"UPDATE honcho_places SET {_NOT_SHARED}")


def _update(tx: Tx, place: Place, assignments: str, *values: object) -> None:
    tx.run("INSERT INTO honcho_places (place) VALUES (?) ON CONFLICT DO NOTHING", place)
    tx.run(f"UPDATE honcho_places SET {assignments} WHERE place = ?", *values, place)
