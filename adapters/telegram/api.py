"""The line to the Bot API: python-telegram-bot's `Bot`, its transport, and what its errors mean."""

import contextlib
import logging
import urllib.request
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from telegram import Bot, error
from telegram.request import BaseRequest, RequestData

from adapters.downloads import read_within
from adapters.errors import Misconfigured, PlatformError, Refused, TryAgain

API_URL = "https://api.telegram.org"
CONNECT_SECONDS = 10
REQUEST_SECONDS = 20  # generous, because a send that times out may be delivered twice
TRANSFER_SECONDS = 120

# The library logs the token and whole messages. Whatever goes wrong in it is also raised.
logging.getLogger("telegram").setLevel(logging.CRITICAL + 1)


class Transport(BaseRequest):
    """Requests over aiohttp, which takes far less CPU than httpx with many connections open,
    logs no URLs (they hold the token) and can give up on a download halfway."""

    def __init__(self, api_url: str) -> None:
        self._session: aiohttp.ClientSession | None = None
        # Read once: aiohttp's `trust_env` would start a thread job for every request.
        url = urlsplit(api_url)
        bypass = urllib.request.proxy_bypass(url.netloc)
        self._proxy = None if bypass else urllib.request.getproxies().get(url.scheme)

    @property
    def read_timeout(self) -> float:
        return REQUEST_SECONDS

    async def initialize(self) -> None:
        """Nothing to do: the first request opens the session."""

    async def shutdown(self) -> None:
        if self._session:
            await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: object = None,
        write_timeout: object = None,
        connect_timeout: object = None,
        pool_timeout: object = None,
    ) -> tuple[int, bytes]:
        limit = read_timeout if isinstance(read_timeout, int | float) else REQUEST_SECONDS
        fields = request_data.json_parameters if request_data else {}
        form = aiohttp.FormData(fields, quote_fields=False)
        if request_data and request_data.contains_files:
            limit = TRANSFER_SECONDS
            for field, (name, content, media_type) in request_data.multipart_data.items():
                form.add_field(field, content, filename=name, content_type=media_type)
        with _network_errors():
            async with self._request(method, url, limit, form) as response:
                return response.status, await response.read()

    async def fetch(self, url: str, limit: int) -> bytes:
        with _network_errors():
            async with self._request("GET", url, TRANSFER_SECONDS) as response:
                if response.status != 200:
                    passing = response.status >= 500 or response.status == 429
                    kind = TryAgain if passing else Refused
                    raise kind(f"Telegram did not hand over the file (HTTP {response.status}).")
                return await read_within(response.content.iter_any(), limit)

    def _request(
        self, method: str, url: str, limit: float, form: aiohttp.FormData | None = None
    ) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
        if self._session is None or self._session.closed:
            self._session = aiohttp.ClientSession(proxy=self._proxy)
        timeout = aiohttp.ClientTimeout(total=limit, sock_connect=CONNECT_SECONDS)
        return self._session.request(method, url, data=form, timeout=timeout)


class Api(Bot):
    def __init__(self, token: str, url: str, transport: Transport) -> None:
        super().__init__(token, f"{url}/bot", f"{url}/file/bot", transport, transport)

    async def poll(self, offset: int | None, wait: int) -> list[dict[str, Any]]:
        """Updates, still unparsed: `get_updates` fails for good on one that it cannot read."""
        wanted = ["message", "edited_message"]
        query = {"offset": offset, "timeout": wait, "allowed_updates": wanted}
        return list(await self._post("getUpdates", query, read_timeout=wait + REQUEST_SECONDS))

    async def moderates(self, chat: str, user: str) -> bool:
        query = {"chat_id": chat, "user_id": user}
        member = await self._post("getChatMember", query, read_timeout=3)  # polling waits for it
        return isinstance(member, dict) and member.get("status") in ("creator", "administrator")

    def explain(self, failure: error.TelegramError) -> PlatformError:
        """Raise the result `from None`: the original may quote a URL, and so the token."""
        said = failure.message.replace(self.token, "<token>")[:200]
        match failure:
            case error.RetryAfter():
                wait = seconds(failure.retry_after)
                return TryAgain(f"Telegram asked for a pause of {wait:g} s.", after=wait)
            case error.InvalidToken():
                return Misconfigured(
                    "Telegram rejected the bot token. Get it from @BotFather (/mybots, API Token) "
                    "and set TELEGRAM_BOT_TOKEN, or run `rapport setup`."
                )
            case error.Conflict() if "webhook" in said.lower():
                return Misconfigured(
                    "This Telegram bot has a webhook, so its messages go to another service. Use "
                    f"a new bot, or remove the webhook: open {API_URL}/bot<token>/deleteWebhook"
                )
            case error.Conflict():
                return TryAgain(
                    "Telegram reports a conflict: another process may be using this bot token. "
                    "Stop it, or give each its own bot."
                )
            case error.BadRequest() | error.Forbidden() | error.ChatMigrated():
                return Refused(f"Telegram refused the request: {said}")
        return TryAgain(f"Telegram cannot be reached: {said}")


def seconds(period: int | timedelta) -> float:
    """The library gives either, depending on an environment variable."""
    return period.total_seconds() if isinstance(period, timedelta) else period


@contextlib.contextmanager
def _network_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise error.TimedOut from None
    except aiohttp.ClientConnectorError as failure:  # names the host, but not the path
        raise error.NetworkError(str(failure)) from None
    except aiohttp.ClientError as failure:
        raise error.NetworkError(type(failure).__name__) from None
