"""A removed or replaced page is read by nobody at once, and is deleted in short writes."""

import threading

import pytest

from agent_core.archive import collections, discarded_pages, documents, passages, search_keys
from agent_core.audience import EVERYBODY
from agent_core.knowledge import indexing
from agent_core.knowledge.indexing import Indexer
from tests.agent_core.knowledge.shelf import paths, write

BOOK = "# Glazes\n" + "".join(f"## Part {n}\n{'celadon ' * 100}\n" for n in range(10))


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", {"book.md": BOOK, "note.md": "kiln"})


@pytest.fixture
def indexer(any_archive, home, monkeypatch):
    monkeypatch.setattr(indexing, "BATCH_PASSAGES", 3)
    return Indexer(home, any_archive)


@pytest.fixture
async def collection(any_archive, indexer, docs):
    added = await any_archive.write(collections.put, str(docs), place=EVERYBODY, base_url="")
    await indexer.refresh(added)
    assert len(await any_archive.read(passages.with_term, "celadon")) == 10
    return added


def traces_of_book(tx):
    return [
        *passages.with_term(tx, "celadon"),
        *passages.documents_titled(tx, "glaze"),
        *tx.all("SELECT id FROM passages WHERE text LIKE ?", "%celadon%"),
        *tx.all("SELECT id FROM documents WHERE title = 'Glazes'"),
    ]


@pytest.mark.parametrize("change", ["file deleted", "file replaced", "collection removed"])
async def test_a_book_goes_in_short_writes_that_make_no_keys(
    any_archive, indexer, collection, docs, monkeypatch, change
):
    make_keys = search_keys.make_keys
    apply = discarded_pages.apply
    key_threads = set()
    steps = []

    def record_thread(salt, terms):
        if len(terms) > 1:  # a search asks for one at a time
            key_threads.add(threading.current_thread().name)
        return make_keys(salt, terms)

    def record_step(tx, step):
        steps.append((len(step.keys), paths(tx, "celadon")))
        apply(tx, step)

    monkeypatch.setattr(search_keys, "make_keys", record_thread)
    monkeypatch.setattr(discarded_pages, "apply", record_step)
    if change == "file deleted":
        (docs / "book.md").unlink()
        await indexer.refresh(collection)
    elif change == "file replaced":
        write(docs, {"book.md": "tenmoku"})
        await indexer.refresh(collection)
        assert await any_archive.read(paths, "tenmoku") == ["book.md"]
    else:
        await indexer.remove(collection)

    assert steps[:3] == [(3, [])] * 3
    assert key_threads
    assert not any(name.startswith("archive-write") for name in key_threads)
    assert await any_archive.read(traces_of_book) == []


async def test_a_step_that_two_processes_take_leaves_the_index_whole(any_archive, collection):
    await any_archive.write(documents.discard_pages, collection.id, ["book.md"])
    step = await any_archive.read(discarded_pages.plan, max_pages=10, max_passages=100)
    await any_archive.write(discarded_pages.apply, step)
    await any_archive.write(discarded_pages.apply, step)
    assert await any_archive.read(traces_of_book) == []
    assert await any_archive.read(paths, "kiln") == ["note.md"]


async def test_a_deletion_that_was_cut_off_goes_on_even_after_a_restore(
    any_archive, indexer, collection, docs
):
    (docs / "book.md").unlink()
    await any_archive.write(documents.discard_pages, collection.id, ["book.md"])
    step = await any_archive.read(discarded_pages.plan, max_pages=10, max_passages=4)
    await any_archive.write(discarded_pages.apply, step)

    def index_afresh(tx):
        passages.INDEX.clear(tx)
        tx.run("DELETE FROM search_passage_vectors")
        passages.rebuild_index(tx)

    await any_archive.write(index_afresh)
    assert await any_archive.read(paths, "celadon") == []
    assert await any_archive.read(passages.documents_titled, "glaze") == []
    await indexer.refresh(collection)
    assert await any_archive.read(traces_of_book) == []
