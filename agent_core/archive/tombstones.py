"""The `erased_messages` and `erased_accounts` tables: what an import must not bring back.

They outlive the erasure that they record, so they hold only hashes. Those are stored: if the way
of making one changes, what was erased can be imported again.
"""

import time
from collections.abc import Collection, Iterable
from hashlib import blake2s

from agent_core.archive import filters
from agent_core.archive.transaction import Tx
from agent_core.batches import in_batches
from common.ids import AccountId, MessageKey

_HASH_BYTES = 8  # a BIGINT
_ROWS_PER_INSERT = 400


def add_messages(tx: Tx, keys: Iterable[MessageKey]) -> None:
    """Record that these messages were deleted, here or on their platform."""
    now = time.time()
    hashes = sorted(map(_hash, keys))
    for batch in in_batches(hashes, _ROWS_PER_INSERT):
        rows = ", ".join(["(?, ?)"] * len(batch))
        values = [value for hash in batch for value in (hash, now)]
        tx.run(f"INSERT INTO erased_messages VALUES {rows} ON CONFLICT DO NOTHING", *values)


def prune_messages(tx: Tx, before: float, limit: int) -> int:
    """Forget some of the messages that were deleted before a time. Return how many."""
    old = "SELECT hash FROM erased_messages WHERE at < ? LIMIT ?"
    return tx.run(f"DELETE FROM erased_messages WHERE hash IN ({old})", before, limit)


def moment_key(account: AccountId, at: float) -> MessageKey:
    """Return a second key for a message, for where an export does not have the bot's id for it."""
    return MessageKey(f"{account} at {float(at)!r}")


def add_account(tx: Tx, account: AccountId, at: float) -> None:
    """Record that all that an account wrote up to a time is erased, stored here or not."""
    tx.run(
        "INSERT INTO erased_accounts VALUES (?, ?)"
        " ON CONFLICT (hash) DO UPDATE SET at = excluded.at",
        _hash(account),
        at,
    )


def messages_among(tx: Tx, keys: Collection[MessageKey]) -> set[MessageKey]:
    """Return those of the keys whose messages were deleted."""
    by_hash = {_hash(key): key for key in keys}
    wanted = filters.one_of("hash", list(by_hash))
    found = tx.column(f"SELECT hash FROM erased_messages WHERE {wanted.sql}", *wanted.parameters)
    return {by_hash[hash] for hash in found}


def erasure_times(tx: Tx, accounts: Collection[AccountId]) -> dict[AccountId, float]:
    """Return when each of the accounts was last erased, if it ever was."""
    by_hash = {_hash(account): account for account in accounts}
    wanted = filters.one_of("hash", list(by_hash))
    rows = tx.all(f"SELECT hash, at FROM erased_accounts WHERE {wanted.sql}", *wanted.parameters)
    return {by_hash[hash]: at for hash, at in rows}


def _hash(text: str) -> int:
    digest = blake2s(text.encode(errors="replace"), digest_size=_HASH_BYTES).digest()
    return int.from_bytes(digest, signed=True)
