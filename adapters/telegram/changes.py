"""Finds the updates after which a group may have other members."""

from adapters.messages import Sender
from adapters.telegram import PLATFORM
from adapters.telegram.api import RawObject, RawUpdate
from adapters.telegram.groups import GROUP_TYPES

# The service messages that change the group itself.
_GROUP_NOTICES = ("new_chat_title", "migrate_to_chat_id", "migrate_from_chat_id")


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


def _joined_or_left(message: RawObject) -> list[RawObject]:
    if "left_chat_member" in message:
        return [message["left_chat_member"]]
    return list(message.get("new_chat_members", ()))
