"""Picks out the events that may change who reads a channel. The manifest subscribes to them."""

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
