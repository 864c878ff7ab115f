"""The failures of Rapport's own stores, which are waited out and never blamed on a message."""

import asyncio
import errno
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from redis.exceptions import RedisError, ResponseError

from agent_core.archive.database import ArchiveUnavailable, ArchiveUnusable
from gateway.queues.server import RedisUnavailable

log = logging.getLogger(__name__)
T = TypeVar("T")

OUTAGES = (RedisError, RedisUnavailable, ArchiveUnavailable, ArchiveUnusable, OSError)
_OF_THE_DISK = (
    *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ESTALE),
    *(errno.EACCES, errno.EPERM, errno.EMFILE, errno.ENFILE, errno.ENOMEM),
)


def is_outage(error: Exception) -> bool:
    """Waiting mends no missing file, overlong name or timeout, though each is an OSError."""
    return error.errno in _OF_THE_DISK if isinstance(error, OSError) else isinstance(error, OUTAGES)


def explain(error: Exception) -> str:
    if isinstance(error, ResponseError):  # the rest of its text may quote the command
        return f"Redis refuses commands ({type(error).__name__}). Check its memory and its disk."
    if isinstance(error, RedisError):
        return "Redis is not answering. Check that it runs, and redis.url."
    if isinstance(error, OSError):
        cause = error.strerror or type(error).__name__
        return f"Cannot use the home folder: {cause}. Check its space and rights."
    return str(error)


def report(error: Exception) -> None:
    log.error("%s Messages wait until then.", explain(error))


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
