"""The failures of Rapport's own stores, which are waited out and never blamed on a message."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from redis.exceptions import RedisError, ResponseError

from agent_core.archive.database import ArchiveUnavailable
from gateway.queues.server import RedisUnavailable

log = logging.getLogger(__name__)
T = TypeVar("T")

OUTAGES = (RedisError, RedisUnavailable, ArchiveUnavailable, OSError)


def report(error: Exception) -> None:
    if isinstance(error, ResponseError):  # the rest of its text may quote the command
        cause = f"Redis refuses commands ({type(error).__name__}). Check its memory and its disk."
    elif isinstance(error, RedisError):
        cause = "Redis is not answering. Check that it runs, and redis.url."
    elif isinstance(error, OSError):
        cause = f"Cannot use the home folder: {error.strerror}. Check its space and rights."
    else:
        cause = str(error)
    log.error("%s Messages wait until then.", cause)


async def outlast(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try until the stores are back. Only for what is safe to do twice."""
    tries = 0
    while True:
        try:
            return await attempt()
        except OUTAGES as error:
            if tries:  # a connection that went stale fails once, and is no outage
                report(error)
            await asyncio.sleep(backoff(tries := tries + 1, first=0.05, most=1))


def backoff(tries: int, first: float = 1, most: float = 60) -> float:
    return float(min(first * 2 ** min(tries - 1, 30), most))
