"""The whole bot, with every service at a name that only the proxy knows."""

import pytest
from yarl import URL

from agent_core.knowledge.host import Host
from tests.fakes import proxies, site
from tests.fakes.loopback import until
from tests.fakes.proxies import hidden
from tests.gateway.chats.driving import on


# Slack's library and the model's read HTTP_PROXY themselves, and know no SOCKS.
@pytest.fixture(
    params=[("http", "http_proxy"), ("socks5", "ALL_PROXY"), ("socks5", "HTTP_PROXY")], ids="-".join
)
async def proxy(request, monkeypatch):
    scheme, variable = request.param
    async with proxies.running(scheme) as proxy:
        monkeypatch.setenv(variable, proxy.url())
        monkeypatch.setenv("NO_PROXY", "fd00::/8,.elsewhere.invalid")
        yield proxy


async def test_the_platform_its_files_the_model_and_honcho_are_reached(proxy, world, platform):
    honcho = await world.add_honcho()
    world.chat.api_url = hidden(world.chat.api_url)  # also in the addresses that it gives out
    world.env["ANTHROPIC_BASE_URL"] = hidden(world.model.url)
    await world.start(
        platforms={platform: {"api_url": world.chat.api_url}}, honcho={"url": hidden(honcho.url)}
    )
    notes = ("notes.txt", "text/plain", b"quince")
    assert await world.ask(101, "MSG1X", files=[notes]) == "Noted. MSG1X"
    assert "quince" in world.model.turns[-1].text
    await until(lambda: proxy.connections_to(honcho.url))


async def test_no_proxy_is_obeyed(proxy, world, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", proxy.url())
    monkeypatch.setenv("no_proxy", "127.0.0.0/8")
    await world.start()
    assert await world.ask(101, "MSG1X") == "Noted. MSG1X"
    assert proxy.reached == []


@on("telegram")
async def test_a_site_is_fetched(proxy, platform):
    async with site.running() as docs:
        docs.pages["/a.txt"] = "quince"
        page = URL(hidden(docs.url)) / "a.txt"
        host = Host(page)
        response = await host.get(page)
        await host.close()
    assert response.body == b"quince"
