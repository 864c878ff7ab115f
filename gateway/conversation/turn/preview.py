"""Shows a reply in the chat while it is being made."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from typing import NamedTuple

from adapters.errors import PlatformError
from adapters.messages import Progress
from agent_core.archive.fences import Superseded
from agent_core.turn.request import ReplyProgress
from common.i18n import render
from gateway.conversation.batch.context import BatchContext
from gateway.outages import retry_until_available
from gateway.queues.worker import wait_for

log = logging.getLogger(__name__)

FIRST_AFTER = 0.2  # seconds; a quicker reply needs no preview
_LAST_UPDATE_SECONDS = 10


class Preview(NamedTuple):
    """What is being shown, and a lock to hold in order to keep it still."""

    progress: ReplyProgress
    updating: asyncio.Lock


@contextlib.asynccontextmanager
async def previewing(batch: BatchContext) -> AsyncIterator[Preview]:
    """Show the turn's progress until the block ends.

    The preview's handle is stored with the attempt, so that the reply can take its place even
    after a crash.
    """
    preview = Preview(ReplyProgress(), asyncio.Lock())
    done = asyncio.Event()
    task = asyncio.create_task(_keep_updating(batch, preview, done))
    try:
        yield preview
    finally:
        done.set()
        try:
            # An update under way may be creating the message that the reply must replace.
            await asyncio.wait_for(task, _LAST_UPDATE_SECONDS)
        except Exception:  # the reply matters more than its preview
            log.exception("A preview failed.")


async def clear_preview(batch: BatchContext) -> None:
    """Take away a preview that no reply will replace."""
    if not batch.attempt.preview:
        return
    try:
        await batch.adapter.clear(batch.target, batch.attempt.preview)
    except PlatformError as error:
        log.warning("A preview could not be removed: %s", error)


async def _keep_updating(batch: BatchContext, preview: Preview, done: asyncio.Event) -> None:
    if batch.main_item.is_scheduled:  # nobody is waiting for it, and it may have nothing to report
        return
    pause = FIRST_AFTER
    while not await wait_for(done, pause):
        if not (batch.calls_bot or preview.progress.text):
            continue  # the model may yet find that the message was not meant for it
        if batch.mailbox.unsent and not batch.attempt.preview:
            continue  # it would stand above the replies that are still to be sent
        pause = batch.adapter.preview_interval(batch.main_item.message.chat)
        if batch.lease.valid and not preview.updating.locked():
            async with preview.updating:
                await _update(batch, preview.progress)


async def _update(batch: BatchContext, progress: ReplyProgress) -> None:
    attempt = batch.attempt
    activity = render(progress.activity, batch.reader)
    try:
        shown = Progress(progress.text, activity, batch.language)
        handle = await batch.adapter.show(batch.target, shown, attempt.preview)
        if handle != attempt.preview:
            attempt.preview = handle
            await retry_until_available(batch.save_attempt)
    except (PlatformError, Superseded) as error:
        log.info("A preview was skipped (%s).", type(error).__name__)
