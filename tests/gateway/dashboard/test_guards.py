"""Forged requests are refused, and no answer lets a browser run or load anything."""

import asyncio
import threading

import pytest

from agent_core.archive.database import Database
from gateway.dashboard.page import MAX_FORM_BYTES
from gateway.services.tasks import TaskService
from tests.fakes.loopback import until
from tests.gateway.communities.server import MIRA
from tests.gateway.moderation.people import MOD
from tests.world import ADMIN

CANCEL = "/tasks/cancel"


async def test_a_host_that_is_not_ours_gets_nothing(site):
    admin = await site.sign_in(ADMIN)
    for host in ("elsewhere.example", "127.0.0.1.elsewhere.example", "[", "localhost:port"):
        answer = await admin.get("/tasks", headers={"Host": host})
        assert answer.status == 421 and "dashboard.url" in answer.text
    assert (await admin.get("/tasks", headers={"Host": "localhost:9000"})).status == 200


async def test_a_form_needs_its_own_key_and_our_origin(site):
    admin = await site.sign_in(ADMIN)
    other = await site.sign_in(MOD, "general")
    assert (await admin.post(CANCEL)).status == 200
    for key in ("", "é", other.key):
        assert (await admin.request("POST", CANCEL, data={"key": key})).status == 403
    for headers in (
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        for path in (CANCEL, "/sign-out", await site.link(ADMIN)):
            answer = await admin.request("POST", path, data={"key": admin.key}, headers=headers)
            assert answer.status == 403


async def test_every_answer_has_the_content_policy(site):
    admin = await site.sign_in(ADMIN)
    for path in ("/tasks", "/nothing", "/static/style.css", "/sign-in/wrong", CANCEL):
        policy = (await admin.get(path)).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
    assert (await admin.get("/tasks")).headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        (b"id=" + b"x" * MAX_FORM_BYTES, "application/x-www-form-urlencoded", 413),
        (b"id=\xff", "application/x-www-form-urlencoded", 400),
        (b"id=1", "application/x-www-form-urlencoded; charset=nothing", 400),
        (b"not a form", "multipart/form-data; boundary=x", 400),
    ],
    ids=["large", "bytes", "charset", "parts"],
)
async def test_a_form_that_cannot_be_read_is_refused(site, body, content_type, status):
    admin = await site.sign_in(ADMIN)
    answer = await admin.request("POST", CANCEL, data=body, headers={"Content-Type": content_type})
    assert answer.status == status


async def test_slow_pages_hold_up_no_reply(site, monkeypatch):
    reading = threading.Event()
    may_end = threading.Event()
    list_all = TaskService.list_all

    def read_slowly(tx):
        reading.set()
        may_end.wait()

    async def list_slowly(self, actor, chat):
        await asyncio.gather(*(self.archive.read(read_slowly) for _ in range(Database.THREADS)))
        return await list_all(self, actor, chat)

    admin = await site.sign_in(ADMIN)
    monkeypatch.setattr(TaskService, "list_all", list_slowly)
    page = asyncio.create_task(admin.get("/tasks"))
    try:
        await until(reading.is_set)
        assert await site.server.say(MIRA, "hello", "general")
        assert not page.done()
    finally:
        may_end.set()
    assert (await page).status == 200
