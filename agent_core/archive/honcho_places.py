"""The `honcho_places` table: each place's removal from Honcho, and when its mirror is next due."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_core.archive.transaction import Tx
from agent_core.audience import Place


class MirroredPlace(NamedTuple):
    """The state of one place's mirror."""

    removing_since: float | None = None  # while it is set, nothing is read from the place
    refilled_at: float = 0  # when a deleted session was last sent again
    recheck_at: float | None = None  # when an unanswered request can no longer arrive
    retractions: int = 0  # how often conclusions were deleted by their words


def get(tx: Tx, place: Place) -> MirroredPlace:
    """Return the state of a place's mirror. A place without a row has nothing under way."""
    sql = f"SELECT {', '.join(MirroredPlace._fields)} FROM honcho_places WHERE place = ?"
    row = tx.one(sql, place)
    return MirroredPlace(*row) if row else MirroredPlace()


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


# Writing


def begin_removal(tx: Tx, place: Place, now: float) -> None:
    """Start a removal and make it due at once. One that is under way keeps its starting time."""
    _update(tx, place, "removing_since = COALESCE(removing_since, ?), rest_until = 0", now)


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


def _update(tx: Tx, place: Place, assignments: str, *values: float) -> None:
    tx.run("INSERT INTO honcho_places (place) VALUES (?) ON CONFLICT DO NOTHING", place)
    tx.run(f"UPDATE honcho_places SET {assignments} WHERE place = ?", *values, place)
