"""Messages in a group that only one person and the bot see, from Bot API 10.3.

python-telegram-bot does not know them yet, so their fields go through `api_kwargs`.
"""

from collections.abc import Sequence
from dataclasses import replace

import telegram

from adapters.commands import is_ephemeral
from adapters.errors import Refused
from adapters.messages import Chat, MenuItem, Message, Target
from common.i18n import tr

PRESS_PREFIX = "press:"  # of a reply token that holds a callback query's id


def menu_fields(item: MenuItem) -> dict[str, object]:
    """Return what makes Telegram hide a command. It cannot go by the command's arguments."""
    return {"is_ephemeral": True} if item.ephemeral and not item.public_with else {}


def id_of(raw: telegram.MaybeInaccessibleMessage) -> int | None:
    """Return a message's ephemeral id, or None if the whole chat can see it."""
    return raw.api_kwargs.get("ephemeral_message_id")


def as_sent(message: Message, raw: telegram.Message, menu: Sequence[MenuItem]) -> Message:
    """Return a message so that, if it was sent unseen, the group never sees its words."""
    ephemeral_id = id_of(raw)
    if ephemeral_id is None:
        return message
    # Its `message_id` is 0, and Telegram uses an ephemeral id again once its message has expired.
    unique_id = f"{raw.chat.id}/{message.sender.id}/{ephemeral_id}/{message.sent_at:.0f}"
    message = replace(message, id=unique_id, addressed=True)
    if message.command is None:  # a reply to an ephemeral answer: not for the group's memory
        direct_chat = Chat(message.chat.platform, message.sender.id, direct=True)
        return replace(message, chat=direct_chat, reply_to=None)
    if not is_ephemeral(message.command, menu):
        return message
    return replace(message, ephemeral=True, reply_token=str(ephemeral_id))


def send_fields(target: Target) -> dict[str, object]:
    """Return what shows a message to its recipient alone, if the target asks for that.

    It is always a reply, which Telegram refuses to make public. A server that is too old to know
    the other field would ignore that, and show the message to everybody.
    """
    if not target.ephemeral:
        return {}
    if target.recipient and target.reply_token.startswith(PRESS_PREFIX):
        # The button was on an ephemeral message, so this server knows the field.
        receiver = {
            "receiver_user_id": int(target.recipient.id),
            "callback_query_id": target.reply_token.removeprefix(PRESS_PREFIX),
        }
        return {"ephemeral_message_parameters": receiver}
    if not (target.recipient and target.reply_token.isdecimal()):
        raise Refused(tr("It is too late to answer the command in its place"))
    return {
        "ephemeral_message_parameters": {"receiver_user_id": int(target.recipient.id)},
        "reply_parameters": {"ephemeral_message_id": int(target.reply_token)},
    }
