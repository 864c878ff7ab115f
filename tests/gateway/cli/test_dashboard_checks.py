"""What `rapport doctor` and `rapport status` say of the dashboard."""

import json

import pytest
from aiohttp import web

from gateway.cli import status
from gateway.cli.checks import dashboard
from gateway.config.editing import set_keys
from gateway.config.home import Home
from gateway.config.schema import DashboardSettings
from tests import world as worlds
from tests.fakes.loopback import serving, until
from tests.forwarding import free_port


async def findings(home, **settings):
    found = await dashboard.check(home, DashboardSettings(**settings))
    return "\n".join(f"{finding.status}: {finding.message}" for finding in found)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "ok: It is at http://127.0.0.1:8643"),
        ({"host": "::1"}, "ok: It is at http://[::1]:8643"),
        ({"port": None}, "ok: It is off"),
        ({"host": "0.0.0.0"}, "note: It listens on port 8643 of every network"),
        ({"host": "192.0.2.1"}, "note: Sign-in links and pages go to http://192.0.2.1:8643"),
    ],
)
async def test_doctor_says_where_it_listens(bot, settings, expected):
    assert (await findings(bot, **settings)).splitlines()[-1].startswith(expected)


async def test_doctor_tries_the_address_that_people_are_given(bot):
    port = free_port()
    settings = {"port": port, "url": f"http://127.0.0.1:{port}"}
    assert "note: Cannot reach" in await findings(bot, **settings)

    async def answers():
        return (await findings(bot, **settings)).startswith("ok: It answers")

    async with worlds.running(bot.path, "telegram") as world:
        await world.start(dashboard=settings)
        await until(answers)


@pytest.mark.parametrize(
    ("code", "expected"),
    [(200, "note: "), (401, "note: "), (502, "note: "), (421, "wrong: The proxy")],
)
async def test_doctor_tells_a_proxys_own_answer_from_the_dashboards(bot, code, expected):
    async def answer(request):
        return web.Response(status=code)

    proxy = web.Application()
    proxy.router.add_get("/", answer)
    async with serving(proxy) as url:
        assert (await findings(bot, url=url)).startswith(expected)


async def test_doctor_notes_a_port_that_another_profile_has(bot):
    work = Home(bot.path / "profiles/work", "work")
    set_keys(work, {"limits.monthly_budget": 10})
    assert "note" not in await findings(work)  # there is no default bot
    assert "note: The profile work also has port 8643" in await findings(bot)
    assert "note" not in await findings(bot, port=8644)


@pytest.mark.parametrize(
    ("settings", "address"),
    [
        ({"dashboard.port": 9000}, "http://127.0.0.1:9000"),
        ({"dashboard.url": "https://rapport.example.org"}, "https://rapport.example.org"),
        ({"dashboard.port": "none"}, None),
    ],
)
async def test_status_gives_the_address(bot, capsys, settings, address):
    set_keys(bot, settings)
    await status.run(bot, as_json=True)
    assert json.loads(capsys.readouterr().out)["dashboard"] == address
    await status.run(bot, as_json=False)
    assert f"Dashboard: {address or 'off'}" in capsys.readouterr().out
