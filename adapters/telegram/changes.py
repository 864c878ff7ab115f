"""Finds the updates that change a chat: its members, its id, or whether it takes messages."""

from telegram import Chat as TelegramChat
from telegram import ChatMember

from adapters.base import Intake
from adapters.messages import Chat, Sender
from adapters.telegram import PLATFORM
from adapters.telegram.api import RawObject, RawUpdate
from adapters.telegram.groups import GROUP_TYPES

_MIGRATION_NOTICES = ("migrate_to_chat_id", "migrate_from_chat_id")
_GROUP_NOTICES = (*_MIGRATION_NOTICES, "new_chat_title")  # for `find_reader_changes`
_CHAT_NOTICES = (*_MIGRATION_NOTICES, "forum_topic_reopened")  # for `report_chat_change`


def find_reader_changes(update: RawUpdate, *, bot_id: str) -> list[tuple[str, Sender | None]]:
    """Return the arguments of each call to `Intake.readers_changed` that an update calls for."""
    member_update = update.get("chat_member") or update.get("my_chat_member")
    event = member_update or update.get("message")
    if not event or event["chat"]["type"] not in GROUP_TYPES:
        return []
    group_id = str(event["chat"]["id"])
    users = [event["new_chat_member"]["user"]] if member_update else _joined_or_left(event)
    user_ids = [str(user["id"]) for user in users]
    if bot_id in user_ids or any(notice in event for notice in _GROUP_NOTICES):
        return [(group_id, None)]
    return [(group_id, Sender(PLATFORM.name, user_id)) for user_id in user_ids]


def changes_chat(update: RawUpdate) -> bool:
    """Return whether an update is one for `report_chat_change`."""
    message = update.get("message", {})
    return "my_chat_member" in update or any(notice in message for notice in _CHAT_NOTICES)


async def report_chat_change(update: RawUpdate, intake: Intake) -> None:
    """Report a new id, a block, a removal, or the end of what kept the bot from writing."""
    if "my_chat_member" in update:
        await _report_own_status(update["my_chat_member"], intake)
        return
    message = update["message"]
    here = message["chat"]["id"]
    # Each of the two chats gets a notice, and either may come first.
    if "migrate_to_chat_id" in message:
        await intake.chat_moved(_group(here), _group(message["migrate_to_chat_id"]))
    elif "migrate_from_chat_id" in message:
        await intake.chat_moved(_group(message["migrate_from_chat_id"]), _group(here))
    else:
        topic = message.get("message_thread_id") if message.get("is_topic_message") else None
        await intake.chat_reopened(_group(here, thread=str(topic or "")))


async def _report_own_status(change: RawObject, intake: Intake) -> None:
    is_direct = change["chat"]["type"] == TelegramChat.PRIVATE
    chat = Chat(PLATFORM.name, str(change["chat"]["id"]), direct=is_direct)
    status = change["new_chat_member"]["status"]
    if status in (ChatMember.MEMBER, ChatMember.ADMINISTRATOR):
        await intake.chat_reopened(chat)
    elif status in (ChatMember.BANNED, ChatMember.LEFT):
        await intake.chat_closed(chat, Sender(PLATFORM.name, chat.id) if is_direct else None)


def _group(id: int, thread: str = "") -> Chat:
    return Chat(PLATFORM.name, str(id), direct=False, thread=thread)


def _joined_or_left(message: RawObject) -> list[RawObject]:
    if "left_chat_member" in message:
        return [message["left_chat_member"]]
    return list(message.get("new_chat_members", ()))
