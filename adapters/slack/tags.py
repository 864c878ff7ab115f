"""Finds a part of a reply that was already posted, by the tag that it carries.

Slack has no idempotency key, so this is what keeps a reply from being sent twice.
"""

import asyncio
import hashlib
import logging

from adapters.errors import TryAgain
from adapters.messages import Target
from adapters.slack import history
from adapters.slack.api import BotIdentity, WebApi
from adapters.slack.errors import Rejected
from adapters.slack.payloads import RawMessage, ReplyTag
from common.i18n import tr

log = logging.getLogger(__name__)

SEARCH_SECONDS = 5
KEY_LENGTH = 32


def tag_for(target: Target, index: int) -> ReplyTag:
    """Return the tag of one part of a reply. Members can read it, so it holds only a digest."""
    key = hashlib.sha256(f"{index} {target.key}".encode()).hexdigest()[:KEY_LENGTH]
    return {"event_type": "rapport_reply", "event_payload": {"key": key}}


def as_draft(tag: ReplyTag) -> ReplyTag:
    """Return the tag that a part has while it is unfinished."""
    return {**tag, "event_payload": {**tag["event_payload"], "draft": True}}


def stream_mark(target: Target) -> str:
    """Return the id for a block of a reply's stream, which cannot be tagged until it stops."""
    return tag_for(target, index=0)["event_payload"]["key"]


def question_time(target: Target) -> str | None:
    """Return when the target's question was sent, or None for a slash command or a reminder."""
    return target.answers if history.is_timestamp(target.answers) else None


async def find_posted(
    api: WebApi, bot: BotIdentity, *, target: Target, index: int
) -> RawMessage | None:
    """Return this part of the reply if it was posted, or else its draft if there is one."""
    asked_at = question_time(target)
    messages = await _fetch_since(api, target, since=asked_at or history.horizon())
    own_messages = [message for message in messages if bot.wrote(message)]

    final_tag = tag_for(target, index)
    for tag in (final_tag, as_draft(final_tag)):
        for message in own_messages:
            if message.get("metadata") == tag:
                return message
    return _find_stream(target, messages, bot) if index == 0 else None


def _find_stream(target: Target, messages: list[RawMessage], bot: BotIdentity) -> RawMessage | None:
    """Return the reply's stream by its mark, or else the only one that it can be."""
    untagged = [message for message in messages if bot.wrote(message) and "metadata" not in message]
    for message in untagged:
        if any(block.get("block_id") == stream_mark(target) for block in message.get("blocks", ())):
            return message
    asked_at = question_time(target)
    if asked_at and _is_only_asker(target, messages, bot):
        for message in untagged:
            if message["ts"] > asked_at and _is_unfinished_stream(message):
                return message
    return None


async def _fetch_since(api: WebApi, target: Target, *, since: str) -> list[RawMessage]:
    chat = target.chat
    try:
        async with asyncio.timeout(SEARCH_SECONDS):
            if chat.thread:
                return await history.fetch_thread(api, chat.id, chat.thread, oldest=since)
            return await history.fetch_top_level(api, chat.id, back_to=since)
    except TimeoutError:
        raise TryAgain(tr("Slack's history cannot be read just now")) from None
    except Rejected as error:
        log.warning("A reply in %s cannot be looked for, and may repeat: %s", chat.id, error)
        return []


def _is_only_asker(target: Target, since_question: list[RawMessage], bot: BotIdentity) -> bool:
    """Say whether nobody else's answer can be under way in the target's thread."""
    if target.chat.direct:
        return True
    if target.answers != target.chat.thread:  # somebody may have asked before
        return False
    return all(bot.wrote(message) or message["ts"] == target.answers for message in since_question)


def _is_unfinished_stream(message: RawMessage) -> bool:
    return message.get("streaming_state", "completed") != "completed"
