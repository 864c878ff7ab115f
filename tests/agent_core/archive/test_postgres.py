"""What only a database server can do wrong."""

import asyncio
import contextlib
import logging
import threading
import traceback

import pytest

from agent_core.archive import choices
from agent_core.archive.connect import open_database
from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
from tests.postgres import PASSWORD, running

psycopg = pytest.importorskip("psycopg")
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


def fill_the_pool(archive):
    """Use every connection at once, so that all of them are left idle."""
    with contextlib.ExitStack() as stack:
        for _ in range(archive.READERS + 1):
            stack.enter_context(archive.transaction(write=False))


async def test_every_idle_connection_is_replaced_after_a_restart_or_an_outage(home):
    with running() as server:
        archive = await open_database(home, server.url)
        fill_the_pool(archive)
        server.stop()
        server.start()
        await asyncio.gather(archive.write(choices.put, "", "state", "kept"), archive.ping())

        fill_the_pool(archive)
        server.stop()
        for _ in range(10):
            # The cause is the server's own, and not that the pool ran out of time.
            with pytest.raises(ArchiveUnavailable, match="connection failed"):
                await archive.ping()
        server.start()
        assert await archive.read(choices.get, "", "state") == "kept"
        fill_the_pool(archive)
        await archive.close()


async def test_a_password_changed_meanwhile_is_explained_and_never_shown(home, caplog):
    caplog.set_level(logging.DEBUG)
    with running() as server:
        # The server's refusal quotes the role's name, so this role is named after its password.
        with psycopg.connect(server.url, autocommit=True) as admin:
            admin.execute(f"CREATE ROLE \"{PASSWORD}\" LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
        archive = await open_database(home, server.url.replace("rapport:", f"{PASSWORD}:"))
        await archive.write(lambda tx: tx.run("ALTER ROLE CURRENT_USER PASSWORD 'another'"))
        server.stop()
        server.start()
        with pytest.raises(ArchiveUnusable, match="authentication failed") as refusal:
            await archive.ping()
        await archive.close()
    assert PASSWORD not in "".join(traceback.format_exception(refusal.value))
    assert PASSWORD not in caplog.text


async def test_a_database_that_cannot_be_set_up_is_explained(home):
    with running() as server:
        with psycopg.connect(server.url, autocommit=True) as admin:
            admin.execute("CREATE DATABASE postgres_latin ENCODING 'LATIN1' TEMPLATE template0")
            admin.execute(f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
        with pytest.raises(ArchiveUnusable, match="ENCODING 'UTF8'"):
            await open_database(home, server.url + "_latin")
        with pytest.raises(ArchiveUnusable, match="Grant the role CREATE"):
            await open_database(home, server.url.replace("rapport:", "guest:"))
