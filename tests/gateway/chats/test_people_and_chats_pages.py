"""The dashboard's People and Chats pages, on each platform's own library."""

import contextlib
import re

import aiohttp
import pytest

from tests.fakes.loopback import until
from tests.forwarding import free_port
from tests.gateway.chats.driving import asked
from tests.gateway.chats.test_community import MIRA, TOBIN, privately
from tests.gateway.dashboard.forms import agree, press, rows, words
from tests.gateway.dashboard.site import Client
from tests.world import ADMIN


@pytest.fixture
async def sign_in(world, platform):
    port = free_port()
    await world.start(dashboard={"port": port}, platforms={platform: {"moderators": True}})

    async def sign_in(user, **where):
        reply = await privately(world, user, "/dashboard", **where)
        cookies = aiohttp.CookieJar(unsafe=True)
        http = aiohttp.ClientSession(f"http://127.0.0.1:{port}", cookie_jar=cookies)
        client = Client(await stack.enter_async_context(http))
        await client.post(re.search(r"/sign-in/[\w-]+", reply)[0])
        return client

    async with contextlib.AsyncExitStack() as stack:
        yield sign_in


async def test_an_admin_joins_a_group_and_its_own_moderator_looks_after_it(world, sign_in):
    await asked(world, TOBIN, "hello", group=1)
    await asked(world, ADMIN, "hello", group=1)
    admin = await sign_in(ADMIN)
    page = (await admin.get("/chats")).page
    joined = await agree(admin, await press(admin, page, "See what would be shared", name="garden"))
    assert "now in the community garden" in joined.text
    await until(lambda: "open to the community" in str(world.chat.texts(group=1)))

    moderator = await sign_in(MIRA, group=1, moderator=True)
    page = (await moderator.get("/chats")).page
    place = page.select_one(f"[name=chat][value$='{world.chat.group_id(1)}']")["value"]
    assert (await moderator.post("/chats/listen", chat=place, mode="listen")).status == 200
    await until(lambda: "I listen along" in str(world.chat.texts(group=1)))

    people = rows(await moderator.get("/people")).values()
    [tobin] = [row for row in people if world.chat.account(TOBIN) in words(row)]
    await agree(moderator, await press(moderator, tobin, "Block"))
    [blocked] = rows(await admin.get("/people?show=blocked")).values()
    assert f"blocked in garden by user{MIRA}" in words(blocked).lower()
