"""Shows a reply while it is being made."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from typing import NamedTuple

from adapters.errors import PlatformError
from adapters.messages import Progress
from agent_core.archive.guards import Superseded
from agent_core.turn.question import Live
from gateway.conversation.visit import Visit
from gateway.outages import outlast
from gateway.queues.worker import wait

log = logging.getLogger(__name__)

FIRST_AFTER = 0.2  # seconds; a quicker reply needs no preview
_SHOW_TIMEOUT = 10


class Preview(NamedTuple):
    live: Live
    showing: asyncio.Lock  # hold it to keep the preview still


@contextlib.asynccontextmanager
async def previewing(visit: Visit) -> AsyncIterator[Preview]:
    """Keeps `attempt.preview` up to date, so that the reply can take its place after a crash."""
    preview, done = Preview(Live(), asyncio.Lock()), asyncio.Event()

    async def show() -> None:
        pause = FIRST_AFTER
        while not await wait(done, pause):
            pause = visit.adapter.preview_interval(visit.item.message.chat)
            if visit.lease.valid and not preview.showing.locked():
                async with preview.showing:
                    await _update(visit, preview.live)

    task = asyncio.create_task(show())
    try:
        yield preview
    finally:
        # An update under way may be creating the message that the reply must replace.
        done.set()
        try:
            await asyncio.wait_for(task, _SHOW_TIMEOUT)
        except Exception:  # the reply matters more than its preview
            log.exception("A preview failed.")


async def _update(visit: Visit, live: Live) -> None:
    attempt, progress = visit.attempt, Progress(live.text, live.activity)
    try:
        handle = await visit.adapter.show(visit.target, progress, attempt.preview)
        if handle != attempt.preview:
            attempt.preview = handle
            await outlast(visit.save)  # or the reply would stand beside a forgotten preview
    except (PlatformError, Superseded) as error:
        log.info("A preview was skipped (%s).", type(error).__name__)
