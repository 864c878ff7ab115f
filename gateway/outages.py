"""Tells an outage of Rapport's own stores, which is waited out, from a bug, which is not."""

import asyncio
import contextlib
import errno
import logging
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from redis import exceptions as redis_errors

from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
from common.backoff import STORE_BACKOFF
from common.i18n import error_text, tr

log = logging.getLogger(__name__)
T = TypeVar("T")


class RedisUnavailable(Exception):
    """Redis cannot be reached or started. The message names the fix, and holds no password."""


_ALWAYS_OUTAGES = (
    ArchiveUnavailable,
    ArchiveUnusable,
    RedisUnavailable,
    redis_errors.ConnectionError,
    redis_errors.TimeoutError,
    redis_errors.InvalidResponse,
    redis_errors.OutOfMemoryError,
    redis_errors.ReadOnlyError,
    redis_errors.MasterDownError,
    redis_errors.NoPermissionError,
)
# The same conditions, as Redis words those that have no class or that arise inside a script.
_REDIS_REFUSAL = re.compile(r"\b(MISCONF|BUSY|LOADING|READONLY|OOM|NOREPLICAS|MASTERDOWN)\b")
_DISK_ERRORS = {
    errno.EACCES,
    errno.EDQUOT,
    errno.EFBIG,
    errno.EIO,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
    errno.ENOSPC,
    errno.EPERM,
    errno.EROFS,
    errno.ESTALE,
}


def is_outage(error: BaseException) -> bool:
    """Say whether an error means that Redis, the archive or the disk is out of service.

    Waiting mends no missing file and no fault in a Lua script, so those are not outages.
    """
    if isinstance(error, _ALWAYS_OUTAGES):
        return True
    if isinstance(error, redis_errors.ResponseError):
        return _REDIS_REFUSAL.search(str(error)) is not None
    return isinstance(error, OSError) and error.errno in _DISK_ERRORS


def explain(error: Exception) -> str:
    """Return an outage's cause and fix, for the operator."""
    if isinstance(error, redis_errors.ResponseError):  # its own text may quote the command
        return tr(
            "Redis refuses commands ({kind}). Check its memory and its disk.",
            kind=type(error).__name__,
        )
    if isinstance(error, redis_errors.RedisError):
        return tr("Redis is not answering. Check that it runs, and redis.url.")
    if isinstance(error, OSError):
        return tr(
            "Cannot use the home folder: {cause}. Check its space and rights.",
            cause=error.strerror or type(error).__name__,
        )
    return error_text(error)


def report(error: Exception) -> None:
    """Log an outage."""
    log.error("%s Messages wait until then.", explain(error))


@contextlib.contextmanager
def tolerated() -> Iterator[None]:
    """Log an outage and go on, for work that will come round again. Other errors are raised."""
    try:
        yield
    except Exception as error:
        if not is_outage(error):
            raise
        report(error)


async def retry_until_available(attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeat an attempt until the stores are back. It must be safe to do twice."""
    failures = 0
    while True:
        try:
            return await attempt()
        except Exception as error:
            if not is_outage(error):
                raise
            failures += 1
            if failures > 1:  # a connection that went stale fails once, and that is no outage
                report(error)
        await asyncio.sleep(STORE_BACKOFF.delay(failures))
