"""Reads back what was said: during a gap, before a mention, or by the bot before a crash."""

import logging
import time
from collections.abc import Iterable

from adapters.slack.api import PAGE, Api, Json, Rejected

log = logging.getLogger(__name__)

CATCH_UP_SECONDS = 24 * 3600
MOST_PAGES = 10  # of one channel or thread
MOST_LIST_PAGES = 25


def timestamp(seconds: float) -> str:
    """In Slack's form, whose fixed width lets two be compared as text."""
    return f"{seconds:017.6f}"


def horizon() -> str:
    return timestamp(time.time() - CATCH_UP_SECONDS)


async def channels(api: Api) -> list[str]:
    """Every conversation that the bot is in, also a direct one that began while it was away."""
    kinds = "public_channel,private_channel,mpim,im"
    pages = api.pages(
        "users.conversations", "channels", MOST_LIST_PAGES, types=kinds, exclude_archived=True
    )
    return [one["id"] async for page in pages for one in page if not one.get("is_user_deleted")]


async def thread(api: Api, channel: str, root: str, **bounds: str) -> list[Json]:
    """Oldest first. Slack may add the first message whatever the bounds, and on every page."""
    pages = api.pages(
        "conversations.replies",
        "messages",
        MOST_PAGES,
        channel=channel,
        ts=root,
        include_all_metadata=True,
        **bounds,
    )
    try:
        return _in_order([message async for page in pages for message in page])
    except Rejected as error:
        if error.code != "thread_not_found":
            raise
        return []


async def newest(api: Api, channel: str, back_to: str) -> list[Json]:
    """Top-level messages, oldest first: a whole page, and more until `back_to` is reached."""
    found: list[Json] = []
    pages = api.pages(
        "conversations.history", "messages", MOST_PAGES, channel=channel, include_all_metadata=True
    )
    async for page in pages:
        found += page
        if page and page[-1]["ts"] <= back_to:
            return _in_order(found)
    if len(found) >= MOST_PAGES * PAGE:
        log.warning("Only the newest %d messages of channel %s were read", len(found), channel)
    return _in_order(found)


async def missed(api: Api, channel: str, since: str, threads: Iterable[str]) -> list[Json]:
    """What was written or edited after `since`, oldest first.

    A channel's history has no replies, only each thread's latest time. Threads that began too
    far back to be seen there are read only if they are among `threads`.
    """
    try:
        found = await newest(api, channel, since)
        roots = {top["ts"] for top in found if top.get("latest_reply", "") > since}
        for root in sorted(roots | (set(threads) - {top["ts"] for top in found})):
            found += await thread(api, channel, root, oldest=since)
    except Rejected as error:
        log.info("Channel %s can no longer be read: %s", channel, error)
        return []
    return [m for m in _in_order(found) if m.get("edited", m)["ts"] > since]


def _in_order(messages: list[Json]) -> list[Json]:
    by_time = {message["ts"]: message for message in messages}
    return [by_time[ts] for ts in sorted(by_time)]
