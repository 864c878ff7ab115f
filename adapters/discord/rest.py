"""Sets discord.py up for requests, and turns its failures into `adapters.errors`."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from http import HTTPStatus

import aiohttp
import discord

from adapters.discord import internals
from adapters.errors import Misconfigured, PlatformError, Refused, TryAgain, is_temporary_status
from common.backoff import REPLY_BACKOFF
from common.connector import Connector, name_failure
from common.i18n import tr

REQUEST_SECONDS = 30
TRANSFER_SECONDS = 120  # for a file
MAX_QUOTED_ERROR = 100  # characters

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    create_public_threads=True,
    read_message_history=True,
    attach_files=True,
)
PERMISSION_NAMES = tr(
    "View Channels, Send Messages, Send Messages in Threads, Create Public Threads, "
    "Read Message History and Attach Files"
)
TURN_ON_CONTENT = tr(
    "turn on Message Content Intent under Bot > Privileged Gateway Intents in Discord's "
    "Developer Portal, then restart"
)
BAD_TOKEN = tr(
    "Discord rejected the token. Press Reset Token on the Bot page of the Developer Portal, "
    "and put the new one in DISCORD_BOT_TOKEN."
)

# The codes with which Discord closes the gateway's socket.
AUTHENTICATION_FAILED = 4004
SHARDING_REQUIRED = 4011
DISALLOWED_INTENTS = 4014

# The codes in Discord's JSON errors.
UNKNOWN_CHANNEL = 10003
UNKNOWN_SERVER = 10004
UNKNOWN_MEMBER = 10007
UNKNOWN_USER = 10013
MISSING_ACCESS = 50001
EXPIRED_INTERACTION = (10015, 50027)
INVALID_FORM = 50035  # such as a number that is too large to be an id
NO_HISTORY_PERMISSION = 160002
THREAD_EXISTS = 160004

_NOT_PERMITTED = tr(
    "the bot's role needs {permissions} there (Edit Channel > Permissions)",
    permissions=PERMISSION_NAMES,
)
_CAUSES_BY_CODE = {
    40005: tr("the file is over this server's upload limit"),
    MISSING_ACCESS: _NOT_PERMITTED,
    50007: tr("this person must allow Direct Messages in the server's Privacy Settings"),
    50013: _NOT_PERMITTED,
    50278: tr("this person shares no server with the bot, or allows no direct messages from it"),
    160005: tr("the thread is locked"),
    200000: tr("the server's AutoMod blocked the message"),
}


class Throttled(TryAgain):
    """A rate limit was reached. `is_global` says that it holds for every channel."""

    def __init__(self, seconds: float, *, is_global: bool) -> None:
        super().__init__(tr("Discord's rate limit was reached"), after=seconds)
        self.seconds = seconds
        self.is_global = is_global


def configure_library(api_url: str | None) -> None:
    """Apply the settings that discord.py keeps for the whole process."""
    internals.set_servers(api_url)
    internals.silence_voice_warnings()
    internals.keep_unknown_components()
    logging.getLogger("discord").setLevel(logging.WARNING)  # its debug lines hold whole messages


def create_rest_client() -> discord.Client:
    """Return a client that never connects, and raises where the library would sleep and retry."""
    trace = aiohttp.TraceConfig()
    trace.on_request_end.append(_raise_before_library_retries)
    return discord.Client(
        intents=discord.Intents(guilds=True),
        max_messages=None,
        http_trace=trace,
        connector=Connector(limit=0),
    )


def may_read_content(application: discord.AppInfo) -> bool:
    """Return whether Message Content Intent is on. Without it, most messages come with no text."""
    flags = application.flags
    return flags.gateway_message_content or flags.gateway_message_content_limited


def is_refusal(error: discord.HTTPException) -> bool:
    """Return whether asking again would not help, though the bot can go on with other things."""
    return isinstance(_translate(error), Refused)


@contextlib.asynccontextmanager
async def translate_errors(timeout: float = REQUEST_SECONDS) -> AsyncIterator[None]:
    """Limit the time that requests take, and raise the library's errors as ours.

    None is chained, since the library's errors can hold URLs with tokens in them.
    """
    try:
        async with asyncio.timeout(timeout):
            yield
    except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
        raise _translate(error) from None


async def _raise_before_library_retries(
    _session: object, _context: object, request_end: aiohttp.TraceRequestEndParams
) -> None:
    response = request_end.response
    if response.status == HTTPStatus.TOO_MANY_REQUESTS:
        response.release()
        seconds = float(response.headers.get("Retry-After", REPLY_BACKOFF.longest))
        raise Throttled(seconds, is_global="X-RateLimit-Global" in response.headers)
    if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        response.release()
        raise discord.DiscordServerError(response, "")


def _translate(error: Exception) -> PlatformError:
    match error:
        case discord.LoginFailure():
            return Misconfigured(BAD_TOKEN)
        case discord.ConnectionClosed():
            return _translate_close_code(error.code)
        case discord.RateLimited():
            return Throttled(error.retry_after, is_global=False)
        case discord.HTTPException():
            return _translate_http_error(error)
    return TryAgain(tr("Discord could not be reached ({cause})", cause=name_failure(error)))


def _translate_close_code(code: int) -> PlatformError:
    if code == AUTHENTICATION_FAILED:
        return Misconfigured(BAD_TOKEN)
    if code == DISALLOWED_INTENTS:
        return Misconfigured(tr("Discord refused an intent: {fix}.", fix=TURN_ON_CONTENT))
    if code == SHARDING_REQUIRED:
        return Misconfigured(tr("The bot is in too many Discord servers for one connection."))
    return TryAgain(tr("Discord closed the connection with code {code}", code=code))


def _translate_http_error(error: discord.HTTPException) -> PlatformError:
    if error.status == HTTPStatus.UNAUTHORIZED and error.code not in EXPIRED_INTERACTION:
        return Misconfigured(BAD_TOKEN)
    if is_temporary_status(error.status):
        return TryAgain(tr("Discord answered with status {status}", status=error.status))
    first_line = error.text.partition("\n")[0]
    return Refused(
        tr(
            "Discord refused the request (status {status}, code {code}): {cause}",
            status=error.status,
            code=error.code,
            cause=_CAUSES_BY_CODE.get(error.code) or first_line[:MAX_QUOTED_ERROR],
        )
    )
