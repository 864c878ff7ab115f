"""What both databases promise."""

import asyncio
import threading

import pytest

from agent_core.archive import choices, schema
from agent_core.archive.connect import open_database
from agent_core.archive.errors import ArchiveUnusable


def count_up(tx):
    choices.put(tx, "", "count", str(int(choices.get(tx, "", "count") or 0) + 1))


async def test_a_failed_write_leaves_nothing_and_the_next_one_works(any_archive):
    def fail(tx):
        count_up(tx)
        raise LookupError

    with pytest.raises(LookupError):
        await any_archive.write(fail)
    await any_archive.write(count_up)
    assert await any_archive.read(choices.get, "", "count") == "1"


async def test_workers_migrate_once_and_their_writes_never_race(home, any_database_url):
    workers = await asyncio.gather(*(open_database(home, any_database_url) for _ in range(3)))
    await asyncio.gather(*(worker.write(count_up) for worker in workers for _ in range(15)))
    assert await workers[0].read(choices.get, "", "count") == "45"
    for worker in workers:
        await worker.close()


async def test_a_read_sees_one_snapshot_and_holds_up_no_write(any_archive):
    begun, written = threading.Event(), threading.Event()

    def read_twice(tx):
        first = choices.get(tx, "", "count")
        begun.set()
        assert written.wait(30)
        return first, choices.get(tx, "", "count")

    await any_archive.write(count_up)
    reading = asyncio.create_task(any_archive.read(read_twice))
    await asyncio.to_thread(begun.wait, 30)
    await any_archive.write(count_up)
    written.set()
    assert await reading == ("1", "1")


async def test_values_and_marks_mean_the_same(any_archive):
    def use(tx):
        tx.many("INSERT INTO places (place, epoch) VALUES (?, ?)", [("a?%s'", 2**62), ("🌿", 1)])
        assert tx.run("UPDATE places SET epoch = epoch + 1") == 2
        assert tx.value("SELECT epoch FROM places WHERE place LIKE 'a?%' AND 1 = ?", 1) == 2**62 + 1
        assert tx.column("SELECT place FROM places ORDER BY epoch") == ["🌿", "a?%s'"]
        assert tx.one("SELECT 1 FROM places WHERE place = ?", "") is None

    await any_archive.write(use)


async def test_a_new_step_runs_once_and_an_older_release_refuses_it(
    any_archive, home, any_database_url, monkeypatch
):
    released = schema.steps(any_archive.dialect)
    with monkeypatch.context() as patch:
        later = released | {max(released) + 1: ["INSERT INTO places VALUES ('new', 1, 0)"]}
        patch.setattr(schema, "steps", lambda _: later)
        await any_archive.write(schema.migrate)
        await any_archive.write(schema.migrate)
    assert await any_archive.read(lambda tx: tx.column("SELECT place FROM places")) == ["new"]
    with pytest.raises(ArchiveUnusable, match="Upgrade Rapport"):
        await open_database(home, any_database_url)


async def test_both_have_the_same_tables_and_columns(archive, home, postgres_url):
    other = await open_database(home, postgres_url)
    lite = """SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.name NOT LIKE 'search%index%'"""
    server = """SELECT table_name, column_name FROM information_schema.columns
        WHERE table_schema = current_schema() AND table_name NOT LIKE 'search%index'"""
    columns = set(await other.read(lambda tx: tx.all(server)))
    await other.close()
    assert ("messages", "text") in columns
    assert set(await archive.read(lambda tx: tx.all(lite))) == columns


async def test_a_damaged_file_is_named_and_left_alone(home):
    (home / "archive.db").write_text("not a database " * 100)
    with pytest.raises(ArchiveUnusable, match=r"archive\.db is damaged.*rapport restore"):
        await open_database(home)
    assert (home / "archive.db").read_text() == "not a database " * 100
