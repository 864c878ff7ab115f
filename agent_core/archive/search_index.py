"""The full-text index, which is changed in the same transaction as `messages`.

`search_index` has each term of a message under each place through which the message can be read.
A lookup there touches only its audience's entries, however much everybody else has said.
`search_space_index` has the terms of a group's message once more, under its space, so that a lookup
in hundreds of channels needs one key. `search_lookup` chooses between the two.

The messages of an archive from before `search_space_index` are a backlog, which is added to it in
the background, newest first. `search_backlog` has the id of the last one that is still missing.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from agent_core import words
from agent_core.archive import filters, search_keys, search_vectors
from agent_core.archive.full_text import FullTextTable, KeysById
from agent_core.archive.posting_table import PostingTable
from agent_core.archive.transaction import Dialect, Tx
from agent_core.audience import Audience, Place, places_reading
from agent_core.batches import in_batches
from common.ids import AccountId

BY_PLACE = FullTextTable("search_index")
FULL_TEXT_BY_SPACE = FullTextTable("search_space_index")
_BY_SPACE: dict[Dialect, FullTextTable | PostingTable] = {
    "sqlite": FULL_TEXT_BY_SPACE,
    "postgres": PostingTable("search_space_index"),
}

_BATCH_SIZE = 2000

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


class Keys(NamedTuple):
    """What the two tables will hold for a message that has no id yet."""

    by_place: list[str]
    by_space: list[str]


class _Entries(NamedTuple):
    """What each of the two tables holds for some messages."""

    by_place: KeysById
    by_space: KeysById


def by_space(tx: Tx) -> FullTextTable | PostingTable:
    """Return the index by space, in the form that this database reads newest first."""
    return _BY_SPACE[tx.dialect]


# Writing


def add(tx: Tx, message: Document) -> None:
    """Index a message that has just been stored."""
    _insert(tx, [message])


def prepare(place: Place, author: AccountId | None, *, name: str, text: str) -> Keys:
    """Return the keys of a group's message. This is slow, and needs no transaction."""
    document = _StoredDocument(id=0, place=place, author=author, name=name, text=text)
    terms = _terms(document)
    return Keys(by_place=_place_keys(document, terms), by_space=_space_keys(document, terms))


def add_prepared(tx: Tx, keys_by_id: Mapping[int, Keys]) -> None:
    """Index messages of groups that have just been stored."""
    BY_PLACE.insert(tx, {id: keys.by_place for id, keys in keys_by_id.items()})
    by_space(tx).insert(tx, {id: keys.by_space for id, keys in keys_by_id.items()})


def remove(tx: Tx, messages: Sequence[Document]) -> None:
    """Take messages out of the index, and drop their vectors.

    Call this before their rows in `messages` are changed or deleted.
    """
    ids = sorted({message.id for message in messages})
    search_vectors.mark_stale(tx, ids)
    for batch in in_batches(ids, _BATCH_SIZE):
        # The keys must be exactly those that were stored, and the caller's copy may be out of date.
        wanted = filters.among(tx, batch)
        entries = _make_entries(tx, _read_documents(tx, f"WHERE {wanted.sql}", *wanted.parameters))
        BY_PLACE.delete(tx, entries.by_place)
        by_space(tx).delete(tx, entries.by_space)


def rebuild(tx: Tx) -> None:
    """Index every message afresh. Their vectors are made again in the background."""
    search_vectors.clear(tx)
    BY_PLACE.clear(tx)
    by_space(tx).clear(tx)
    _set_backlog_end(tx, 0)
    last_id = 0
    while batch := _read_documents(tx, "WHERE id > ? ORDER BY id LIMIT ?", last_id, _BATCH_SIZE):
        _insert(tx, batch)
        last_id = batch[-1].id


def index_backlog(tx: Tx, limit: int) -> None:
    """Add the backlog's newest messages to the index by space."""
    batch = _read_documents(tx, "WHERE id <= ? ORDER BY id DESC LIMIT ?", backlog_end(tx), limit)
    in_groups = [document for document in batch if document.place.is_group]
    entries = {document.id: _space_keys(document, _terms(document)) for document in in_groups}
    by_space(tx).insert(tx, entries)
    _set_backlog_end(tx, batch[-1].id - 1 if batch else 0)


def _set_backlog_end(tx: Tx, last_id: int) -> None:
    tx.run("UPDATE search_backlog SET last_id = ?", last_id)


def _insert(tx: Tx, documents: Iterable[Document]) -> None:
    entries = _make_entries(tx, documents)
    BY_PLACE.insert(tx, entries.by_place)
    by_space(tx).insert(tx, entries.by_space)


# Reading


def backlog_end(tx: Tx) -> int:
    """Return the id up to which messages are indexed by place alone, or 0 if none is."""
    return int(tx.value("SELECT last_id FROM search_backlog"))


def lookup(tx: Tx, audience: Audience, terms: Sequence[str]) -> list[int]:
    """Return the ids of every message in the audience's places with all the terms, newest first."""
    keys = [search_keys.make_keys(place, terms) for place in audience.readable_places]
    return BY_PLACE.match(tx, keys)


def _read_documents(tx: Tx, clauses: str, *parameters: object) -> list[_StoredDocument]:
    rows = tx.all(f"{_SELECT_DOCUMENTS} {clauses}", *parameters)
    return [_StoredDocument(id, Place(place), *rest) for id, place, *rest in rows]


# Entries


def _make_entries(tx: Tx, documents: Iterable[Document]) -> _Entries:
    last_in_backlog = backlog_end(tx)
    place_keys = {}
    space_keys = {}
    for document in documents:
        terms = _terms(document)
        place_keys[document.id] = _place_keys(document, terms)
        if document.place.is_group and document.id > last_in_backlog:
            space_keys[document.id] = _space_keys(document, terms)
    return _Entries(by_place=place_keys, by_space=space_keys)


def _terms(document: Document) -> set[str]:
    terms = words.terms(document.text)
    if document.author is not None:
        terms.update(search_keys.speaker_term(term) for term in words.terms(document.name))
    return terms


def _place_keys(document: Document, terms: set[str]) -> list[str]:
    keys: list[str] = []
    for place in places_reading(document.place, document.author):
        keys += search_keys.make_keys(place, terms)
    return keys


def _space_keys(document: Document, terms: set[str]) -> list[str]:
    return search_keys.make_keys(search_keys.space_of(document.place), terms)
