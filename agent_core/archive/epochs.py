"""The `places` table: each place's epoch, which grows when something it could read is removed.

A turn that began at one epoch may commit only at the same one, so it cannot bring deleted words
back. An edit is too small to disturb a whole place. It advances only the epoch of a session that
has the message in its window, and other turns notice it if it is among their sources.
"""

from collections.abc import Iterable, Sequence

from agent_core.archive import filters
from agent_core.archive.filters import Filter
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from common.ids import SessionId

_OF_SESSION = "COALESCE(epoch, 0) + own_epoch FROM sessions LEFT JOIN places USING (place)"


class Stale(Exception):
    """Something that a turn had read was removed meanwhile, so the turn must start over."""


def revision(tx: Tx, place: Place) -> int:
    """Return a number that grows with every removal from a place, however small."""
    return int(tx.value("SELECT epoch + revisions FROM places WHERE place = ?", place) or 0)


def of_session(tx: Tx, session: SessionId) -> int:
    """Return the epoch at which a session's turns run: its place's, and its own on top."""
    return int(tx.value(f"SELECT {_OF_SESSION} WHERE id = ?", session) or 0)


def of_open_sessions(tx: Tx, places: Sequence[Place] | None = None) -> dict[SessionId, int]:
    """Return the epoch of each open session, or of each in these places."""
    there = Filter("TRUE", ()) if places is None else filters.one_of("place", places)
    sql = f"SELECT id, {_OF_SESSION} WHERE closed_at IS NULL AND {there.sql}"
    return dict(tx.all(sql, *there.parameters))


def advance(tx: Tx, places: Iterable[Place]) -> None:
    """Make every turn in these places start over."""
    tx.many(
        "INSERT INTO places (place, epoch) VALUES (?, 1)"
        " ON CONFLICT (place) DO UPDATE SET epoch = places.epoch + 1",
        [(place,) for place in places],
    )


def revise(tx: Tx, places: Iterable[Place]) -> None:
    """Outdate what is known only to come from these places, such as Honcho's conclusions."""
    tx.many(
        "INSERT INTO places (place, epoch, revisions) VALUES (?, 0, 1)"
        " ON CONFLICT (place) DO UPDATE SET revisions = places.revisions + 1",
        [(place,) for place in places],
    )


def set_all(tx: Tx, epoch: int) -> None:
    """Give every place the same epoch, as a restore must."""
    tx.run(
        "INSERT INTO places (place, epoch) SELECT DISTINCT place, 0 FROM sessions WHERE TRUE"
        " ON CONFLICT DO NOTHING"
    )
    tx.run("UPDATE places SET epoch = ?", epoch)
