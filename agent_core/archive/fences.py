"""The `fences` table, which stops a worker from writing once it has lost its lease."""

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


def hold(tx: Tx, fence: Fence) -> None:
    """Shut out earlier leases on the same work.

    Raises:
        FencedOff: A later lease has written already.
    """
    changed = tx.run(
        "INSERT INTO fences VALUES (?, ?) ON CONFLICT (work)"
        " DO UPDATE SET token = excluded.token WHERE fences.token <= excluded.token",
        fence.work,
        fence.token,
    )
    if not changed:
        token = tx.value("SELECT token FROM fences WHERE work = ?", fence.work)
        raise FencedOff(fence.work, token)
