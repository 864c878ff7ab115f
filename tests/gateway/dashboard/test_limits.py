"""No visitor can hold up the others, or an erasure."""

import asyncio
import threading
from types import SimpleNamespace

from agent_core.archive.database import Database
from agent_core.deletion import export
from gateway.dashboard import limits
from gateway.services.privacy import PrivacyService
from tests.fakes.loopback import until
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.moderation.people import MOD


async def test_members_long_exports_keep_no_moderator_out(site, monkeypatch):
    exporting = []
    may_end = asyncio.Event()

    async def export_slowly(self, actor):
        exporting.append(actor.account)
        await may_end.wait()
        return b"{}"

    monkeypatch.setattr(PrivacyService, "export", export_slowly)
    members = [await site.sign_in(member) for member in (MIRA, TOBIN)]
    moderator = await site.sign_in(MOD, "general")
    exports = asyncio.gather(*(member.post("/memory/export") for member in members))
    try:
        await until(lambda: len(exporting) == limits.SLOTS)
        page = asyncio.create_task(moderator.get("/questions"))
        await until(page.done)
    finally:
        may_end.set()
    assert page.result().status == 200
    assert [export.status for export in await exports] == [200, 200]


async def test_endless_exports_and_pages_hold_up_no_erasure(site, monkeypatch):
    exporting = []
    may_end = threading.Event()

    def export_endlessly(tx, home, request):
        exporting.append(request)
        while not may_end.is_set():
            tx.value("SELECT COUNT(*) FROM messages")
        return b"{}"

    async def browse(client):
        while not may_end.is_set():
            assert (await client.get("/people")).status == 200

    monkeypatch.setattr(export, "export_person", export_endlessly)
    await site.server.say(TOBIN, "I keep SECRETbees", "dev")
    members = [await site.sign_in(200 + number) for number in range(Database.LONG_READERS)]
    moderator = await site.sign_in(MOD, "general")
    visits = asyncio.gather(browse(moderator), *(one.post("/memory/export") for one in members))
    try:
        await until(lambda: len(exporting) == limits.SLOTS)
        assert "erased you" in await site.server.say(TOBIN, "/forget all yes")
        await until(lambda: not site.world.files_with("SECRETbees"), 120)
    finally:
        may_end.set()
        await visits


async def test_too_many_forms_are_refused_for_that_account_until_the_minute_ends(site, monkeypatch):
    monkeypatch.setattr(limits, "FORMS_PER_MINUTE", 2)
    monkeypatch.setattr(limits, "time", SimpleNamespace(time=lambda: 0))
    mira = await site.sign_in(MIRA)
    answers = [await mira.post("/memory/profile", text=f"Take {number}") for number in (1, 2, 3)]
    assert [answer.status for answer in answers] == [200, 200, 429]
    assert "2 forms a minute" in answers[-1].text
    assert "Take 2" in (await mira.get("/memory")).text

    tobin = await site.sign_in(TOBIN)
    assert (await tobin.post("/memory/profile", text="Hello")).status == 200

    monkeypatch.setattr(limits, "time", SimpleNamespace(time=lambda: 60))
    assert "Take 4" in (await mira.post("/memory/profile", text="Take 4")).text
