"""python-telegram-bot's `Bot` with the calls that Rapport adds, and what its errors mean."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from telegram import Bot, Update
from telegram.error import (
    BadRequest,
    ChatMigrated,
    Conflict,
    Forbidden,
    InvalidToken,
    RetryAfter,
    TelegramError,
)

from adapters.errors import Misconfigured, PlatformError, Refused, TryAgain
from adapters.telegram.transport import REQUEST_SECONDS, Transport
from common.i18n import tr

API_URL = "https://api.telegram.org"
MAX_QUOTED_ERROR = 200  # characters
STOPPED_DRAFT = "stopped_message_generation"  # an update that is newer than the library
UPDATE_TYPES = [
    Update.MESSAGE,
    Update.EDITED_MESSAGE,
    Update.MESSAGE_REACTION,
    Update.CALLBACK_QUERY,
    STOPPED_DRAFT,
    Update.CHAT_MEMBER,
    Update.MY_CHAT_MEMBER,
]

RawObject = dict[str, Any]  # JSON, as Telegram sent it
RawUpdate = RawObject  # which `Update.de_json` reads

# BotFather's commands are values, so that they keep their slash whoever reads the message.
_BAD_TOKEN = tr(
    "Telegram rejected the bot token. Get it from @BotFather ({command}, API Token) "
    "and set TELEGRAM_BOT_TOKEN, or run `rapport setup`.",
    command="/mybots",
)
_HAS_WEBHOOK = tr(
    "This Telegram bot has a webhook, so its messages go to another service. Use "
    "a new bot, or remove the webhook: open {url}",
    url=f"{API_URL}/bot<token>/deleteWebhook",
)
_TOKEN_IN_USE = tr(
    "Telegram reports a conflict: another process may be using this bot token. "
    "Stop it, or give each its own bot."
)

# The library logs the token and whole messages. Whatever goes wrong in it is also raised.
logging.getLogger("telegram").setLevel(logging.CRITICAL + 1)
# It also advises its own methods over the raw requests below, which are raw on purpose.
warnings.filterwarnings("ignore", message=r"Please use 'Bot\.(getUpdates|getChat|getChatMember)'")


class BotApi(Bot):
    """The Bot API for one token."""

    def __init__(self, token: str, url: str, transport: Transport) -> None:
        super().__init__(
            token,
            base_url=f"{url}/bot",
            base_file_url=f"{url}/file/bot",
            request=transport,
            get_updates_request=transport,
        )

    @property
    def own_id(self) -> str:
        """Return the bot's user id, with which its token starts."""
        return self.token.partition(":")[0]

    async def get_raw_updates(self, offset: int | None, wait: int) -> list[RawUpdate]:
        """Return the next updates, unparsed: `get_updates` fails for good on one it cannot read."""
        query = {"offset": offset, "timeout": wait, "allowed_updates": UPDATE_TYPES}
        updates = await self.do_api_request(
            "getUpdates", query, read_timeout=wait + REQUEST_SECONDS
        )
        return list(updates)

    async def get_raw_chat(self, chat_id: str) -> RawObject:
        """Return a chat with its settings, unparsed."""
        return await self._get_object("getChat", {"chat_id": chat_id})

    async def get_raw_member(
        self, chat_id: str, user_id: str, *, wait: float = REQUEST_SECONDS
    ) -> RawObject:
        """Return a user's status and rights in a group, unparsed."""
        query = {"chat_id": chat_id, "user_id": user_id}
        return await self._get_object("getChatMember", query, wait=wait)

    @contextlib.contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Raise the library's errors as ours. None is chained, since it may quote the token."""
        try:
            yield
        except TelegramError as error:
            raise self.translate(error) from None

    def translate(self, error: TelegramError) -> PlatformError:
        """Return what one of the library's errors means, with no token in it."""
        detail = error.message.replace(self.token, "<token>")[:MAX_QUOTED_ERROR]
        match error:
            case RetryAfter():
                wait = to_seconds(error.retry_after)
                cause = tr("Telegram asked for a pause of {seconds:g} s.", seconds=wait)
                return TryAgain(cause, after=wait)
            case InvalidToken():
                return Misconfigured(_BAD_TOKEN)
            case Conflict() if "webhook" in detail.lower():
                return Misconfigured(_HAS_WEBHOOK)
            case Conflict():
                return TryAgain(_TOKEN_IN_USE)
            case BadRequest() | Forbidden() | ChatMigrated():
                return Refused(tr("Telegram refused the request: {detail}", detail=detail))
        return TryAgain(tr("Telegram cannot be reached: {detail}", detail=detail))

    async def _get_object(
        self, method: str, query: RawObject, *, wait: float = REQUEST_SECONDS
    ) -> RawObject:
        answer = await self.do_api_request(method, query, read_timeout=wait)
        if not isinstance(answer, dict):
            raise TelegramError(f"{method} gave no object")
        return answer


def mentions_any(error: TelegramError, phrases: tuple[str, ...]) -> bool:
    """Return whether an error's description holds one of these lower-case phrases."""
    return any(phrase in error.message.lower() for phrase in phrases)


def to_seconds(period: int | timedelta) -> float:
    """Return a period in seconds. The library gives either type, by an environment variable."""
    return period.total_seconds() if isinstance(period, timedelta) else period
