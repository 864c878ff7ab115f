"""Telegram's inline keyboards, the presses of their buttons, and a draft's own stop button."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Sequence

import telegram
from telegram import CallbackQuery, InlineKeyboardButton, InlineKeyboardMarkup
from telegram.error import TelegramError

from adapters.buttons import Press, PressOutcome
from adapters.messages import Button, Chat, Command, Message, Sender
from adapters.telegram import PLATFORM, ephemeral
from adapters.telegram.api import BotApi, RawObject

log = logging.getLogger(__name__)

BUTTONS_IN_A_ROW = 3  # more would cut their labels short on a phone
ACKNOWLEDGE_SECONDS = 3  # short, because polling waits for it


def keyboard(buttons: Sequence[Button]) -> InlineKeyboardMarkup | None:
    """Return buttons as a message's keyboard. An edit without one removes the old keyboard."""
    keys = [_key(one) for one in buttons]
    starts = range(0, len(keys), BUTTONS_IN_A_ROW)
    rows = [keys[start : start + BUTTONS_IN_A_ROW] for start in starts]
    return InlineKeyboardMarkup(rows) if rows else None


def read_press(query: CallbackQuery) -> Press:
    """Return the press in a callback query."""
    user = query.from_user
    sender = Sender(PLATFORM.name, str(user.id), user.full_name, language=user.language_code or "")
    is_ephemeral = _ephemeral_id(query) is not None
    reply_token = ephemeral.PRESS_PREFIX + query.id if is_ephemeral else ""
    return Press(query.data or "", sender, reply_token)


def read_stopped_draft(raw: RawObject) -> Message:
    """Return a press of a draft's stop button as a /stop. Only a direct chat has drafts."""
    chat = telegram.Chat.de_json(raw["chat"])
    topic = str(raw.get("message_thread_id") or "")
    return Message(
        chat=Chat(PLATFORM.name, str(chat.id), direct=True, thread=topic),
        id=f"stop-{raw['draft_id']}",  # so that it works once for each draft
        sender=Sender(PLATFORM.name, str(chat.id), chat.full_name or ""),
        text="/stop",
        sent_at=time.time(),
        addressed=True,
        command=Command("stop"),
    )


async def acknowledge(api: BotApi, query: CallbackQuery, outcome: PressOutcome) -> None:
    """End the button's spinner, show any remark to the presser, and remove used buttons."""
    requests: list[Awaitable[object]] = [
        api.answer_callback_query(
            query.id, text=outcome.remark or None, read_timeout=ACKNOWLEDGE_SECONDS
        )
    ]
    if outcome.remove_buttons:
        requests.append(_remove_keyboard(api, query))
    for result in await asyncio.gather(*requests, return_exceptions=True):
        if isinstance(result, TelegramError):  # as for a press made while the bot was down
            log.info("A press was not acknowledged in full. %s", api.translate(result))
        elif isinstance(result, BaseException):
            raise result


def _key(button: Button) -> InlineKeyboardButton:
    style = None if button.style == "plain" else button.style
    return InlineKeyboardButton(button.label, callback_data=button.id, style=style)


async def _remove_keyboard(api: BotApi, query: CallbackQuery) -> None:
    message = query.message
    if message is None:
        return
    if (ephemeral_id := _ephemeral_id(query)) is None:
        await api.edit_message_reply_markup(
            message.chat.id, message.message_id, read_timeout=ACKNOWLEDGE_SECONDS
        )
        return
    which = {
        "chat_id": message.chat.id,
        "receiver_user_id": query.from_user.id,
        "ephemeral_message_id": ephemeral_id,
    }
    await api.do_api_request(
        "editEphemeralMessageReplyMarkup", which, read_timeout=ACKNOWLEDGE_SECONDS
    )


def _ephemeral_id(query: CallbackQuery) -> int | None:
    return ephemeral.id_of(query.message) if query.message else None
