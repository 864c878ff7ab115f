"""The `places` table: each place's epoch, which grows when something it could read is removed.

Work that read a place at one epoch may commit only at the same one. So a turn or a summary that
began before a deletion cannot bring the deleted words back.
"""

from collections.abc import Iterable

from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from common.ids import SessionId


class Stale(Exception):
    """Something that a turn had read was removed meanwhile, so the turn must start over."""


def current(tx: Tx, place: Place) -> int:
    """Return a place's epoch."""
    return tx.value("SELECT epoch FROM places WHERE place = ?", place) or 0


def of_open_sessions(tx: Tx) -> dict[SessionId, int]:
    """Return the epoch of each open session's place."""
    rows = tx.all(
        "SELECT id, COALESCE(epoch, 0) FROM sessions LEFT JOIN places USING (place)"
        " WHERE closed_at IS NULL"
    )
    return dict(rows)


def advance(tx: Tx, places: Iterable[Place]) -> None:
    """Make all work that has read these places start over."""
    tx.many(
        "INSERT INTO places VALUES (?, 1)"
        " ON CONFLICT (place) DO UPDATE SET epoch = places.epoch + 1",
        [(place,) for place in places],
    )


def set_all(tx: Tx, epoch: int) -> None:
    """Give every place the same epoch, as a restore must."""
    tx.run(
        "INSERT INTO places SELECT DISTINCT place, 0 FROM sessions WHERE TRUE"
        " ON CONFLICT DO NOTHING"
    )
    tx.run("UPDATE places SET epoch = ?", epoch)
