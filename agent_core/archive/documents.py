"""The `documents` table: each page of a collection, and the searchable copy of each vetted answer.

A read takes the places that its audience may read, which are its `knowledge_places`.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_core.archive import filters, passages
from agent_core.archive.filters import Filter
from agent_core.archive.passages import Content
from agent_core.archive.transaction import Tx
from agent_core.audience import Place

_NOWHERE = ""  # a discarded page's place, which is no audience's


class Document(NamedTuple):
    """A document as its readers see it.

    Attributes:
        path: Within its folder or, for a site's page, its address. A vetted answer has none.
        title: For a vetted answer, its question.
        location: That of its collection, as is `base_url`.
        answer_id: If it is a vetted answer, its id. The two names are set only then.
    """

    id: int
    place: Place
    path: str
    title: str
    passages: int
    fingerprint: str
    location: str
    base_url: str
    answer_id: int | None
    author_name: str
    moderator_name: str

    @property
    def is_vetted_answer(self) -> bool:
        return self.answer_id is not None


class PageState(NamedTuple):
    """What was found when a collection's page was last looked at.

    Attributes:
        stamp: Tells, without reading the page, that it has not changed: a file's time, or an ETag.
        fingerprint: Of the bytes that its passages were made from.
        problem: Why it could not be read, if it could not.
    """

    stamp: str
    fingerprint: str
    problem: str = ""


def any_readable(tx: Tx, places: Sequence[Place]) -> bool:
    readable = _readable(tx, places)
    return tx.exists(f"SELECT 1 FROM documents WHERE {readable.sql} LIMIT 1", *readable.parameters)


def readable_sizes(tx: Tx, places: Sequence[Place]) -> dict[int, int]:
    """Return the id of each readable document, with its number of passages."""
    readable = _readable(tx, places)
    sql = f"SELECT id, passages FROM documents WHERE {readable.sql}"
    return dict(tx.all(sql, *readable.parameters))


def readable_among(tx: Tx, places: Sequence[Place], ids: Collection[int]) -> dict[int, Document]:
    """Return those of the documents that may be read, by their ids."""
    readable = _readable(tx, places)
    wanted = filters.among(tx, ids)
    rows = tx.all(
        "SELECT found.id, found.place, path, title, passages, fingerprint,"
        " COALESCE(location, ''), COALESCE(base_url, ''), vetted_answers.id,"
        " COALESCE(author_name, ''), COALESCE(moderator_name, '')"
        f" FROM (SELECT * FROM documents WHERE {wanted.sql} AND {readable.sql}) found"
        " LEFT JOIN collections ON collections.id = collection"
        " LEFT JOIN vetted_answers ON document = found.id",
        *wanted.parameters,
        *readable.parameters,
    )
    return {id: Document(id, Place(place), *rest) for id, place, *rest in rows}


def states_in(tx: Tx, collection: int) -> dict[str, PageState]:
    """Return the state of each of a collection's pages, by its path."""
    sql = "SELECT path, stamp, fingerprint, problem FROM documents WHERE collection = ?"
    return {path: PageState(*state) for path, *state in tx.all(sql, collection)}


def stamps_in(tx: Tx, collection: int) -> list[str]:
    """Return the stamps of those of a collection's pages that have one."""
    return tx.column("SELECT stamp FROM documents WHERE collection = ? AND stamp <> ''", collection)


def problems_in(tx: Tx, collection: int) -> dict[str, str]:
    """Return why each of a collection's unreadable pages could not be read, by its path."""
    sql = "SELECT path, problem FROM documents WHERE collection = ? AND problem <> '' ORDER BY path"
    return dict(tx.all(sql, collection))


def count_in(tx: Tx, collection: int) -> int:
    """Count a collection's pages that can be searched."""
    sql = "SELECT COUNT(*) FROM documents WHERE collection = ? AND passages > 0"
    return int(tx.value(sql, collection))


def save_page(
    tx: Tx, collection: int, path: str, state: PageState, content: Content | None
) -> None:
    """Store the state of a collection's page and, unless that is None, its new content.

    New content makes a new document, and the old one is discarded.
    """
    if content is not None:
        discard_pages(tx, collection, [path])
    document = tx.value(
        "INSERT INTO documents"
        " (collection, place, path, title, passages, stamp, fingerprint, problem)"
        " SELECT id, place, ?, '', 0, ?, ?, ? FROM collections WHERE id = ?"
        " ON CONFLICT (collection, path) DO UPDATE SET stamp = excluded.stamp,"
        " fingerprint = excluded.fingerprint, problem = excluded.problem RETURNING id",
        path,
        *state,
        collection,
    )
    # There is no id if the collection has been removed meanwhile.
    if document is not None and content is not None:
        set_content(tx, document, content, state.fingerprint)


def add_empty(tx: Tx, place: Place) -> int:
    """Add a document that is in no collection, and return its id."""
    document: int = tx.value(
        "INSERT INTO documents (place, path, title, passages, stamp, fingerprint, problem)"
        " VALUES (?, '', '', 0, '', '', '') RETURNING id",
        place,
    )
    return document


def set_content(tx: Tx, document: int, content: Content, fingerprint: str) -> None:
    """Replace all that a new or a short document says."""
    _delete_passages(tx, document)
    passages.add(tx, document, content)
    tx.run(
        "UPDATE documents SET title = ?, passages = ?, fingerprint = ? WHERE id = ?",
        content.title,
        len(content.passages),
        fingerprint,
        document,
    )


def move(tx: Tx, collection: int, place: Place) -> None:
    """Give a collection's pages other readers."""
    sql = "UPDATE documents SET place = ? WHERE collection = ? AND place <> ?"
    tx.run(sql, place, collection, place)


def discard_pages(tx: Tx, collection: int, paths: Sequence[str]) -> None:
    """Take pages out of a collection at once. Their passages go later: see `discarded_pages`."""
    wanted = filters.one_of("path", paths)
    pages = Filter(f"collection = ? AND {wanted.sql}", (collection, *wanted.parameters))
    _discard(tx, pages)


def discard_all_pages(tx: Tx, collection: int) -> None:
    """Like `discard_pages`, for a whole collection."""
    _discard(tx, Filter("collection = ?", (collection,)))


def discarded(tx: Tx, limit: int) -> list[tuple[int, str, str]]:
    """Return the id, path and title of the oldest pages that are still to be deleted."""
    sql = "SELECT id, path, title FROM documents WHERE place = ? ORDER BY id LIMIT ?"
    return tx.all(sql, _NOWHERE, limit)


def delete_emptied(tx: Tx, ids: Collection[int]) -> None:
    """Delete documents that have no passage left."""
    wanted = filters.among(tx, ids)
    tx.run(f"DELETE FROM documents WHERE {wanted.sql}", *wanted.parameters)


def delete(tx: Tx, document: int) -> None:
    """Delete a short document, such as a vetted answer's, with its passages."""
    _delete_passages(tx, document)
    delete_emptied(tx, [document])


def _discard(tx: Tx, pages: Filter) -> None:
    """They keep their paths and titles, of which their passages' keys are made."""
    sql = f"UPDATE documents SET collection = NULL, place = ?, passages = 0 WHERE {pages.sql}"
    tx.run(sql, _NOWHERE, *pages.parameters)


def _delete_passages(tx: Tx, document: int) -> None:
    sql = "SELECT path, title FROM documents WHERE id = ? AND passages > 0"
    for path, title in tx.all(sql, document):
        passages.delete(tx, passages.stored_keys(tx, document, path=path, title=title))


def _readable(tx: Tx, places: Sequence[Place]) -> Filter:
    """Like their messages, the answers that a blocked person wrote are found by nobody."""
    in_places = filters.in_places(tx, places)
    hidden = f"SELECT document FROM vetted_answers WHERE author IN ({filters.BLOCKED})"
    return Filter(
        f"{in_places.sql} AND passages > 0 AND id NOT IN ({hidden})", in_places.parameters
    )
