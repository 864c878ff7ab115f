"""Fetches from one host and no other, within limits on size and time."""

import asyncio
import time
from http import HTTPStatus
from typing import NamedTuple

import httpx
from yarl import URL

from agent_core.knowledge import formats
from agent_core.knowledge.errors import PageUnavailable, UnreadablePage
from common.i18n import tr
from common.proxies import proxy_url_for, with_socks_error

MAX_PAGE_SECONDS = 60
MAX_TOTAL_SECONDS = 3600
MAX_TOTAL_BYTES = 2_000_000_000

_MAX_REQUESTS = 8  # for one page, counting redirects and the tries after a "slow down"
_USUAL_WAIT_SECONDS = 5
_USER_AGENT = "Rapport (reads documentation for a chat bot)"
# Each header that a stamp may come from, best first, with the header that asks if it still holds.
_VALIDATORS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


class Response(NamedTuple):
    """A page. It has no body if it has not changed."""

    url: URL  # after any redirects
    media_type: str
    stamp: str
    body: bytes | None


class Host:
    """One visit to the host of an address."""

    def __init__(self, address: URL) -> None:
        self._address = address
        self._client = httpx.AsyncClient(
            headers={"user-agent": _USER_AGENT},
            timeout=None,
            transport=_transport_to(address.with_scheme("https")),
            mounts={"http://": _transport_to(address.with_scheme("http"))},
        )
        self._deadline = time.monotonic() + MAX_TOTAL_SECONDS
        self._bytes_left = MAX_TOTAL_BYTES

    def has(self, url: URL) -> bool:
        """Say whether an address is on this host and port, by HTTP or HTTPS."""
        ours = self._address
        both_usual = url.is_default_port() and ours.is_default_port()
        return (
            url.scheme in ("http", "https")
            and url.host == ours.host
            and (both_usual or url.port == ours.port)
            and url.user is None
        )

    async def get(self, url: URL, known_stamp: str = "") -> Response:
        """Fetch a page of this host's, unless it still has the known stamp.

        Raises:
            UnreadablePage: It is gone, forbidden, too big or on another host.
            PageUnavailable: It may be had later.
        """
        if time.monotonic() > self._deadline or self._bytes_left < 0:
            raise PageUnavailable(
                tr(
                    "A site may take {minutes} minutes and {size:g} GB in all. Add a smaller part.",
                    minutes=MAX_TOTAL_SECONDS // 60,
                    size=MAX_TOTAL_BYTES / 1e9,
                )
            )
        try:
            async with asyncio.timeout(MAX_PAGE_SECONDS):
                return await self._follow(url, _conditions(known_stamp))
        except with_socks_error(TimeoutError, httpx.HTTPError) as error:
            raise _unavailable(str(error) or type(error).__name__) from None
        except (httpx.InvalidURL, ValueError):
            raise UnreadablePage(tr("It leads to no valid address. Mend the link.")) from None

    async def close(self) -> None:
        await self._client.aclose()

    async def _follow(self, url: URL, conditions: dict[str, str]) -> Response:
        for _ in range(_MAX_REQUESTS):
            async with self._client.stream("GET", str(url), headers=conditions) as response:
                if response.has_redirect_location:
                    url = self._redirected(url, response.headers["location"])
                elif response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
                    asked = response.headers.get("retry-after", "")
                    await asyncio.sleep(int(asked) if asked.isdecimal() else _USUAL_WAIT_SECONDS)
                else:
                    return await self._read(url, response)
        raise _unavailable(tr("it keeps redirecting, or asking to slow down"))

    def _redirected(self, url: URL, location: str) -> URL:
        target = url.join(URL(location))
        if not self.has(target):
            raise UnreadablePage(
                tr("It redirects to another host. Add {address} instead.", address=target)
            )
        return target

    async def _read(self, url: URL, response: httpx.Response) -> Response:
        status = f"HTTP {response.status_code}"
        if response.status_code == HTTPStatus.NOT_MODIFIED:
            return Response(url, media_type="", stamp="", body=None)
        if response.is_server_error or response.status_code == HTTPStatus.REQUEST_TIMEOUT:
            raise _unavailable(status)
        if not response.is_success:
            raise UnreadablePage(
                tr("The site answers {status}. Check that the page is public.", status=status)
            )
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            self._bytes_left -= len(chunk)
            formats.check_size(len(body))
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        return Response(url, media_type, _stamp_of(response), bytes(body))


def _transport_to(address: URL) -> httpx.AsyncHTTPTransport:
    return httpx.AsyncHTTPTransport(proxy=proxy_url_for(address))


def _stamp_of(response: httpx.Response) -> str:
    for validator, condition in _VALIDATORS.items():
        value = response.headers.get(validator, "")
        if value and value.isascii():
            return f"{condition}: {value}"
    return ""


def _conditions(stamp: str) -> dict[str, str]:
    header, _, value = stamp.partition(": ")
    return {header: value} if stamp else {}


def _unavailable(cause: str) -> PageUnavailable:
    return PageUnavailable(
        tr("The site gave no answer ({cause}). Check the address, or try later.", cause=cause)
    )
