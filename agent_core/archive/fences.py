"""The `fences` table, which stops a worker from writing once it has lost its lease."""

import time
from typing import NamedTuple

from agent_core.archive.transaction import Tx


class Superseded(Exception):
    """Another worker has taken this work over."""


class Fence(NamedTuple):
    """A lease, as the archive sees it. A later lease on the same work has a greater token."""

    work: str
    token: int


class FencedOff(Superseded):
    """The archive has seen a greater token for the work, which is `token`."""

    def __init__(self, work: str, token: int) -> None:
        super().__init__(work)
        self.token = token


def prune(tx: Tx, before: float, limit: int) -> int:
    """Delete some of the fences that no lease has written under since a time. Return how many."""
    old = "SELECT work FROM fences WHERE at < ? LIMIT ?"
    return tx.run(f"DELETE FROM fences WHERE work IN ({old})", before, limit)


def hold(tx: Tx, fence: Fence) -> None:
    """Shut out earlier leases on the same work.

    Raises:
        FencedOff: A later lease has written already.
    """
    changed = tx.run(
        "INSERT INTO fences VALUES (?, ?, ?) ON CONFLICT (work) DO UPDATE"
        " SET token = excluded.token, at = excluded.at WHERE fences.token <= excluded.token",
        fence.work,
        fence.token,
        time.time(),
    )
    if not changed:
        token = tx.value("SELECT token FROM fences WHERE work = ?", fence.work)
        raise FencedOff(fence.work, token)
