"""Picks out the events that change a channel or who reads it. The manifest subscribes to them."""

from adapters.base import Intake
from adapters.slack.access import bare_chat
from adapters.slack.api import BotIdentity
from adapters.slack.payloads import Json

MEMBER_EVENTS = ("member_joined_channel", "member_left_channel")
CHANNEL_EVENTS = (
    "channel_archive",
    "channel_deleted",
    "channel_id_changed",
    "channel_left",
    "channel_rename",
    "channel_shared",
    "channel_unarchive",
    "channel_unshared",
    "group_archive",
    "group_deleted",
    "group_left",
    "group_rename",
    "group_unarchive",
)
USER_EVENTS = ("team_join", "user_change")

# Slack's notices in a channel. They come as messages, so they need no subscription of their own.
_NOTICES = {
    "channel_archive",
    "channel_convert_to_private",
    "channel_convert_to_public",
    "channel_join",
    "channel_leave",
    "channel_name",
    "channel_posting_permissions",
    "channel_unarchive",
    "group_archive",
    "group_join",
    "group_leave",
    "group_name",
    "group_unarchive",
}


def changed_channel(event: Json) -> str | None:
    """Return the id of the channel whose readers, name or state an event changes, if it does."""
    is_notice = event["type"] == "message" and event.get("subtype") in _NOTICES
    if not is_notice and event["type"] not in MEMBER_EVENTS + CHANNEL_EVENTS:
        return None
    channel = event.get("channel") or event["old_channel_id"]
    return str(channel["id"] if isinstance(channel, dict) else channel)


async def report_chat_change(event: Json, intake: Intake, bot: BotIdentity) -> None:
    """Report that a channel has gone, has a new id, or starts or stops taking messages."""
    chat = bare_chat(changed_channel(event) or "", bot.team_id)
    match event["type"]:
        case "channel_deleted" | "group_deleted":
            await intake.chat_deleted(chat)
        case "channel_id_changed":
            await intake.chat_moved(chat, bare_chat(event["new_channel_id"], bot.team_id))
        case "channel_archive" | "group_archive" | "channel_left" | "group_left":
            await intake.chat_closed(chat)
        case "channel_unarchive" | "group_unarchive":
            await intake.chat_reopened(chat)
        case "member_joined_channel" if event["user"] == bot.user_id:
            await intake.chat_reopened(chat)
