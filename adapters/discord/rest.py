"""Sets discord.py up for requests, and turns its failures into ours."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

import aiohttp
import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from adapters.errors import Misconfigured, PlatformError, Refused, TryAgain

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    create_public_threads=True,
    read_message_history=True,
    attach_files=True,
)
PERMISSION_NAMES = (
    "View Channels, Send Messages, Send Messages in Threads, Create Public Threads, "
    "Read Message History and Attach Files"
)
TURN_ON_CONTENT = (
    "turn on Message Content Intent under Bot > Privileged Gateway Intents in Discord's "
    "Developer Portal, then restart"
)
BAD_TOKEN = (
    "Discord rejected the token. Press Reset Token on the Bot page of the Developer Portal, "
    "and put the new one in DISCORD_BOT_TOKEN."
)

# Discord's JSON error codes.
UNKNOWN_CHANNEL = 10003
EXPIRED_INTERACTION = (10015, 50027)
NO_HISTORY_PERMISSION = 160002
THREAD_EXISTS = 160004

_NOT_PERMITTED = f"the bot's role needs {PERMISSION_NAMES} there (Edit Channel > Permissions)"
_CAUSES = {
    40005: "the file is over this server's upload limit",
    50001: _NOT_PERMITTED,
    50007: "this person must allow Direct Messages in the server's Privacy Settings",
    50013: _NOT_PERMITTED,
    50278: "this person shares no server with the bot, or allows no direct messages from it",
    160005: "the thread is locked",
    200000: "the server's AutoMod blocked the message",
}
_REAL = (Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY)


class Throttled(TryAgain):
    """A 429. `everywhere` is set when it is for the whole bot and not for one channel."""

    def __init__(self, seconds: float, everywhere: bool) -> None:
        super().__init__("Discord's rate limit was reached", seconds)
        self.seconds = seconds
        self.everywhere = everywhere


def configure_library(api_url: str | None) -> None:
    """discord.py keeps all of this for the whole process."""
    Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY = _REAL
    if api_url:
        url = URL(api_url)
        Route.BASE = str(url / "api/v10")
        scheme = "wss" if url.scheme == "https" else "ws"
        DiscordWebSocket.DEFAULT_GATEWAY = url.with_scheme(scheme) / "gateway"
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    logging.getLogger("discord").setLevel(logging.WARNING)  # its debug lines hold whole messages


def sending_client() -> discord.Client:
    """A client that never connects, and raises where the library would sleep and retry."""

    async def inspect(
        _session: object, _context: object, end: aiohttp.TraceRequestEndParams
    ) -> None:
        response = end.response
        if response.status == 429:
            response.release()
            seconds = float(response.headers.get("Retry-After", 5))
            raise Throttled(seconds, "X-RateLimit-Global" in response.headers)
        if response.status >= 500:
            response.release()
            raise discord.DiscordServerError(response, "")

    trace = aiohttp.TraceConfig()
    trace.on_request_end.append(inspect)
    return discord.Client(intents=discord.Intents(guilds=True), max_messages=None, http_trace=trace)


def is_refusal(error: discord.HTTPException) -> bool:
    """Asking again would not help, but the bot can go on with other things."""
    return isinstance(_translate(error), Refused)


@contextlib.asynccontextmanager
async def translated(seconds: float | None = 30) -> AsyncIterator[None]:
    """The library's errors can hold URLs with tokens in them, so none is chained."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
        raise _translate(error) from None


def _translate(error: Exception) -> PlatformError:
    match error:
        case discord.LoginFailure() | discord.ConnectionClosed(code=4004):
            return Misconfigured(BAD_TOKEN)
        case discord.ConnectionClosed(code=4014):
            return Misconfigured(f"Discord refused an intent: {TURN_ON_CONTENT}.")
        case discord.ConnectionClosed(code=4011):
            return Misconfigured("The bot is in too many Discord servers for one connection.")
        case discord.ConnectionClosed(code=code):
            return TryAgain(f"Discord closed the connection with code {code}")
        case discord.RateLimited(retry_after=seconds):
            return Throttled(seconds, everywhere=False)
        case discord.HTTPException(status=401, code=code) if code not in EXPIRED_INTERACTION:
            return Misconfigured(BAD_TOKEN)
        case discord.HTTPException(status=status) if status == 429 or status >= 500:
            return TryAgain(f"Discord answered with status {status}")
        case discord.HTTPException(status=status, code=code):
            cause = _CAUSES.get(code) or error.text.partition("\n")[0][:100]
            return Refused(f"Discord refused the request (status {status}, code {code}): {cause}")
    return TryAgain(f"Discord could not be reached ({type(error).__name__})")
