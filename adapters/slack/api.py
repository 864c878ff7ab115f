"""Slack's Web API: its scopes and waits, and its failures as `adapters.errors`."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.errors import Misconfigured, PlatformError, Refused, TryAgain
from adapters.messages import Chat
from adapters.pacing import Pacer, Rate

Json = dict[str, Any]

PLATFORM = "slack"
POST = "chat.postMessage"  # the one method that Slack limits by channel, not by workspace
PAGE = 200  # the most that Slack recommends asking for

NEEDED_SCOPES = (
    *("chat:write", "im:write", "users:read"),
    *(f"{kind}:history" for kind in ("channels", "groups", "im", "mpim")),
    *(f"{kind}:read" for kind in ("channels", "groups", "im", "mpim")),
)
USEFUL_SCOPES = ("app_mentions:read", "commands", "files:read", "files:write")

BAD_BOT_TOKEN = (
    "Slack rejects SLACK_BOT_TOKEN. Copy the Bot User OAuth Token (xoxb-) from the app's "
    "OAuth & Permissions page, after installing the app to the workspace"
)
BAD_APP_TOKEN = (
    "Slack rejects SLACK_APP_TOKEN. Under Basic Information > App-Level Tokens, make one (xapp-) "
    "with the scope connections:write"
)
_BAD_TOKEN = {"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}
_BAD_TOKEN |= {"not_allowed_token_type"}
_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_PASSING |= {"update_failed", "external_channel_migrating", "team_added_to_org"}
_PASSING |= {"org_login_required", "message_limit_exceeded"}
_FIXES = {
    "not_in_channel": "Invite the bot to the channel",
    "channel_not_found": "The channel is gone, or the bot was removed from it",
    "is_archived": "The channel is archived",
    "messages_tab_disabled": "Turn on the Messages Tab under App Home in the app's settings",
    "restricted_action": "The workspace's settings do not let the bot post there",
}

# Below this level the libraries log what people wrote, and the socket's secret address.
library_log = logging.getLogger("slack_sdk")
library_log.setLevel(logging.CRITICAL)


class Rejected(Refused):
    def __init__(self, code: str, fix: str = "") -> None:
        super().__init__(f"Slack answered {code}. {fix or _FIXES.get(code, '')}".rstrip(". "))
        self.code = code


class Throttled(TryAgain):
    def __init__(self, seconds: float) -> None:
        super().__init__("Slack asked the bot to slow down", seconds)
        self.seconds = seconds


@dataclass(frozen=True, slots=True)
class Identity:
    user: str
    bot: str
    team: str
    name: str
    lacking: tuple[str, ...]  # scopes that it can do without

    def wrote(self, message: Json) -> bool:
        return message.get("user") == self.user or message.get("bot_id") == self.bot


class Allowance:
    """Half of one of Slack's limits, for work that can be skipped or put off."""

    _EVERYWHERE = Chat(PLATFORM, "", direct=False)

    def __init__(self, limit: Rate) -> None:
        self._pacer = Pacer(lambda chat: [limit], None)

    def take(self) -> bool:
        return self._pacer.try_now(self._EVERYWHERE)


class Api:
    def __init__(self, token: str, url: str | None) -> None:
        self.origin = (url or "https://slack.com").rstrip("/").removesuffix("/api")
        self.session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(120, sock_read=30))
        self.client = self.client_for(token)
        self._held_until: dict[str, float] = {}

    def client_for(self, token: str | None) -> AsyncWebClient:
        # The library's own retry after a lost connection could post a message twice.
        return AsyncWebClient(
            token,
            f"{self.origin}/api/",
            session=self.session,
            logger=library_log,
            retry_handlers=[],
        )

    async def identify(self) -> Identity:
        with translated():
            answer = await self.client.auth_test()
        if not answer.get("bot_id"):  # a person's token
            raise Misconfigured(BAD_BOT_TOKEN)
        stated = answer.headers.get("x-oauth-scopes", "").replace(",", " ").split()
        lacking = [s for s in (*NEEDED_SCOPES, *USEFUL_SCOPES) if stated and s not in stated]
        if set(lacking) & set(NEEDED_SCOPES):
            raise Misconfigured(add_scopes(", ".join(lacking)))
        user, bot, team, name = (answer[key] for key in ("user_id", "bot_id", "team_id", "user"))
        return Identity(user, bot, team, name, tuple(lacking))

    async def socket_address(self, app_token: str) -> str:
        with translated(BAD_APP_TOKEN):
            return str((await self.client.apps_connections_open(app_token=app_token))["url"])

    def held(self, method: str) -> float:
        """Seconds until Slack takes this method again."""
        return max(0.0, self._held_until.get(method, 0.0) - time.monotonic())

    async def call(self, method: str, **arguments: Any) -> Json:
        """One attempt, and none while Slack has asked for a pause."""
        if seconds := self.held(method):
            raise Throttled(seconds)
        given = {name: value for name, value in arguments.items() if value is not None}
        body: Json = {"json" if method.startswith("chat.") else "params": given}
        try:
            with translated():
                answer = (await self.client.api_call(method, **body)).data
        except Throttled as error:
            if method != POST:
                self._held_until[method] = time.monotonic() + error.seconds
            raise
        assert isinstance(answer, dict)
        return answer

    async def read(self, method: str, **arguments: Any) -> Json:
        """Like `call`, but it sits out a rate limit."""
        while True:
            try:
                return await self.call(method, **arguments)
            except Throttled as error:
                await asyncio.sleep(error.seconds)

    async def pages(
        self, method: str, field: str, most: int, **arguments: Any
    ) -> AsyncIterator[list[Json]]:
        cursor = None
        for _ in range(most):
            answer = await self.read(method, limit=PAGE, cursor=cursor, **arguments)
            yield answer[field]
            if not (cursor := answer.get("response_metadata", {}).get("next_cursor")):
                return


def add_scopes(scopes: str) -> str:
    return (
        f"The Slack app lacks {scopes}: add that under OAuth & Permissions > Bot Token Scopes, "
        "then reinstall the app"
    )


@contextlib.contextmanager
def translated(bad_token: str = BAD_BOT_TOKEN) -> Iterator[None]:
    """The library's own errors quote requests and answers, so they are not passed on."""
    try:
        yield
    except SlackApiError as error:
        raise _meaning(error.response, bad_token) from None
    except (SlackRequestError, aiohttp.ClientError, OSError) as error:
        raise TryAgain(f"Slack cannot be reached ({type(error).__name__})") from None


def _meaning(response: object, bad_token: str) -> PlatformError:
    if not isinstance(response, AsyncSlackResponse):
        return TryAgain("Slack's answer could not be read")
    answer = response.data if isinstance(response.data, dict) else {}
    code = answer.get("error", "")
    if response.status_code == 429 or code in ("ratelimited", "rate_limited"):
        wait = str(response.headers.get("Retry-After", ""))
        return Throttled(max(1, int(wait)) if wait.isdecimal() else 5)
    if not code or code in _PASSING or response.status_code >= 500:
        return TryAgain(f"Slack answered {code or response.status_code}")
    if code in _BAD_TOKEN or (code == "missing_scope" and bad_token == BAD_APP_TOKEN):
        return Misconfigured(f"{bad_token} ({code})")
    if code == "missing_scope":
        needed = answer.get("needed", "a scope")
        fix = add_scopes(needed)
        return Rejected(code, fix) if needed in USEFUL_SCOPES else Misconfigured(fix)
    return Rejected(code)
