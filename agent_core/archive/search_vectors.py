"""Each message's vector, made behind the archive in the order of the ids."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_core.archive.filters import among
from agent_core.archive.transaction import Tx

_BATCH = 32


class Batch(NamedTuple):
    reached: int  # the last id that had a vector when the batch was read
    texts: list[tuple[int, str]]


def adopt(tx: Tx, model: str) -> None:
    """Start afresh if the stored vectors are another model's."""
    ends = (f"SELECT model FROM search_vectors ORDER BY id {way} LIMIT 1" for way in ("", "DESC"))
    if {tx.value(sql) for sql in ends} - {model, None}:
        tx.run("DELETE FROM search_vectors")


def pending(tx: Tx) -> Batch:
    reached = _reached(tx)
    edited = tx.all(
        "SELECT id, text FROM messages"
        " WHERE id IN (SELECT id FROM search_vectors WHERE vector IS NULL LIMIT ?)",
        _BATCH,
    )
    new = tx.all("SELECT id, text FROM messages WHERE id > ? ORDER BY id LIMIT ?", reached, _BATCH)
    return Batch(reached, [(number, text) for number, text in edited + new])


def save(tx: Tx, model: str, batch: Batch, vectors: Sequence[bytes]) -> None:
    """A message that was erased meanwhile gets no vector, and an edited one is done again."""
    if _reached(tx) != batch.reached:  # another worker was quicker, or the index was rebuilt
        return
    tx.many(
        "INSERT INTO search_vectors SELECT id, ?, CASE WHEN text = ? THEN ? END FROM messages"
        " WHERE id = ? ON CONFLICT (id) DO UPDATE"
        " SET model = excluded.model, vector = excluded.vector",
        [
            (model, text, vector, number)
            for (number, text), vector in zip(batch.texts, vectors, strict=True)
        ],
    )


def load(tx: Tx, model: str, ids: Collection[int]) -> dict[int, bytes]:
    chosen, listed = among(tx, ids)
    sql = f"SELECT id, vector FROM search_vectors WHERE {chosen} AND model = ?"
    return {number: vector for number, vector in tx.all(sql, listed, model) if vector}


def _reached(tx: Tx) -> int:
    return tx.value("SELECT MAX(id) FROM search_vectors") or 0
