"""Shows a reply while it is being made."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable

from adapters.base import Adapter
from adapters.errors import PlatformError
from adapters.messages import Progress, Target
from agent_core.archive.guards import Superseded
from agent_core.turn.question import Live
from gateway.outages import OUTAGES
from gateway.queues.leases import Lease
from gateway.queues.mail import Attempt
from gateway.queues.worker import wait

log = logging.getLogger(__name__)

FIRST_AFTER = 0.2  # seconds; a quicker reply needs no preview
_SHOW_TIMEOUT = 10


@contextlib.asynccontextmanager
async def previewing(
    adapter: Adapter,
    target: Target,
    lease: Lease,
    attempt: Attempt,
    save: Callable[[], Awaitable[None]],
) -> AsyncIterator[Live]:
    """Keeps `attempt.preview` up to date, so that the reply can take its place after a crash."""
    live, done = Live(), asyncio.Event()

    async def show() -> None:
        pause = FIRST_AFTER
        while not await wait(done, pause):
            pause = adapter.preview_interval(target.chat)
            try:
                if lease.valid:
                    progress = Progress(live.text, live.activity)
                    handle = await adapter.show(target, progress, attempt.preview)
                    if handle != attempt.preview:
                        attempt.preview = handle
                        await save()
            except (PlatformError, Superseded, *OUTAGES) as error:
                log.info("A preview was skipped (%s).", type(error).__name__)

    task = asyncio.create_task(show())
    try:
        yield live
    finally:
        # An update under way may be creating the message that the reply must replace.
        done.set()
        try:
            await asyncio.wait_for(task, _SHOW_TIMEOUT)
        except Exception:  # the reply matters more than its preview
            log.exception("A preview failed.")
