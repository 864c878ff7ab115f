"""A link works once, for minutes, and gives no more than its holder's role of the moment."""

import asyncio
import socket
from urllib.parse import urlsplit

import pytest

from gateway.queues.passes import LINK_MINUTES
from tests import world as worlds
from tests.fakes.loopback import until
from tests.forwarding import free_port
from tests.gateway.moderation.people import MOD
from tests.world import ADMIN


async def test_a_link_goes_to_the_direct_chat_and_a_preview_does_not_use_it_up(site):
    link = await site.link(MOD, "general")
    assert not any("sign-in" in text for text in site.server.chat.texts(group="general"))

    preview = await site.client()
    for method in ("HEAD", "GET"):
        assert (await preview.request(method, link)).status == 200
    assert (await preview.get("/tasks")).status == 401

    moderator = await site.client()
    assert "Moderator" in (await moderator.post(link)).text
    assert (await preview.get(link)).status == 410
    assert (await preview.post(link)).status == 410


async def test_of_many_who_press_at_once_only_one_is_signed_in(site):
    link = await site.link(ADMIN)
    clients = [await site.client() for _ in range(8)]
    answers = await asyncio.gather(*(client.post(link) for client in clients))
    assert sorted(answer.status for answer in answers) == [200] + [410] * 7


async def test_a_link_expires_and_no_token_is_stored_or_logged(site, caplog):
    link = await site.link(None)
    token = link.rpartition("/")[2]
    redis = site.world.bot.state.redis
    (key,) = await redis.keys("*dashboard:link:*")
    assert 0 < await redis.ttl(key) <= LINK_MINUTES * 60

    client = await site.client()
    await client.post(link)
    (cookie,) = client.http.cookie_jar
    assert cookie["httponly"] and cookie["samesite"] == "Lax"
    for secret in (token, cookie.value):
        assert site.world.files_with(secret) == [] and secret not in caplog.text


async def test_the_role_is_checked_on_every_request(site):
    server = site.server
    moderator = await site.sign_in(MOD, "general")
    account = server.chat.account(MOD)

    async def status():
        return (await moderator.get("/tasks")).status

    server.chat.left.add(MOD)
    await server.chat.readers_changed(MOD)
    assert "still in the group" in (await moderator.get("/tasks")).text
    server.chat.left.clear()
    await server.chat.readers_changed(MOD)
    assert await status() == 200

    await server.say(ADMIN, f"/revoke moderator {account}", "general")
    assert await status() == 403


async def test_no_answer_from_the_platform_means_no_moderating(site):
    moderator = await site.sign_in(MOD, "general")
    site.server.chat.is_down = True
    await site.server.chat.readers_changed(MOD)
    assert (await moderator.get("/tasks")).status == 403


async def test_signing_out_voids_the_cookie_and_the_command_voids_them_all(site):
    first, second = [await site.sign_in(ADMIN) for _ in range(2)]
    unused = await site.link(ADMIN)
    copied = {cookie.key: cookie.value for cookie in first.http.cookie_jar}
    assert (await first.post("/sign-out")).status == 401
    assert (await first.get("/tasks", cookies=copied)).status == 401
    assert (await second.get("/tasks")).status == 200

    await site.server.say(ADMIN, "/dashboard off")
    assert (await second.get("/tasks")).status == 401
    assert (await second.post(unused)).status == 410


async def test_a_browser_stays_signed_in_over_a_restart(site):
    admin = await site.sign_in(ADMIN)
    await site.server.reconfigure()
    assert (await admin.get("/tasks")).status == 200


async def test_behind_a_proxy_links_have_its_address_and_the_cookie_needs_https(site):
    site.world.configure(dashboard={"url": "https://Rapport.example.org/"})
    link = await site.link(ADMIN)
    assert link.startswith("https://rapport.example.org/sign-in/")

    headers = {"Host": "rapport.example.org", "Origin": "https://rapport.example.org"}
    client = await site.client()
    answer = await client.request(
        "POST", urlsplit(link).path, headers=headers, allow_redirects=False
    )
    cookie = answer.headers["Set-Cookie"]
    assert cookie.startswith("__Host-") and "Secure" in cookie


@pytest.mark.parametrize("url", ["rapport.example.org", "https://example.org/rapport", "https://"])
async def test_an_address_that_cannot_work_is_refused(site, url):
    site.world.configure(dashboard={"url": url})
    site.world.bot.live.refresh()
    assert "dashboard.url" in site.world.bot.live.problem


async def test_a_worker_takes_the_port_over_when_it_is_free(home, monkeypatch, caplog):
    monkeypatch.setattr("gateway.dashboard.server._RETRY_SECONDS", 0.05)
    port = free_port()
    async with worlds.running(home, "telegram") as world:
        with socket.create_server(("127.0.0.1", port)):
            await world.start(dashboard={"port": port})
            await until(lambda: "serves no dashboard" in caplog.text)

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        await until(is_listening)


async def test_the_operator_gets_a_link_only_while_the_bot_runs(site):
    async def run_command():
        process = await site.world.spawn("dashboard", stdout=asyncio.subprocess.PIPE)
        output, _ = await process.communicate()
        return process.returncode, output.decode().strip()

    code, link = await run_command()
    assert code == 0 and "Operator" in (await (await site.client()).post(link)).text
    await site.world.stop()
    code, link = await run_command()
    assert code != 0 and link == "" and "not running" in site.world.log
