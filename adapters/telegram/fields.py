"""Sorts the fields of the Bot API's Message that `parts.py` does not read.

A test fails if python-telegram-bot has a field that is neither read nor listed here. At run time,
such a field is named as unreadable.
"""

# Who sent a message, where, and with which words.
ENVELOPE = frozenset(
    {
        "author_signature",
        "caption",
        "caption_entities",
        "chat",
        "date",
        "entities",
        "ephemeral_message_id",
        "forward_origin",
        "from",
        "is_automatic_forward",
        "is_topic_message",
        "media_group_id",
        "message_id",
        "message_thread_id",
        "sender_chat",
        "text",
    }
)

# The rest of what `content.py` and `events.py` read.
READ_ELSEWHERE = frozenset(
    {
        "external_reply",
        "link_preview_options",
        "origin",
        "quote",
        "reply_markup",
        "reply_to_checklist_task_id",
        "reply_to_message",
        "reply_to_poll_option_id",
        "reply_to_story",
        "rich_message",
    }
)

# How a message was sent, paid for or drawn, which adds nothing to what it says.
IGNORED = frozenset(
    {
        "business_connection_id",
        "direct_messages_topic",
        "edit_date",
        "effect_id",
        "guest_bot_caller_chat",
        "guest_bot_caller_user",
        "guest_query_id",
        "has_media_spoiler",
        "has_protected_content",
        "is_from_offline",
        "is_paid_post",
        "paid_star_count",
        "receiver_user",
        "sender_boost_count",
        "sender_business_bot",
        "sender_tag",
        "show_caption_above_media",
        "suggested_post_info",
        "via_bot",
        # Older forms of other fields, which Telegram still sends.
        "forward_date",
        "forward_from",
        "forward_from_chat",
        "forward_from_message_id",
        "forward_sender_name",
        "forward_signature",
        "left_chat_participant",
        "new_chat_member",
        "new_chat_participant",
        "user_shared",
    }
)

# Telegram's own notices. Nobody wrote them, so the model sees one only if somebody replies to it.
NOTICES = frozenset(
    {
        "boost_added",
        "channel_chat_created",
        "chat_background_set",
        "chat_owner_changed",
        "chat_owner_left",
        "chat_shared",
        "checklist_tasks_added",
        "checklist_tasks_done",
        "community_chat_added",
        "community_chat_joined",
        "community_chat_removed",
        "connected_website",
        "delete_chat_photo",
        "direct_message_price_changed",
        "forum_topic_closed",
        "forum_topic_created",
        "forum_topic_edited",
        "forum_topic_reopened",
        "general_forum_topic_hidden",
        "general_forum_topic_unhidden",
        "gift",
        "gift_upgrade_sent",
        "giveaway_completed",
        "giveaway_created",
        "group_chat_created",
        "left_chat_member",
        "managed_bot_created",
        "message_auto_delete_timer_changed",
        "migrate_from_chat_id",
        "migrate_to_chat_id",
        "new_chat_members",
        "new_chat_photo",
        "new_chat_title",
        "paid_message_price_changed",
        "passport_data",
        "pinned_message",
        "poll_option_added",
        "poll_option_deleted",
        "proximity_alert_triggered",
        "refunded_payment",
        "successful_payment",
        "suggested_post_approval_failed",
        "suggested_post_approved",
        "suggested_post_declined",
        "suggested_post_paid",
        "suggested_post_refunded",
        "supergroup_chat_created",
        "unique_gift",
        "users_shared",
        "video_chat_ended",
        "video_chat_participants_invited",
        "video_chat_scheduled",
        "video_chat_started",
        "web_app_data",
        "write_access_allowed",
    }
)

LISTED = ENVELOPE | READ_ELSEWHERE | IGNORED | NOTICES
