import os
from unittest import mock

import httpx
import pytest
from yarl import URL

from common.proxies import Proxies
from gateway.cli import doctor
from gateway.config.editing import set_keys
from gateway.config.proxies import export_proxies
from gateway.config.secrets import save_secrets
from tests.fakes import honcho, proxies
from tests.fakes.model import KEY


@pytest.fixture
async def everything_on(bot, claude, platforms):
    async with honcho.running() as fake:
        set_keys(bot, {"honcho.url": fake.url, "limits.monthly_budget": 150})
        save_secrets(bot, {"ANTHROPIC_API_KEY": KEY})
        for platform in platforms.values():
            save_secrets(bot, platform.env)
        with mock.patch.dict(os.environ):  # .env's proxies are exported
            yield bot


async def failures(bot, **variables):
    save_secrets(bot, variables)
    return {found.check: found.message for found in await doctor.examine(bot) if found.failed}


@pytest.mark.parametrize("scheme", ["http", "socks"])
async def test_a_proxy_in_the_env_file_is_used(everything_on, platforms, claude, scheme):
    async with proxies.running(scheme) as proxy:
        assert await failures(everything_on, ALL_PROXY=proxy.url()) == {}
    for url in (claude.url, *(fake.api_url for fake in platforms.values())):
        assert proxy.connections_to(url)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_wrong_password_is_laid_on_the_proxy_and_not_shown(everything_on, scheme, caplog):
    async with proxies.running(scheme) as proxy:
        found = await failures(everything_on, ALL_PROXY=proxy.url("mistyped"))
    assert "Check its password" in found["proxy"] and "NO_PROXY" in found["proxy"]
    assert "mistyped" not in str(found) + caplog.text


async def test_a_refused_tunnel_is_named_by_each_service(everything_on, platforms, monkeypatch):
    address = f"https://{proxies.HOST}"
    monkeypatch.setenv("ANTHROPIC_BASE_URL", address)
    set_keys(everything_on, {f"platforms.{name}.api_url": address for name in platforms})
    async with proxies.running("http") as proxy:
        found = await failures(everything_on, HTTPS_PROXY=proxy.url("mistyped"))
    for check in ("model", *platforms):
        assert f"the proxy at http://127.0.0.1:{proxy.port} refused" in found[check]
    assert "mistyped" not in str(found)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_is_down_is_named(everything_on, platforms, scheme):
    async with proxies.running(scheme) as proxy:
        pass
    found = await failures(everything_on, ALL_PROXY=proxy.url())
    for check in ("proxy", "model", *platforms):
        assert f"127.0.0.1:{proxy.port}" in found[check]
    assert "ses" not in found["proxy"] and "rapport:" not in str(found)


async def test_an_unusable_address_is_a_fault_of_the_config(everything_on):
    found = await failures(everything_on, HTTPS_PROXY="ftp://me:secret@127.0.0.1")
    assert "HTTPS_PROXY" in found["config"] and "secret" not in found["config"]


def test_an_address_in_brackets_is_exported_as_httpx_reads_it(bot):
    variables = {"https_proxy": "http://127.0.0.1:9", "no_proxy": "localhost,[::1]"}
    with mock.patch.dict(os.environ, variables):
        export_proxies(bot)
        httpx.Client().close()
        assert Proxies.from_environment().choose(URL("https://[::1]/")) is None
