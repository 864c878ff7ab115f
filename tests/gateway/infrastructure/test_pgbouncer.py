"""Behind a pooler, each transaction may run on a connection that somebody else has just used."""

import pytest

from agent_core.archive import choices
from agent_core.archive.connect import open_database
from agent_core.archive.errors import ArchiveUnusable
from gateway.backup import restoring, saving
from tests import pgbouncer, postgres

psycopg = pytest.importorskip("psycopg")


@pytest.fixture
def server():
    with postgres.running() as server:
        yield server


@pytest.mark.parametrize("connections", [1, 3])
async def test_each_profile_keeps_to_its_own_tables(home, server, connections):
    with pgbouncer.running(server, connections=connections) as url:
        archives = {name: await open_database(home, url, name) for name in ("", "work")}
        for number in range(20):  # often enough that the driver would prepare the statements
            for name, archive in archives.items():
                await archive.write(choices.put, "", "owner", f"{name} {number}")
            for name, archive in archives.items():
                assert await archive.read(choices.get, "", "owner") == f"{name} {number}"
        for archive in archives.values():
            await archive.scrub()
            await archive.close()

    with psycopg.connect(server.url) as direct:
        vacuumed = "SELECT schemaname, vacuum_count FROM pg_stat_user_tables WHERE relname = %s"
        counts = dict(direct.execute(vacuumed, ["messages"]).fetchall())
    assert counts == {"rapport": 1, "rapport_work": 1}


async def test_the_next_client_finds_the_connection_as_it_was(home, server):
    changed = "SELECT name FROM pg_settings WHERE source = 'session'"
    with pgbouncer.running(server, connections=1) as url:
        archive = await open_database(home, url)
        await archive.ping()
        await archive.close()
        with psycopg.connect(url) as neighbour:
            names = {name for (name,) in neighbour.execute(changed)}
    assert names <= {"application_name", "client_encoding"}  # PgBouncer sets these for each client


async def test_the_bot_answers_forgets_and_is_restored(world, server, tmp_path):
    with pgbouncer.running(server, connections=2) as url:
        await world.start(database={"url": url})
        assert await world.ask(101, "I grow quinces MSG1X") == "Noted. MSG1X"
        assert await world.ask(102, "I grow medlars MSG2X") == "Noted. MSG2X"
        await world.ask(101, "/forget quinces")
        await world.ask(101, "/forget yes")
        await world.stop()
        await saving.save(world.home, tmp_path / "backup.zip")
        await restoring.restore(world.home, tmp_path / "backup.zip", force=True)
        await world.start()
        stored = str(await world.rows("SELECT text FROM messages"))
        await world.stop()
    assert "medlars" in stored
    assert "quinces" not in stored


async def test_what_the_pooler_refuses_for_good_is_not_taken_for_an_outage(home, server):
    with pgbouncer.running(server, connections=1, mode="statement") as url:
        for wrong_url, advice in {
            url: "pool_mode = transaction",
            url + "_missing": "no such database.*Correct database.url",
            url.replace(postgres.PASSWORD, "another"): "Correct database.url",
        }.items():
            with pytest.raises(ArchiveUnusable, match=advice):
                await open_database(home, wrong_url)
