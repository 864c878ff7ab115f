"""Calls Slack's Web API, and keeps to the pauses that it asks for."""

import asyncio
import copy
import logging
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from adapters.errors import Misconfigured
from adapters.messages import Chat
from adapters.pacing import Pacer, Rate
from adapters.slack import PLATFORM
from adapters.slack.errors import BAD_BOT_TOKEN, Throttled, translate_errors
from adapters.slack.payloads import Json, RawMessage
from adapters.slack.scopes import (
    NEEDED_SCOPES,
    OPTIONAL_SCOPES,
    USEFUL_SCOPES,
    missing_scopes_message,
)
from common.connector import Connector
from common.proxies import Proxies

POST_MESSAGE = "chat.postMessage"  # the one method that Slack limits by channel, not by workspace
PAGE_SIZE = 200  # the most that Slack recommends asking for
LARGEST_PAGE_SIZE = 999  # the most that it takes, for lists that must be read in few requests
REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_read=30)

# Below this level the libraries log what people wrote, and the socket's secret address.
library_log = logging.getLogger("slack_sdk")
library_log.setLevel(logging.CRITICAL)


@dataclass(frozen=True, slots=True)
class BotIdentity:
    """Who the bot is in its workspace."""

    user_id: str
    bot_id: str
    team_id: str
    team_name: str
    name: str
    workspace_url: str
    missing_scopes: tuple[str, ...]  # only those that it can do without
    missing_optional_scopes: tuple[str, ...] = ()

    @property
    def is_interactive(self) -> bool:
        """Whether a button would work. Slack does not say, but scopes show an old manifest."""
        return not self.missing_optional_scopes

    def wrote(self, message: RawMessage) -> bool:
        """Return whether the message is the bot's own."""
        return message.get("user") == self.user_id or message.get("bot_id") == self.bot_id


class Allowance:
    """Half of one of Slack's limits for a workspace, for work that can be skipped or put off."""

    _WHOLE_WORKSPACE = Chat(PLATFORM.name, id="", direct=False)

    def __init__(self, limit: Rate) -> None:
        self._pacer = Pacer(per_chat=lambda chat: [limit], overall=None)

    def take(self) -> bool:
        """Use up one request, or return False if there is none to spare just now."""
        return self._pacer.try_now(self._WHOLE_WORKSPACE)


def create_session() -> aiohttp.ClientSession:
    """Return a session for Slack's API, files and socket."""
    proxies = Proxies.from_environment()
    # Slack's own library takes HTTP_PROXY for HTTPS too, and installations rely on that.
    proxies = replace(proxies, https=proxies.https or proxies.http)
    return aiohttp.ClientSession(connector=Connector(proxies), timeout=REQUEST_TIMEOUT)


class WebApi:
    """Slack's Web API for one bot token. Its methods raise only `adapters.errors`."""

    def __init__(self, token: str, url: str | None) -> None:
        self.origin = (url or "https://slack.com").rstrip("/").removesuffix("/api")
        self.session = create_session()
        self.client = self.create_client(token)
        self._paused_until: dict[str, float] = {}  # by method
        self._pacer: Pacer | None = None

    def paced(self, rates: Mapping[str, Rate]) -> "WebApi":
        """Return this API for bulk work: its calls wait so as to keep each method to its rate.

        It shares this one's session and pauses.
        """
        paced = copy.copy(self)
        paced._pacer = Pacer(per_chat=lambda method: [rates[method.id]], overall=None)
        return paced

    def create_client(self, token: str | None) -> AsyncWebClient:
        """Return one of the library's clients, which shares this API's session."""
        return AsyncWebClient(
            token=token,
            base_url=f"{self.origin}/api/",
            session=self.session,
            logger=library_log,
            retry_handlers=[],  # a retry after a lost connection could post a message twice
        )

    async def close(self) -> None:
        await self.session.close()

    async def identify(self) -> BotIdentity:
        """Return who the token belongs to. Raises Misconfigured if the bot cannot work with it."""
        with translate_errors():
            answer = await self.client.auth_test()
        if not answer.get("bot_id"):  # it is a person's token
            raise Misconfigured(BAD_BOT_TOKEN)
        granted = answer.headers.get("x-oauth-scopes", "").replace(",", " ").split()
        missing = []
        if granted:  # with no such header, nothing is known to be missing
            missing = [scope for scope in NEEDED_SCOPES + USEFUL_SCOPES if scope not in granted]
        if any(scope in NEEDED_SCOPES for scope in missing):
            raise Misconfigured(missing_scopes_message(missing))
        return BotIdentity(
            user_id=answer["user_id"],
            bot_id=answer["bot_id"],
            team_id=answer["team_id"],
            team_name=answer["team"],
            name=answer["user"],
            workspace_url=answer["url"].rstrip("/"),
            missing_scopes=tuple(missing),
            missing_optional_scopes=tuple(
                scope for scope in OPTIONAL_SCOPES if granted and scope not in granted
            ),
        )

    async def fetch_socket_url(self, app_token: str) -> str:
        """Return the secret address of a new Socket Mode connection."""
        with translate_errors(uses_app_token=True):
            answer = await self.client.apps_connections_open(app_token=app_token)
        return str(answer["url"])

    def pause_left(self, method: str) -> float:
        """Return the seconds until Slack takes this method again."""
        return max(0.0, self._paused_until.get(method, 0.0) - time.monotonic())

    async def call(self, method: str, **arguments: Any) -> Json:
        """Call a method once. During a pause this raises Throttled, and makes no request."""
        if self._pacer:
            await self._pacer.wait(Chat(PLATFORM.name, id=method, direct=False))
        if seconds := self.pause_left(method):
            raise Throttled(seconds)
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            with translate_errors():
                if method.startswith(("chat.", "views.")):  # the others do not all take JSON
                    answer = await self.client.api_call(method, json=given)
                else:
                    answer = await self.client.api_call(method, params=given)
        except Throttled as error:
            if method != POST_MESSAGE:
                self._paused_until[method] = time.monotonic() + error.seconds
            raise
        assert isinstance(answer.data, dict)
        return answer.data

    async def call_patiently(self, method: str, **arguments: Any) -> Json:
        """Call a method, and wait out any rate limit for as long as Slack asks."""
        while True:
            try:
                return await self.call(method, **arguments)
            except Throttled as error:
                await asyncio.sleep(error.seconds)

    async def paginate(
        self, method: str, *, field: str, max_pages: int, **arguments: Any
    ) -> AsyncIterator[list[Any]]:
        """Yield the list in `field` of each page that a method returns."""
        cursor = None
        for _ in range(max_pages):
            answer = await self.call_patiently(method, limit=PAGE_SIZE, cursor=cursor, **arguments)
            yield answer[field]
            cursor = next_cursor(answer)
            if not cursor:
                return

    async def read_all(
        self, method: str, *, field: str, patiently: bool = False, **arguments: Any
    ) -> AsyncIterator[list[Any]]:
        """Yield every page of a list that would mislead if it were cut short."""
        call = self.call_patiently if patiently else self.call
        cursor = None
        while True:
            answer = await call(method, limit=LARGEST_PAGE_SIZE, cursor=cursor, **arguments)
            yield answer[field]
            cursor = next_cursor(answer)
            if not cursor:
                return


def next_cursor(answer: Json) -> str:
    """Return where a list goes on, or nothing at its end."""
    return str(answer.get("response_metadata", {}).get("next_cursor") or "")
