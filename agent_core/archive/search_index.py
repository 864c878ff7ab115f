"""The `search_index` table: the full-text index, changed in the same transaction as `messages`.

Each term of a message is hashed with each place through which the message can be read, and the
result is a key. A lookup therefore touches only its audience's entries, however much everybody
else has said. That is for speed: the audience is checked again when the messages are fetched.

Keys are stored, so a change to how they are made needs a migration that rebuilds the index.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2s
from typing import NamedTuple, Protocol

from agent_core import words
from agent_core.archive import search_vectors
from agent_core.archive.transaction import NO_LIMIT, Tx
from agent_core.audience import Audience, Place, places_reading
from common.ids import AccountId

_KEYS_PER_TSVECTOR = 20_000  # one holds a megabyte at most
_REBUILD_BATCH = 2000
_SALT_BYTES = 8
_PREFIX_BYTES = 4
_TERM_HASH_BYTES = 5

_SELECT_DOCUMENTS = (
    "SELECT id, place, CASE WHEN role = 'user' THEN account END, name, text FROM messages"
)


class Document(Protocol):
    """What the index needs to know of a message. An `ArchivedMessage` is one."""

    @property
    def id(self) -> int: ...

    @property
    def place(self) -> Place: ...

    @property
    def author(self) -> AccountId | None: ...

    @property
    def name(self) -> str: ...

    @property
    def text(self) -> str: ...


class _StoredDocument(NamedTuple):
    """A row of `_SELECT_DOCUMENTS`."""

    id: int
    place: Place
    author: AccountId | None
    name: str
    text: str


class IdRange(NamedTuple):
    """The message ids from `first` to `last`, both included."""

    first: int
    last: int


class _MatchSyntax(NamedTuple):
    """How one database spells a full-text query."""

    condition: str
    and_operator: str
    or_operator: str
    id_column: str


_MATCH_SYNTAX = {
    "sqlite": _MatchSyntax(
        condition="search_index MATCH ?",
        and_operator=" AND ",
        or_operator=" OR ",
        id_column="rowid",
    ),
    "postgres": _MatchSyntax(
        condition="keys @@ CAST(? AS tsquery)",
        and_operator=" & ",
        or_operator=" | ",
        id_column="rowid + 0",  # `+ 0` keeps PostgreSQL from walking the whole table in order
    ),
}


# Writing


def add(tx: Tx, message: Document) -> None:
    """Index a message that has just been stored."""
    _insert(tx, [message])


def remove(tx: Tx, messages: Sequence[Document]) -> None:
    """Take messages out of the index, and drop their vectors.

    Call this before their rows in `messages` are changed or deleted.
    """
    ids = sorted({message.id for message in messages})
    search_vectors.mark_stale(tx, ids)
    if tx.dialect == "postgres":
        tx.many("DELETE FROM search_index WHERE rowid = ?", [(message_id,) for message_id in ids])
        return
    # FTS5 must be told exactly which keys it holds, and the caller's copy may be out of date.
    sql = "INSERT INTO search_index (search_index, rowid, keys) VALUES ('delete', ?, ?)"
    for message_id in ids:
        for stored in _read_documents(tx, "WHERE id = ?", message_id):
            tx.run(sql, stored.id, " ".join(_document_keys(stored)))


def scrub(tx: Tx) -> None:
    """Drop what removed messages left behind, since FTS5 only marks their entries as deleted."""
    if tx.dialect == "sqlite":
        tx.run("INSERT INTO search_index (search_index) VALUES ('optimize')")


def rebuild(tx: Tx) -> None:
    """Index every message afresh. Their vectors are made again in the background."""
    search_vectors.clear(tx)
    if tx.dialect == "sqlite":
        tx.run("INSERT INTO search_index (search_index) VALUES ('delete-all')")
    else:
        tx.run("DELETE FROM search_index")
    last_id = 0
    while batch := _read_documents(tx, "WHERE id > ? ORDER BY id LIMIT ?", last_id, _REBUILD_BATCH):
        _insert(tx, batch)
        last_id = batch[-1].id


def _read_documents(tx: Tx, clauses: str, *parameters: object) -> list[_StoredDocument]:
    rows = tx.all(f"{_SELECT_DOCUMENTS} {clauses}", *parameters)
    return [_StoredDocument(id, Place(place), *rest) for id, place, *rest in rows]


def _insert(tx: Tx, documents: Iterable[Document]) -> None:
    if tx.dialect == "sqlite":
        rows = [(document.id, " ".join(_document_keys(document))) for document in documents]
        tx.many("INSERT INTO search_index (rowid, keys) VALUES (?, ?)", rows)
        return
    sql = "INSERT INTO search_index VALUES (?, array_to_tsvector(string_to_array(?, ' ')))"
    for document in documents:
        keys = _document_keys(document)
        for start in range(0, len(keys), _KEYS_PER_TSVECTOR):
            tx.run(sql, document.id, " ".join(keys[start : start + _KEYS_PER_TSVECTOR]))


# Reading


def lookup(
    tx: Tx,
    audience: Audience,
    terms: Sequence[str],
    *,
    limit: int = NO_LIMIT,
    within: IdRange | None = None,
) -> list[int]:
    """Return the ids of the audience's messages that have all the terms, newest first."""
    syntax = _MATCH_SYNTAX[tx.dialect]
    alternatives = []
    for place in audience.readable_places:
        all_terms = syntax.and_operator.join(make_keys(place, terms))
        alternatives.append(f"({all_terms})")

    condition = syntax.condition
    parameters: list[object] = [syntax.or_operator.join(alternatives)]
    if within is not None:
        condition += f" AND {syntax.id_column} BETWEEN ? AND ?"
        parameters += [within.first, within.last]
    order = f"{syntax.id_column} DESC"
    sql = f"SELECT rowid FROM search_index WHERE {condition} ORDER BY {order} LIMIT ?"
    return tx.column(sql, *parameters, limit)


# Keys


def speaker_term(term: str) -> str:
    """Return the term that finds messages whose author has `term` in their name."""
    return "@" + term


def make_keys(place: Place, terms: Iterable[str]) -> list[str]:
    """Return the key of each term in a place.

    Keys are short and hexadecimal, so neither database can take one for query syntax. Those of
    one place share a prefix.
    """
    salt = blake2s(place.encode(), digest_size=_SALT_BYTES).digest()
    prefix = salt[:_PREFIX_BYTES].hex()
    hashes = [blake2s(salt + term.encode(), digest_size=_TERM_HASH_BYTES) for term in terms]
    return [prefix + term_hash.hexdigest() for term_hash in hashes]


def _document_keys(document: Document) -> list[str]:
    terms = words.terms(document.text)
    if document.author is not None:
        terms.update(speaker_term(term) for term in words.terms(document.name))
    keys: list[str] = []
    for place in places_reading(document.place, document.author):
        keys += make_keys(place, terms)
    return keys
