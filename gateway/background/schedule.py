"""Runs the timers. Every worker has its own, and the stores see that nothing is done twice."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from gateway import outages

log = logging.getLogger(__name__)

CLOCK_CHECK_SECONDS = 1


class Timer(NamedTuple):
    """A job to run at once, and then at an interval."""

    job: Callable[[], Awaitable[None]]
    seconds: float


class Schedule:
    """Some timers on APScheduler. A job that meets an outage simply runs again at its next time."""

    def __init__(self, timers: Sequence[Timer]) -> None:
        self._timers = timers
        self._running: set[asyncio.Task[object]] = set()
        self._scheduler = AsyncIOScheduler(timezone=UTC)
        self._clock_watch: asyncio.Task[None] | None = None

    def start(self) -> None:
        for timer in self._timers:
            self._scheduler.add_job(
                self._run,
                "interval",
                [timer],
                seconds=timer.seconds,
                next_run_time=datetime.now(UTC),
                misfire_grace_time=None,
            )
        self._scheduler.start()
        self._clock_watch = asyncio.create_task(self._watch_clock())

    async def stop(self) -> None:
        """Cancel the jobs that are running, and wait for them to end."""
        if self._clock_watch:
            self._clock_watch.cancel()
        self._scheduler.shutdown(wait=False)
        await asyncio.sleep(0)  # it shuts down, and cancels its jobs, in the loop's next round
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _watch_clock(self) -> None:
        """APScheduler follows the time of day, so a clock set back would pause every timer."""
        while True:
            await asyncio.sleep(CLOCK_CHECK_SECONDS)
            now = datetime.now(UTC)
            for job in self._scheduler.get_jobs():
                if job.next_run_time > now + job.trigger.interval:
                    job.modify(next_run_time=now)

    async def _run(self, timer: Timer) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._running.add(task)
        try:
            with outages.tolerated():
                await timer.job()
        except asyncio.CancelledError:  # APScheduler would log the shutdown as a failure
            log.debug("A timer was stopped.")
        finally:
            self._running.discard(task)
