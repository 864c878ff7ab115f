"""Remembers the threads in which the bot has passed over something that people can see."""

from agent_core.durations import DAY
from common.ids import ConversationId
from gateway.queues.cache import Cache

_SECONDS = 30 * DAY


async def note(cache: Cache, thread: ConversationId) -> None:
    """Take note that a thread has another bot's message, or a file that was not for the bot."""
    await cache.set(f"unheard:{thread}", "1", _SECONDS)


async def has_any(cache: Cache, thread: ConversationId) -> bool:
    return await cache.get(f"unheard:{thread}") is not None
