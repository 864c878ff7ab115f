"""Two counters that stop stale work from being committed."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_core.archive.database import Tx


class Superseded(Exception):
    """Another worker has taken this work over."""


class Fence(NamedTuple):
    """A lease, as the archive sees it. A later lease on the same work has a greater token."""

    work: str
    token: int


def hold(tx: Tx, fence: Fence) -> None:
    """Shut out earlier leases, or fail the transaction if a later one has written."""
    if not tx.run(
        "INSERT INTO fences VALUES (?, ?) ON CONFLICT (work)"
        " DO UPDATE SET token = excluded.token WHERE fences.token <= excluded.token",
        *fence,
    ):
        raise Superseded(fence.work)


def epoch(tx: Tx, place: str) -> int:
    """Work that read a place at one epoch may commit only at the same one."""
    return tx.value("SELECT epoch FROM places WHERE place = ?", place) or 0


def advance(tx: Tx, places: Iterable[str]) -> None:
    tx.many(
        "INSERT INTO places VALUES (?, 1)"
        " ON CONFLICT (place) DO UPDATE SET epoch = places.epoch + 1",
        [(place,) for place in places],
    )
