"""The `search_vectors` table: each message's vector, for search by meaning.

Vectors are made in the background, in the order of the messages' ids. A row whose vector is NULL
is stale: its message was edited, and is waiting for a new one.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx

_BATCH_SIZE = 32


class PendingText(NamedTuple):
    """A message or a passage that needs a vector."""

    id: int
    text: str


class Batch(NamedTuple):
    """The next messages to make vectors of."""

    last_done_id: int  # how far the table had got when the batch was read
    texts: list[PendingText]


def switch_model(tx: Tx, model: str) -> None:
    """Delete the stored vectors if they are another model's."""
    oldest = tx.value("SELECT model FROM search_vectors ORDER BY id LIMIT 1")
    newest = tx.value("SELECT model FROM search_vectors ORDER BY id DESC LIMIT 1")
    if oldest not in (model, None) or newest not in (model, None):
        clear(tx)


def clear(tx: Tx) -> None:
    """Delete every vector, so that all are made again."""
    tx.run("DELETE FROM search_vectors")


def mark_stale(tx: Tx, ids: Collection[int]) -> None:
    """Drop the vectors of messages whose text is about to change or go."""
    wanted = filters.among(tx, ids)
    tx.run(f"UPDATE search_vectors SET vector = NULL WHERE {wanted.sql}", *wanted.parameters)


def next_batch(tx: Tx) -> Batch:
    """Return some messages that need a vector: edited ones first, then the oldest without one."""
    last_done_id = _last_done_id(tx)
    edited = tx.all(
        "SELECT id, text FROM messages"
        " WHERE id IN (SELECT id FROM search_vectors WHERE vector IS NULL LIMIT ?)",
        _BATCH_SIZE,
    )
    new = tx.all(
        "SELECT id, text FROM messages WHERE id > ? ORDER BY id LIMIT ?", last_done_id, _BATCH_SIZE
    )
    return Batch(last_done_id, [PendingText(*row) for row in edited + new])


def save(tx: Tx, model: str, batch: Batch, vectors: Sequence[bytes]) -> None:
    """Store the vectors made of a batch.

    A message that was erased meanwhile gets no row, and one that was edited gets a stale row.
    """
    if _last_done_id(tx) != batch.last_done_id:
        return  # another worker was quicker, or the index was rebuilt
    rows = [
        (model, pending.text, vector, pending.id)
        for pending, vector in zip(batch.texts, vectors, strict=True)
    ]
    tx.many(
        "INSERT INTO search_vectors SELECT id, ?, CASE WHEN text = ? THEN ? END FROM messages"
        " WHERE id = ? ON CONFLICT (id) DO UPDATE"
        " SET model = excluded.model, vector = excluded.vector",
        rows,
    )


def load(tx: Tx, model: str, ids: Collection[int]) -> dict[int, bytes]:
    """Return the model's vectors of these messages, by id. Stale and empty ones are left out."""
    wanted = filters.among(tx, ids)
    sql = f"SELECT id, vector FROM search_vectors WHERE {wanted.sql} AND model = ?"
    rows = tx.all(sql, *wanted.parameters, model)
    return {message_id: vector for message_id, vector in rows if vector}


def _last_done_id(tx: Tx) -> int:
    return tx.value("SELECT MAX(id) FROM search_vectors") or 0
