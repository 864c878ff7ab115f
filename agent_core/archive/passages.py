"""The `passages` table and its full-text index.

A passage's id holds that of its document, so a search can add up a page's matches without a read.
The index does not say who may read a passage: `documents.readable_sizes` does.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from agent_core import words
from agent_core.archive import filters, passage_vectors, search_keys
from agent_core.archive.full_text import FullTextTable, KeysById
from agent_core.archive.transaction import NO_LIMIT, Tx

MAX_PER_DOCUMENT = 2**16

INDEX = FullTextTable("search_passage_index")
_KEY_SALT = "knowledge"
_TITLE_MARK = "^"  # before a term of the title, which only a document's first passage is found by
_LINK_ADDRESS = re.compile(r"(?<=\])\(https?://[^()\s]*\)")


class NewPassage(NamedTuple):
    """A piece of a document.

    Attributes:
        heading: The headings that it stands under, less the document's title.
        anchor: The part of the published page's address that leads to its heading.
    """

    heading: str
    anchor: str
    text: str


class Passage(NamedTuple):
    """A stored passage."""

    id: int
    heading: str
    anchor: str
    text: str


class Content(NamedTuple):
    """All that a document says, with the keys that find each of its passages.

    Attributes:
        warning: Says which part of it could not be read, if any.
    """

    title: str
    passages: Sequence[NewPassage]
    keys: Sequence[list[str]]
    warning: str = ""


def passage_id(document: int, position: int) -> int:
    return document * MAX_PER_DOCUMENT + position


def document_of(passage: int) -> int:
    return passage // MAX_PER_DOCUMENT


def count_by_document(ids: Iterable[int]) -> Counter[int]:
    """Count how many of these passages each document has."""
    return Counter([passage // MAX_PER_DOCUMENT for passage in ids])


def position_of(passage: int) -> int:
    return passage % MAX_PER_DOCUMENT


def searched_text(text: str) -> str:
    """Return a passage's text less the addresses of its links, which are not about its subject."""
    return _LINK_ADDRESS.sub("", text)


def words_of_path(path: str) -> str:
    """Return the names of a page's folders and file as words, since they tell its subject too."""
    without_ends = re.sub(r"^https?://[^/]*|\.\w+$", "", path)
    return re.sub(r"[/_.-]", " ", without_ends)


def make_content(path: str, title: str, passages: Sequence[NewPassage]) -> Content:
    """Make the keys of a document's passages. This is slow, so do it before a write begins.

    The index removes a passage by making its keys again, so a change here needs a migration.
    """
    keys = _make_keys(path, title, dict(enumerate(passages)))
    return Content(title, passages, keys)


def stored_keys(
    tx: Tx, document: int, *, path: str, title: str, limit: int = NO_LIMIT
) -> dict[int, list[str]]:
    """Make again the keys of the passages that were stored under this path and title, by id."""
    rows = tx.all(
        "SELECT id, heading, anchor, text FROM passages"
        " WHERE id BETWEEN ? AND ? ORDER BY id LIMIT ?",
        *_id_range(document),
        limit,
    )
    by_position = {position_of(id): NewPassage(*passage) for id, *passage in rows}
    ids = [passage_id(document, position) for position in by_position]
    return dict(zip(ids, _make_keys(path, title, by_position), strict=True))


def add(tx: Tx, document: int, content: Content) -> None:
    """Store and index the passages of a document that has none."""
    first = passage_id(document, 0)
    rows = [(id, *passage) for id, passage in enumerate(content.passages, first)]
    tx.many("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
    _index(tx, document, dict(enumerate(content.keys, first)))


def delete(tx: Tx, keys: KeysById) -> None:
    """Delete the passages that have these `stored_keys`, less any that are gone already."""
    wanted = filters.among(tx, keys.keys())
    deleted = tx.column(f"DELETE FROM passages WHERE {wanted.sql} RETURNING id", *wanted.parameters)
    INDEX.delete(tx, {id: keys[id] for id in deleted})  # a second deletion would corrupt FTS5


def with_term(tx: Tx, term: str, limit: int | None = None) -> list[int]:
    """Return the ids of the passages that have a term, whoever may read them."""
    (key,) = search_keys.make_keys(_KEY_SALT, [term])
    return INDEX.all_with(tx, key, limit or NO_LIMIT)


def documents_titled(tx: Tx, term: str) -> list[int]:
    """Return the ids of all documents whose title has a term, whoever may read them."""
    return [document_of(first) for first in with_term(tx, _TITLE_MARK + term)]


def by_ids(tx: Tx, ids: Collection[int]) -> list[Passage]:
    """Return these passages, in order. The caller has checked that they may be read."""
    wanted = filters.among(tx, ids)
    sql = f"SELECT id, heading, anchor, text FROM passages WHERE {wanted.sql} ORDER BY id"
    return [Passage(*row) for row in tx.all(sql, *wanted.parameters)]


def ids_in(tx: Tx, document: int) -> list[int]:
    return tx.column("SELECT id FROM passages WHERE id BETWEEN ? AND ?", *_id_range(document))


def rebuild_index(tx: Tx) -> None:
    """Index every passage, in an archive whose index is empty."""
    for document, path, title in tx.all("SELECT id, path, title FROM documents ORDER BY id"):
        _index(tx, document, stored_keys(tx, document, path=path, title=title))


def _index(tx: Tx, document: int, keys: KeysById) -> None:
    INDEX.insert(tx, keys)
    passage_vectors.expect(tx, document, list(keys))


def _make_keys(path: str, title: str, by_position: Mapping[int, NewPassage]) -> list[list[str]]:
    everywhere = _index_terms(f"{title}\n{words_of_path(path)}")
    keys = []
    for position, passage in by_position.items():
        terms = everywhere | _index_terms(f"{passage.heading}\n{searched_text(passage.text)}")
        if position == 0:
            terms |= {_TITLE_MARK + term for term in _index_terms(title)}
        keys.append(search_keys.make_keys(_KEY_SALT, terms))
    return keys


def _id_range(document: int) -> tuple[int, int]:
    return passage_id(document, 0), passage_id(document, MAX_PER_DOCUMENT - 1)


def _index_terms(text: str) -> set[str]:
    # `terms` alone would add the commonest words, which no search for knowledge asks for.
    in_order = words.terms_in_order(text)
    characters = {character for term in in_order if words.is_unspaced(term) for character in term}
    return {*in_order, *characters}
