"""Runs the timers. Every worker has its own, and the stores see that nothing is done twice."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from gateway import outages

log = logging.getLogger(__name__)


class Timer(NamedTuple):
    """A job to run at once, and then at an interval."""

    job: Callable[[], Awaitable[None]]
    seconds: float


class Schedule:
    """Some timers. A job that fails simply runs again at its next time.

    They follow the monotonic clock. A scheduler that follows the time of day would stop them all
    for an hour when the clock is set back by one.
    """

    def __init__(self, timers: Sequence[Timer]) -> None:
        self._timers = timers
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        self._tasks = [asyncio.create_task(self._repeat(timer)) for timer in self._timers]

    async def stop(self) -> None:
        """Cancel the jobs that are running, and wait for them to end."""
        tasks = self._tasks
        self._tasks = []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _repeat(self, timer: Timer) -> None:
        while True:
            began_at = time.monotonic()
            try:
                with outages.tolerated():
                    await timer.job()
            except Exception:  # nothing else would run the job again
                log.exception("A fault in a timer. It will run again.")
            if not self._tasks:  # a library has swallowed the cancellation
                return
            took = time.monotonic() - began_at
            await asyncio.sleep(timer.seconds - took % timer.seconds)
