"""Checks that a sign-in link leads to this bot's dashboard, and safely."""

import ipaddress
from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import urlsplit

import aiohttp

from common.connector import Connector, name_failure
from common.i18n import tr
from gateway.cli.checks.finding import Finding, Status
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.schema import DashboardSettings

_TIMEOUT_SECONDS = 5


async def check(home: Home, settings: DashboardSettings) -> list[Finding]:
    """Say where the dashboard is, and note what may keep people from signing in."""
    if settings.port is None:
        return [_finding("ok", tr("It is off. `dashboard.port` in config.yaml turns it on."))]
    findings = [await _try_url(settings.url) if settings.url else _describe_local(settings)]
    if settings.address.startswith("http://") and not _is_loopback(settings.address):
        message = tr(
            "Sign-in links and pages go to {address} unencrypted. Put a proxy with TLS in front, "
            "such as deploy/nginx.conf, and set `dashboard.url` to its https:// address.",
            address=settings.address,
        )
        findings.append(_finding("note", message))
    return [*findings, *_find_shared_port(home, settings)]


def _describe_local(settings: DashboardSettings) -> Finding:
    if settings.listens_everywhere:
        message = tr(
            "It listens on port {port} of every network, unencrypted. That is right in a container "
            "that publishes the port to 127.0.0.1 alone. Elsewhere, set `dashboard.host` to "
            "127.0.0.1.",
            port=settings.port,
        )
        return _finding("note", message)
    message = tr(
        "It is at {address}, and `rapport dashboard` signs you in. For people on other "
        "computers, set up a proxy and `dashboard.url`.",
        address=settings.address,
    )
    return _finding("ok", message)


async def _try_url(url: str) -> Finding:
    """A failure is only a note: the bot may be stopped, or its host unable to reach the proxy."""
    timeout = aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(connector=Connector(), timeout=timeout) as session,
            session.get(url, allow_redirects=False) as response,
        ):
            return _judge(url, response)
    except (aiohttp.ClientError, TimeoutError) as error:
        message = tr(
            "Cannot reach {url} from here ({cause}). Check the proxy and its certificate.",
            url=url,
            cause=name_failure(error),
        )
        return _finding("note", message)


def _judge(url: str, response: aiohttp.ClientResponse) -> Finding:
    # A proxy's own password prompt is a 401 too, but has none of the dashboard's headers.
    is_dashboard = "Content-Security-Policy" in response.headers
    if is_dashboard and response.status == HTTPStatus.UNAUTHORIZED:
        return _finding("ok", tr("It answers at {url}, and asks visitors to sign in.", url=url))
    if response.status == HTTPStatus.MISDIRECTED_REQUEST:
        message = tr(
            "The proxy at {url} does not pass on the Host header. With nginx, add "
            "`proxy_set_header Host $host;`.",
            url=url,
        )
        return _finding("wrong", message)
    message = tr(
        "{url} answers with status {status}, and not with the dashboard. If the bot is running, "
        "check that the proxy leads to `dashboard.port`.",
        url=url,
        status=response.status,
    )
    return _finding("note", message)


def _find_shared_port(home: Home, settings: DashboardSettings) -> Iterator[Finding]:
    for other in home.others():
        if not (other.config_file.exists() or other.env_file.exists()):
            continue  # the default profile's folder may hold nothing but the others
        try:
            theirs = load_config(other).dashboard
        except ConfigError:
            continue  # that profile cannot start, and its own doctor says why
        if (theirs.host, theirs.port) == (settings.host, settings.port):
            message = tr(
                "The profile {profile} also has port {port}. If both run, the links of one lead to "
                "the other and do not work. Give each its own `dashboard.port`.",
                profile=other.profile_name,
                port=settings.port,
            )
            yield _finding("note", message)


def _is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _finding(status: Status, message: str) -> Finding:
    return Finding("dashboard", status, message)
