"""Reads back what was said: during a gap, before a mention, or by the bot before a crash."""

import logging
import re
import time
from collections.abc import Iterable

from adapters.slack.api import PAGE_SIZE, WebApi
from adapters.slack.errors import Rejected
from adapters.slack.payloads import RawChannel, RawMessage

log = logging.getLogger(__name__)

CATCH_UP_SECONDS = 24 * 3600
MAX_MESSAGE_PAGES = 10  # of one channel or thread
MAX_CHANNEL_PAGES = 25

_TIMESTAMP = re.compile(r"\d{10}\.\d{6}")


def is_timestamp(message_id: str) -> bool:
    """Return whether an id is that of a posted message, which a slash command's is not."""
    return _TIMESTAMP.fullmatch(message_id) is not None


def to_timestamp(seconds: float) -> str:
    """Return a time in Slack's form, whose fixed width lets two be compared as text."""
    return f"{seconds:017.6f}"


def horizon() -> str:
    """Return the time of the oldest message that is still caught up on."""
    return to_timestamp(time.time() - CATCH_UP_SECONDS)


def last_changed(message: RawMessage) -> str:
    """Return when a message was last edited or, if it never was, sent."""
    return message["edited"]["ts"] if "edited" in message else message["ts"]


async def fetch_channel_ids(api: WebApi) -> list[str]:
    """Return every conversation that the bot is in, even one that began while it was away."""
    pages = api.paginate(
        "users.conversations",
        field="channels",
        max_pages=MAX_CHANNEL_PAGES,
        types="public_channel,private_channel,mpim,im",
        exclude_archived=True,
    )
    channels: list[RawChannel] = []
    async for page in pages:
        channels += page
    return [channel["id"] for channel in channels if not channel.get("is_user_deleted")]


async def fetch_thread(
    api: WebApi,
    channel_id: str,
    thread_ts: str,
    *,
    oldest: str | None = None,
    latest: str | None = None,
) -> list[RawMessage]:
    """Return a thread's messages between two times, oldest first.

    Slack may add the thread's first message whatever the bounds, and on every page.
    """
    pages = api.paginate(
        "conversations.replies",
        field="messages",
        max_pages=MAX_MESSAGE_PAGES,
        channel=channel_id,
        ts=thread_ts,
        include_all_metadata=True,
        oldest=oldest,
        latest=latest,
    )
    messages: list[RawMessage] = []
    try:
        async for page in pages:
            messages += page
    except Rejected as error:
        if error.code != "thread_not_found":
            raise
        return []
    return _sorted_without_repeats(messages)


async def fetch_top_level(api: WebApi, channel_id: str, *, back_to: str) -> list[RawMessage]:
    """Return the newest messages outside threads, oldest first, in whole pages up to `back_to`."""
    pages = api.paginate(
        "conversations.history",
        field="messages",
        max_pages=MAX_MESSAGE_PAGES,
        channel=channel_id,
        include_all_metadata=True,
    )
    messages: list[RawMessage] = []
    async for page in pages:
        messages += page
        if page and page[-1]["ts"] <= back_to:
            return _sorted_without_repeats(messages)
    if len(messages) >= MAX_MESSAGE_PAGES * PAGE_SIZE:
        log.warning(
            "Only the newest %d messages of channel %s were read", len(messages), channel_id
        )
    return _sorted_without_repeats(messages)


async def fetch_missed(
    api: WebApi, channel_id: str, *, since: str, followed_threads: Iterable[str]
) -> list[RawMessage]:
    """Return what was written or edited after `since`, oldest first.

    A channel's history has no replies, only each thread's latest time. Threads that began too
    far back to be seen there are read only if they are among `followed_threads`.
    """
    try:
        messages = await fetch_top_level(api, channel_id, back_to=since)
        seen = {message["ts"] for message in messages}
        with_new_replies = {
            message["ts"] for message in messages if message.get("latest_reply", "") > since
        }
        too_old_to_see = set(followed_threads) - seen
        for thread_ts in sorted(with_new_replies | too_old_to_see):
            messages += await fetch_thread(api, channel_id, thread_ts, oldest=since)
    except Rejected as error:
        log.info("Channel %s can no longer be read: %s", channel_id, error)
        return []
    in_order = _sorted_without_repeats(messages)
    return [message for message in in_order if last_changed(message) > since]


def _sorted_without_repeats(messages: list[RawMessage]) -> list[RawMessage]:
    by_time = {message["ts"]: message for message in messages}
    return [by_time[ts] for ts in sorted(by_time)]
