"""Deletes the pages that were removed or replaced, a few passages at a time.

The index takes a passage out by its keys, and making a book's keys again takes seconds. So a page
is first only discarded: it leaves its collection, and has no readers. Then `plan` makes some of its
keys in a read, and `apply` deletes those passages in a short write.
"""

from typing import NamedTuple

from agent_core.archive import documents, passages
from agent_core.archive.full_text import KeysById
from agent_core.archive.transaction import Tx


class Step(NamedTuple):
    """What one write deletes.

    Attributes:
        keys: Those of each passage to delete.
        emptied: The pages that have no passage left then.
    """

    keys: KeysById
    emptied: list[int]


def plan(tx: Tx, *, max_pages: int, max_passages: int) -> Step | None:
    """Return the next step, or None if no page is discarded."""
    pages = documents.discarded(tx, max_pages)
    if not pages:
        return None
    keys: dict[int, list[str]] = {}
    emptied = []
    for document, path, title in pages:
        room = max_passages - len(keys)
        keys |= passages.stored_keys(tx, document, path=path, title=title, limit=room)
        if len(keys) == max_passages:
            break
        emptied.append(document)
    return Step(keys, emptied)


def apply(tx: Tx, step: Step) -> None:
    """Take a step. Another process may have taken it already."""
    passages.delete(tx, step.keys)
    documents.delete_emptied(tx, step.emptied)
