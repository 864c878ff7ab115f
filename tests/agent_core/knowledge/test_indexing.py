"""A collection follows its folder, and one bad file holds up no other."""

import os
import shutil

import pytest

from agent_core.archive import collections, documents
from agent_core.audience import EVERYBODY
from agent_core.knowledge import converting, folders, formats, indexing
from agent_core.knowledge.indexing import Indexer
from tests.agent_core.knowledge.shelf import paths, write


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "repo/docs", {"a.md": "apple", "deep/b.txt": "banana"})


async def refresh(archive, home, location, place=EVERYBODY, **more):
    collection = await archive.write(collections.put, str(location), place=place, base_url="")
    return await Indexer(home, archive).refresh(collection, **more)


async def test_only_what_changed_is_read_again(any_archive, home, docs):
    shown = []
    report = await refresh(any_archive, home, docs, progress=lambda *counts: shown.append(counts))
    assert (report.indexed, shown) == (2, [(0, 2), (2, 2)])
    assert (await refresh(any_archive, home, docs)).indexed == 0

    (docs / "a.md").touch()
    assert (await refresh(any_archive, home, docs)).indexed == 0

    write(docs, {"a.md": "apricot", "c.md": "cherry"})
    (docs / "deep/b.txt").unlink()
    report = await refresh(any_archive, home, docs)
    assert (report.indexed, report.removed) == (2, 1)
    assert await any_archive.read(paths, "apple banana") == []
    assert sorted(await any_archive.read(paths, "apricot cherry")) == ["a.md", "c.md"]


async def test_long_pages_are_not_stored_in_one_write(archive, home, docs, monkeypatch):
    monkeypatch.setattr(indexing, "BATCH_PASSAGES", 3)
    write(
        docs, {"book.md": "".join(f"# Part {n}\n{'word ' * 300}\n" for n in range(4)), "c.md": "c"}
    )
    save = indexing._save
    writes = []

    def record(tx, collection_id, updates):
        writes.append([update.path for update in updates])
        save(tx, collection_id, updates)

    monkeypatch.setattr(indexing, "_save", record)
    assert (await refresh(archive, home, docs)).indexed == 4
    assert writes == [["a.md"], ["book.md"], ["c.md", "deep/b.txt"]]


async def test_bad_files_are_named_once_and_the_rest_go_on(archive, home, docs, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 100)
    write(docs, {"bad.pdf": "%PDF-1.7 cut", "big.md": "x" * 101, "logo.png": "", ".git/x.md": "x"})
    write(docs, {os.fsdecode(b"caf\xe9.md"): "espresso"})
    os.mkfifo(docs / "pipe.md")
    (docs / "gone.md").symlink_to(docs / "nothing.md")
    report = await refresh(archive, home, docs)
    assert (report.indexed, report.left_out) == (3, ["logo.png"])
    causes = {"bad.pdf": "damaged", "big.md": "MB", "gone.md": "No such", "pipe.md": "ordinary"}
    assert report.unreadable.keys() == causes.keys()
    assert all(cause in report.unreadable[path] for path, cause in causes.items())
    assert (await refresh(archive, home, docs)).unreadable == {}


async def test_a_page_that_takes_too_long_is_given_up(archive, home, docs, monkeypatch):
    monkeypatch.setattr(converting, "MAX_SECONDS", 2)
    write(docs, {"0.rst": "*a* `b`_ " * 500_000})
    report = await refresh(archive, home, docs)
    assert "took over 2 seconds" in report.unreadable["0.rst"]
    assert await archive.read(paths, "apple") == ["a.md"]


async def test_a_deleted_folder_loses_its_pages_and_a_missing_disk_does_not(archive, home, docs):
    await refresh(archive, home, docs)
    shutil.rmtree(docs.parent)
    assert "Cannot read" in (await refresh(archive, home, docs)).problem
    assert await archive.read(paths, "apple") == ["a.md"]
    docs.parent.mkdir()
    assert (await refresh(archive, home, docs)).removed == 2


async def test_no_link_or_folder_leads_to_what_was_not_added(archive, home, docs, tmp_path):
    write(home, {"places/dm/MEMORY.md": "SECRET", ".env": "SECRET", "SOUL.md": "SECRET"})
    write(tmp_path, {"repo/private.md": "SECRET"})
    (docs / "out.md").symlink_to(tmp_path / "repo/private.md")
    (docs / "loop").symlink_to(docs)
    (docs / "deep/again.md").symlink_to(docs / "a.md")
    report = await refresh(archive, home, docs)
    assert list(report.unreadable) == ["out.md"]
    assert sorted(await archive.read(paths, "apple")) == ["a.md", "deep/again.md"]

    (tmp_path / "repo/private.md").unlink()
    await refresh(archive, home, tmp_path)  # which holds the home
    assert await archive.read(paths, "secret") == []


async def test_the_homes_folder_needs_no_adding_and_may_link_elsewhere(archive, home, docs):
    indexer = Indexer(home, archive)
    assert await indexer.list_collections() == []
    write(home, {"places/dm/MEMORY.md": "SECRET", "knowledge/c.md": "cherry"})
    (home / "knowledge/linked").symlink_to(docs)
    (home / "knowledge/people").symlink_to(home / "places")
    (collection,) = await indexer.list_collections()
    await indexer.refresh(collection)
    assert sorted(await archive.read(paths, "apple cherry secret")) == ["c.md", "linked/a.md"]


async def test_a_folder_with_too_many_pages_is_refused(archive, home, docs, monkeypatch):
    monkeypatch.setattr(folders, "MAX_PAGES", 1)
    assert "over 1 documents" in (await refresh(archive, home, docs)).problem


async def test_removing_a_collection_leaves_no_row(any_archive, home, docs):
    write(docs, {f"{number}.md": "word" for number in range(70)})
    await refresh(any_archive, home, docs)
    (collection,) = await any_archive.read(collections.list_all)
    await Indexer(home, any_archive).remove(collection)
    assert not await any_archive.read(documents.any_readable, [EVERYBODY])
    for table in ("collections", "documents", "passages", "search_passage_vectors"):
        assert await any_archive.read(lambda tx, t=table: tx.all(f"SELECT 1 FROM {t}")) == []
