"""What only a database server can do wrong."""

import asyncio
import threading

import pytest

from agent_core.archive import choices
from agent_core.archive.connect import open_database
from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
from tests.postgres import PASSWORD, running

postgres = pytest.importorskip("agent_core.archive.postgres", exc_type=ModuleNotFoundError)


async def test_profiles_share_a_database_and_nothing_else(home, postgres_url):
    for profile in ("", "a-b", "a_b", 'A"; b'):
        archive = await open_database(home, postgres_url, profile)
        assert await archive.read(choices.get, "", "owner") is None
        await archive.write(choices.put, "", "owner", profile)
        await archive.close()


async def test_an_outage_passes_and_a_wrong_address_is_explained(home):
    with running() as server:
        for url, advice in {
            server.url.replace(PASSWORD, PASSWORD + "x"): "Correct database.url",
            server.url + "_missing": "does not exist",
            server.url.replace(PASSWORD, PASSWORD + "%zz"): "percent-encoded",
        }.items():
            with pytest.raises(ArchiveUnusable, match=advice) as refusal:
                await open_database(home, url)
            assert PASSWORD not in str(refusal.value)

        archive = await open_database(home, server.url)
        await archive.write(choices.put, "", "state", "before")
        server.stop()
        with pytest.raises(ArchiveUnavailable, match="Check that it is running"):
            await archive.write(choices.put, "", "state", "during")
        server.start()
        assert await archive.read(choices.get, "", "state") == "before"
        # A restart between two uses is not even noticed.
        server.stop()
        server.start()
        await archive.write(choices.put, "", "state", "after")
        await archive.close()


async def test_a_stalled_writer_loses_its_write_and_holds_up_nobody(home, postgres_url):
    stalled, other = [await open_database(home, postgres_url) for _ in range(2)]
    begun, wake = threading.Event(), threading.Event()

    def stall(tx):
        choices.put(tx, "", "writer", "stalled")
        assert tx.value("SHOW idle_in_transaction_session_timeout") == f"{postgres.STALL_SECONDS}s"
        tx.run("SET LOCAL idle_in_transaction_session_timeout = '100ms'")
        begun.set()
        wake.wait(30)

    late = asyncio.create_task(stalled.write(stall))
    await asyncio.to_thread(begun.wait, 30)
    await other.write(choices.put, "", "writer", "other")
    wake.set()
    with pytest.raises(ArchiveUnavailable):
        await late
    assert await stalled.read(choices.get, "", "writer") == "other"
    await stalled.close()
    await other.close()
