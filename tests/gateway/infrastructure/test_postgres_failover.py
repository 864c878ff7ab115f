"""A standby is promoted, and the former primary comes back as its standby."""

import asyncio
from typing import NamedTuple

import pytest

from agent_core.archive import choices
from agent_core.archive.connect import open_database
from agent_core.archive.errors import ArchiveUnavailable
from gateway.outages import retry_until_available
from tests import pgbouncer, postgres
from tests.fakes.loopback import until
from tests.forwarding import address_of

psycopg = pytest.importorskip("psycopg")


class Pair(NamedTuple):
    first: postgres.Server
    second: postgres.Server

    def switch(self):
        self.first.stop()  # which waits until the standby has all that was written
        self.second.promote()
        self.first.copy(self.second)
        self.first.start()


@pytest.fixture
def pair():
    with postgres.running() as first, postgres.running(standby_of=first) as second:
        yield Pair(first, second)


async def assert_both_are_answered_and_stored(world):
    await until(lambda: len(world.chat.texts(user=101)) == 2)
    assert world.chat.texts(user=101) == ["Noted. MSG1X", "Noted. MSG2X"]
    assert len(await world.rows("SELECT id FROM messages")) == 4
    await world.stop()


async def test_the_bot_finds_the_primary_among_several_hosts(world, pair):
    await world.start(database={"url": postgres.url_at(pair.first.port, pair.second.port)})
    await world.ask(101, "MSG1X")
    await asyncio.to_thread(pair.switch)
    await world.chat.say(101, "MSG2X")
    await assert_both_are_answered_and_stored(world)


async def test_the_bot_follows_an_address_that_moves_late(world, pair, caplog):
    async with address_of(pair.first.port) as address:
        await world.start(database={"url": postgres.url_at(address.port)})
        await world.ask(101, "MSG1X")
        await asyncio.to_thread(pair.switch)
        await world.chat.say(101, "MSG2X")
        await until(lambda: "read-only" in caplog.text)
        address.target = pair.second.port
        await assert_both_are_answered_and_stored(world)


async def test_a_primary_that_turns_read_only_is_left_though_it_keeps_its_connections(home, pair):
    async with address_of(pair.first.port) as address:
        archive = await open_database(home, postgres.url_at(address.port))
        await asyncio.gather(*(archive.ping() for _ in range(10)))
        pair.second.promote()
        with psycopg.connect(pair.first.url, autocommit=True) as admin:
            admin.execute("ALTER SYSTEM SET default_transaction_read_only = on")
            admin.execute("SELECT pg_reload_conf()")
            await until(lambda: admin.execute("SHOW transaction_read_only").fetchone() == ("on",))
        address.target = pair.second.port

        with pytest.raises(ArchiveUnavailable, match="read-only"):
            await archive.write(choices.put, "", "state", "refused")
        # One that was still being made at that moment is found out by the next write.
        await retry_until_available(lambda: archive.write(choices.put, "", "state", "moved"))
        for _ in range(10):
            assert await archive.read(choices.get, "", "state") == "moved"
        await archive.close()


async def test_a_standby_behind_a_pooler_is_refused_until_it_is_promoted(home, pair):
    with pgbouncer.running(pair.second, connections=1) as url:
        with pytest.raises(ArchiveUnavailable, match="read-only"):
            await open_database(home, url)
        pair.second.promote()
        archive = await open_database(home, url)
        await archive.write(choices.put, "", "state", "promoted")
        assert await archive.read(choices.get, "", "state") == "promoted"
        await archive.close()
