"""Works out how far a collection has been read, from what indexing has stored."""

import time
from typing import NamedTuple

from agent_core.archive import collections, documents
from agent_core.archive.collections import Collection
from agent_core.archive.transaction import Tx
from agent_core.knowledge.folders import FileStamp
from agent_core.knowledge.indexing import BUSY_SECONDS, SITE_INTERVAL


class CollectionState(NamedTuple):
    """A collection, with how many of its pages can be searched and why the others cannot.

    Attributes:
        read_at: When a site was last visited. A folder is looked at all the time, so for one it is
            the time of the newest change that has been read.
    """

    collection: Collection
    pages: int
    unreadable: dict[str, str]
    is_being_indexed: bool
    read_at: float | None


def read_state(tx: Tx, collection: Collection) -> CollectionState:
    collection = collections.get(tx, collection.id) or collection
    is_being_indexed = _is_being_indexed(collection)
    return CollectionState(
        collection=collection,
        pages=documents.count_in(tx, collection.id),
        unreadable=documents.problems_in(tx, collection.id),
        is_being_indexed=is_being_indexed,
        read_at=None if is_being_indexed else _read_at(tx, collection),
    )


def _is_being_indexed(collection: Collection) -> bool:
    """Whoever indexes a collection keeps it due a little ahead. An idle folder is always due."""
    wait = collection.due_at - time.time()
    return wait <= BUSY_SECONDS and (collection.is_site or wait > 0)


def _read_at(tx: Tx, collection: Collection) -> float | None:
    if collection.is_site:
        visited_at = collection.due_at - SITE_INTERVAL
        return visited_at if visited_at <= time.time() and not collection.problem else None
    stamps = documents.stamps_in(tx, collection.id)
    return max((FileStamp.parse(stamp).changed_at for stamp in stamps), default=None)
