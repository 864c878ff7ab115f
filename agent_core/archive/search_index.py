"""The full-text index, kept in step with `messages` in the same transaction.

A term is filed under each place that may read its message, so a search touches only its
audience's entries, however much the others have said. That is for speed: what may be read is
still decided by the audience's own filter, when the messages are fetched.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from hashlib import blake2s
from typing import TYPE_CHECKING

from agent_core import words
from agent_core.archive.transaction import Row, Tx
from agent_core.audience import Audience, Place

if TYPE_CHECKING:
    from agent_core.archive.messages import ArchivedMessage

SPEAKER = "@"  # before a term that is part of the author's name

_SOURCE = "SELECT id, place, role, account, name, text FROM messages"
_KEYS_IN_A_ROW = 20_000  # a tsvector holds a megabyte
_REBUILD_BATCH = 2000


def add(tx: Tx, message: ArchivedMessage) -> None:
    m = message
    _insert(tx, [(m.id, m.place, m.role, m.account, m.name, m.text)])


def remove(tx: Tx, messages: Sequence[ArchivedMessage]) -> None:
    """Call it while the rows still exist."""
    ids = [(number,) for number in sorted({message.id for message in messages})]
    tx.many("UPDATE search_vectors SET vector = NULL WHERE id = ?", ids)
    if tx.dialect == "postgres":
        tx.many("DELETE FROM search_index WHERE rowid = ?", ids)
        return
    # FTS5 must be told exactly what it holds, and the caller's copy may be out of date.
    rows = [row for (number,) in ids if (row := tx.one(f"{_SOURCE} WHERE id = ?", number))]
    tx.many(
        "INSERT INTO search_index (search_index, rowid, keys) VALUES ('delete', ?, ?)",
        ((row[0], " ".join(_keys_of(row))) for row in rows),
    )


def scrub(tx: Tx) -> None:
    """Drop what removed messages left behind: FTS5 only marks their entries as deleted."""
    if tx.dialect == "sqlite":
        tx.run("INSERT INTO search_index (search_index) VALUES ('optimize')")


def rebuild(tx: Tx) -> None:
    """Index every message afresh. Vectors are made again in the background."""
    tx.run("DELETE FROM search_vectors")
    if tx.dialect == "sqlite":
        tx.run("INSERT INTO search_index (search_index) VALUES ('delete-all')")
    else:
        tx.run("DELETE FROM search_index")
    last = 0
    while rows := tx.all(f"{_SOURCE} WHERE id > ? ORDER BY id LIMIT ?", last, _REBUILD_BATCH):
        _insert(tx, rows)
        last = rows[-1][0]


def lookup(
    tx: Tx,
    audience: Audience,
    terms: Sequence[str],
    limit: int = 2**31,
    extent: tuple[int, int] | None = None,
) -> list[int]:
    """The ids of the newest messages that have all the terms, from a first to a last id."""
    # `+ 0` keeps PostgreSQL from walking the whole table in order.
    both, either, match, order = {
        "sqlite": (" AND ", " OR ", "search_index MATCH ?", "rowid"),
        "postgres": (" & ", " | ", "keys @@ CAST(? AS tsquery)", "rowid + 0"),
    }[tx.dialect]
    query = either.join(f"({both.join(_keys(place, terms))})" for place in audience.readable_places)
    if extent:
        match += f" AND {order} BETWEEN ? AND ?"
    sql = f"SELECT rowid FROM search_index WHERE {match} ORDER BY {order} DESC LIMIT ?"
    return tx.column(sql, query, *(extent or ()), limit)


def _insert(tx: Tx, rows: Sequence[Row]) -> None:
    entries = [(row[0], _keys_of(row)) for row in rows]
    if tx.dialect == "sqlite":
        sql = "INSERT INTO search_index (rowid, keys) VALUES (?, ?)"
    else:
        sql = "INSERT INTO search_index VALUES (?, array_to_tsvector(string_to_array(?, ' ')))"
        entries = [
            (number, keys[start : start + _KEYS_IN_A_ROW])
            for number, keys in entries
            for start in range(0, len(keys), _KEYS_IN_A_ROW)
        ]
    tx.many(sql, [(number, " ".join(keys)) for number, keys in entries])


def _keys_of(row: Row) -> list[str]:
    _, place, role, account, name, text = row
    terms, places = words.terms(text), {place}
    if role == "user":
        terms.update(SPEAKER + term for term in words.terms(name))
        places.add(Place.direct(account))
    return [key for reader in places for key in _keys(reader, terms)]


def _keys(place: str, terms: Iterable[str]) -> list[str]:
    """Short plain tokens, which neither database's query syntax can take for anything else."""
    salt = blake2s(place.encode(), digest_size=8).digest()
    prefix = salt[:4].hex()
    return [prefix + blake2s(salt + term.encode(), digest_size=5).hexdigest() for term in terms]
