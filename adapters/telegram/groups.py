"""Asks Telegram whether the bot and a person are in a group, and links to its messages.

Answers are read as JSON, so that a change in Telegram's list of rights cannot break this.
"""

import logging

from telegram import Chat as TelegramChat
from telegram import ChatMember
from telegram.error import BadRequest, ChatMigrated, Forbidden, TelegramError

from adapters.errors import Refused
from adapters.messages import Chat, Message, Sender
from adapters.readers import Channel, Membership
from adapters.telegram import PLATFORM, SUPERGROUP_ID_BASE
from adapters.telegram.api import BotApi, RawObject, mentions_any
from common.i18n import tr

log = logging.getLogger(__name__)

GROUP_TYPES = (TelegramChat.GROUP, TelegramChat.SUPERGROUP)
MEMBER_LOOKUP_SECONDS = 3  # short, because polling waits for the answer

_ADMINS = (ChatMember.OWNER, ChatMember.ADMINISTRATOR)

# Phrases by which Telegram's refusals are told apart, since they have no codes.
_BOT_IS_ABSENT = ("chat not found", "bot was kicked", "bot is not a member", "chat was deleted")
_PERSON_IS_ABSENT = ("member not found", "user not found")
_MEMBERS_ARE_HIDDEN = ("chat_admin_required", "participant_id_invalid", "user_id_invalid")


async def fetch_channels(api: BotApi, group_id: str) -> list[Channel]:
    """Return the group, or nothing if the bot is not in it."""
    found = await _fetch_group_and_bot(api, group_id)
    if found is None:
        return []
    group, bot = found
    chat = Chat(PLATFORM.name, str(group["id"]), direct=False, title=group.get("title", ""))
    return [Channel(chat, takes_posts=_can_write(bot, group))]


async def fetch_membership(api: BotApi, person: Sender, group_id: str) -> Membership:
    """Return what a person may do in a group."""
    found = await _fetch_group_and_bot(api, group_id)
    if found is None:
        return Membership()
    group, _bot = found
    member = await _fetch_member(api, person, group_id)
    if not _is_present(member):
        return Membership()
    return Membership(
        is_member=True,
        readable=(group_id,) if _shows_history(group) else (),
        writable=(group_id,) if _can_write(member, group) else (),
    )


async def is_admin(api: BotApi, person: Sender, group_id: str) -> bool:
    """Return whether a person is an admin of a group that the bot is in."""
    if await _fetch_group_and_bot(api, group_id) is None:
        return False
    member = await _fetch_member(api, person, group_id)
    return member.get("status") in _ADMINS


async def sender_moderates(api: BotApi, message: Message) -> bool:
    """Return whether the sender is an admin of the group. It is False if Telegram won't say."""
    sender = message.sender
    if message.chat.direct or _is_a_chat(sender):  # there is no membership to look up
        return sender.moderator
    try:
        member = await api.get_raw_member(message.chat.id, sender.id, wait=MEMBER_LOOKUP_SECONDS)
    except TelegramError as error:
        log.warning("Could not tell who moderates a group. %s", api.translate(error))
        return False
    return member.get("status") in _ADMINS


def message_link(chat: Chat, message_id: str) -> str:
    """Return the address of a message in a supergroup. Other chats' messages have none."""
    number = SUPERGROUP_ID_BASE - int(chat.id)
    if number <= 0 or not message_id.isdigit():  # one from before it was a supergroup has no id
        return ""
    topic = f"{chat.thread}/" if chat.thread else ""
    return f"https://t.me/c/{number}/{topic}{message_id}"


async def _fetch_group_and_bot(api: BotApi, group_id: str) -> tuple[RawObject, RawObject] | None:
    """Return a group and the bot's membership of it, or None if Telegram says that it has none."""
    try:
        group = await api.get_raw_chat(group_id)
        if group.get("type") not in GROUP_TYPES:
            return None
        if group["type"] == TelegramChat.GROUP:
            # Unlike the other two requests, this one fails once it has become a supergroup.
            await api.get_chat_member_count(group_id)
        # Anybody can look up a public group, so that answer does not show that the bot is in it.
        bot = await api.get_raw_member(group_id, api.own_id)
    except ChatMigrated:
        return None
    except (BadRequest, Forbidden) as error:
        if not mentions_any(error, _BOT_IS_ABSENT):
            raise
        return None
    return (group, bot) if _is_present(bot) else None


async def _fetch_member(api: BotApi, person: Sender, group_id: str) -> RawObject:
    if _is_a_chat(person):
        return {"status": ChatMember.ADMINISTRATOR if person.id == group_id else ChatMember.LEFT}
    try:
        return await api.get_raw_member(group_id, person.id)
    except TelegramError as error:
        if mentions_any(error, _PERSON_IS_ABSENT):
            return {"status": ChatMember.LEFT}
        if mentions_any(error, _MEMBERS_ARE_HIDDEN):
            cause = tr(
                "Telegram would not say whether somebody is in group {group}. Check that the bot "
                "is an admin there.",
                group=group_id,
            )
            raise Refused(cause) from None
        raise


def _is_a_chat(sender: Sender) -> bool:
    """An anonymous admin writes with the group's id, and a channel with its own."""
    return sender.id.startswith("-")


def _is_present(member: RawObject) -> bool:
    status = member.get("status")
    if status == ChatMember.RESTRICTED:  # a restriction outlasts leaving
        return bool(member.get("is_member"))
    return status in (*_ADMINS, ChatMember.MEMBER)


def _shows_history(group: RawObject) -> bool:
    """Return whether members can read what was said before they joined.

    Telegram tells only an admin of the setting, but a public group cannot hide its history.
    """
    return bool(group.get("has_visible_history") or group.get("username"))


def _can_write(member: RawObject, group: RawObject) -> bool:
    if member["status"] in _ADMINS:
        return True
    if member["status"] == ChatMember.RESTRICTED and not member.get("can_send_messages"):
        return False
    return bool(group.get("permissions", {}).get("can_send_messages"))
