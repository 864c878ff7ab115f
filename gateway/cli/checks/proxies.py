"""Checks the proxies that the environment sets, so that no service is blamed for one's fault."""

import asyncio
from http import HTTPStatus

import aiohttp
from yarl import URL

from adapters import registry
from common.connector import Connector, ProxyFailed
from common.i18n import join, tr
from common.proxies import Proxies, Proxy
from gateway.access.places import settings_of
from gateway.cli.checks.finding import Finding
from gateway.config.reading import model_url
from gateway.config.schema import Config
from gateway.config.secrets import Secrets

_CHECK = "proxy"
_SECONDS = 5
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


async def check(config: Config, secrets: Secrets) -> list[Finding]:
    """Return a finding for each proxy. With none set, there is nothing to say."""
    proxies = Proxies.from_environment()
    addresses = _configured_addresses(config, secrets)
    findings = []
    for proxy in dict.fromkeys(filter(None, (proxies.https, proxies.http))):
        behind_it = [address for address in addresses if proxies.choose(address) == proxy]
        findings.append(await _examine(proxy, behind_it))
    return findings


def _configured_addresses(config: Config, secrets: Secrets) -> list[URL]:
    """The services' default addresses are tried by their own checks, which name a proxy too."""
    platforms = [one.name for one in registry.bot_platforms() if secrets.has_token_for(one.name)]
    addresses = [model_url(config, secrets), config.honcho.url]
    addresses += [settings_of(platform, config).api_url for platform in platforms]
    return [URL(address).origin() for address in addresses if address and URL(address).absolute]


async def _examine(proxy: Proxy, addresses: list[URL]) -> Finding:
    if not await _answers(proxy):
        message = tr(
            "Nothing answers at {proxy}. Start that proxy, or correct HTTPS_PROXY, HTTP_PROXY "
            "or ALL_PROXY.",
            proxy=str(proxy),
        )
        return Finding(_CHECK, "down", message)
    for address in addresses:
        if await _is_refused(address):
            return Finding(_CHECK, "wrong", _explain_refusal(proxy, address))
    return Finding(_CHECK, "ok", tr("The proxy at {proxy} answers.", proxy=str(proxy)))


async def _answers(proxy: Proxy) -> bool:
    try:
        async with asyncio.timeout(_SECONDS):
            _, writer = await asyncio.open_connection(proxy.url.host, proxy.url.port)
    except OSError:
        return False
    writer.close()
    return True


async def _is_refused(address: URL) -> bool:
    timeout = aiohttp.ClientTimeout(total=_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(connector=Connector(), timeout=timeout) as session,
            session.head(address) as response,
        ):
            return response.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED
    except (aiohttp.ClientError, OSError) as error:  # any other is for the service's own check
        return isinstance(error, ProxyFailed)


def _explain_refusal(proxy: Proxy, address: URL) -> str:
    refusal = tr(
        "The proxy at {proxy} gives no connection to {address}. Check its password and its rules.",
        proxy=str(proxy),
        address=str(address),
    )
    if address.host not in _THIS_MACHINE:
        return refusal
    advice = tr("To reach this machine directly, add {host} to NO_PROXY.", host=address.host)
    return join(" ", [refusal, advice])
