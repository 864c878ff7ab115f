"""Runs work that must not be cut off halfway."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")


async def finish_if_cancelled(work: Awaitable[T]) -> T:
    """Await some work, which ends before a cancelled caller does. A second cancel cuts it off."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        task.add_done_callback(_report_failure)
        await asyncio.gather(task, return_exceptions=True)
        raise


def _report_failure(task: asyncio.Future[T]) -> None:
    """The caller will see only its cancellation. An error's text may quote somebody's words."""
    if not task.cancelled() and (error := task.exception()):
        log.info("Work that was being cancelled has failed (%s).", type(error).__name__)
