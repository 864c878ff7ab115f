"""The `withdrawals` table: keys of messages that were taken back before they were answered.

Such a message may still be in an inbox, and a turn would otherwise store it again.
"""

import time
from collections.abc import Iterable, Sequence

from agent_core.archive import filters
from agent_core.archive.transaction import Tx
from common.ids import MessageKey


def add(tx: Tx, keys: Iterable[MessageKey]) -> None:
    """Record that these messages must not be answered or stored."""
    rows = [(key, time.time()) for key in keys]
    tx.many("INSERT INTO withdrawals VALUES (?, ?) ON CONFLICT DO NOTHING", rows)


def prune(tx: Tx, before: float, limit: int) -> int:
    """Forget some of the messages that were withdrawn before a time. Return how many."""
    old = "SELECT key FROM withdrawals WHERE at < ? LIMIT ?"
    return tx.run(f"DELETE FROM withdrawals WHERE key IN ({old})", before, limit)


def among(tx: Tx, keys: Sequence[MessageKey]) -> set[MessageKey]:
    """Return those of the keys that were withdrawn."""
    wanted = filters.one_of("key", keys)
    return set(tx.column(f"SELECT key FROM withdrawals WHERE {wanted.sql}", *wanted.parameters))
