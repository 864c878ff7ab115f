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
)
# Why Redis may refuse a command for a while, by the code that it gives.
_REDIS_REFUSALS = {
    "BUSY": tr("Redis is busy with a script. If that lasts, send it SCRIPT KILL."),
    "LOADING": tr("Redis is loading its data, and will answer when it has."),
    "MASTERDOWN": tr("Redis is a replica with no primary. Promote it, or correct redis.url."),
    "MISCONF": tr("Redis cannot write to its disk. Check the disk's space and rights."),
    "NOPERM": tr("Redis forbids a command that the bot needs. `rapport doctor` names it."),
    "NOREPLICAS": tr(
        "Redis has too few replicas to take a write. Start one, or lower `min-replicas-to-write`."
    ),
    "NOSCRIPT": tr("Redis has lost a script that it was just given, as in a failover."),
    "OOM": tr("Redis is out of memory. Raise its `maxmemory`."),
    "READONLY": tr(
        "Redis is a read-only replica. Unless a failover is under way, give redis.url the "
        "primary's address."
    ),
}
_REFUSAL_CODE = re.compile(rf"\b({'|'.join(_REDIS_REFUSALS)})\b")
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
        return refusal_code(error) is not None
    return isinstance(error, OSError) and error.errno in _DISK_ERRORS


def refusal_code(error: redis_errors.RedisError) -> str | None:
    """Return the code of a refusal that may pass, such as `READONLY`, or None for other errors."""
    # The library takes some codes off the text. Redis 6 puts a script's code in the middle.
    found = _REFUSAL_CODE.search(f"{error.status_code} {error}")
    return found[0] if found else None


def explain(error: Exception) -> str:
    """Return an outage's cause and fix, for the operator."""
    if isinstance(error, redis_errors.RedisError):
        return _explain_redis(error)
    if isinstance(error, OSError):
        return tr(
            "Cannot use the home folder: {cause}. Check its space and rights.",
            cause=error.strerror or type(error).__name__,
        )
    return error_text(error)


def _explain_redis(error: redis_errors.RedisError) -> str:
    """Word the error anew, since its own text may quote the command."""
    if code := refusal_code(error):
        return _REDIS_REFUSALS[code]
    if isinstance(error, redis_errors.AuthenticationError):
        return tr("Redis refuses the password. Check redis.url.")
    if isinstance(error, redis_errors.ResponseError):
        return tr("Redis refuses commands ({kind}). See its log.", kind=type(error).__name__)
    # A Redis that syncs every write exits when its disk is full.
    return tr("Redis is not answering. Check that it runs, that its disk has room, and redis.url.")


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
