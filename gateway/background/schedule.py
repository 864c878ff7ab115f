"""The timers. Each worker runs its own, and the stores see to it that nothing is done twice."""

import asyncio
import logging
import os
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from gateway import outages
from gateway.background import chores, idle, mirroring, reminders
from gateway.bot import Bot
from gateway.health import report, systemd
from gateway.outages import OUTAGES

log = logging.getLogger(__name__)


class Schedule:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self._ticks: set[asyncio.Task[object]] = set()
        self._scheduler = AsyncIOScheduler(timezone=UTC)

    def start(self) -> None:
        timers: dict[Callable[[Bot], Awaitable[None]], float] = {
            idle.sweep: 0.5,
            reminders.fire: 1,
            self._pulse: 1,
            self._heartbeat: 2,
            chores.plan_retention: 2,
        }
        if self._bot.honcho:
            timers |= {mirroring.find_work: 0.5, mirroring.audit: 2}
        for job, seconds in timers.items():
            self._scheduler.add_job(
                self._tick,
                "interval",
                [job],
                seconds=seconds,
                next_run_time=datetime.now(UTC),
                misfire_grace_time=None,
            )
        self._scheduler.start()

    async def stop(self) -> None:
        self._scheduler.shutdown(wait=False)
        await asyncio.sleep(0)  # it shuts down, and cancels its jobs, in the loop's next round
        await asyncio.gather(*self._ticks, return_exceptions=True)
        try:
            await report.publish(self._bot.shared, self._name, None)
        except OUTAGES as error:
            outages.report(error)

    async def _tick(self, job: Callable[[Bot], Awaitable[None]]) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._ticks.add(task)
        try:
            await job(self._bot)
        except OUTAGES as error:
            outages.report(error)
        except asyncio.CancelledError:  # APScheduler would log the shutdown as a failure
            log.debug("A timer was stopped.")
        finally:
            self._ticks.discard(task)

    async def _pulse(self, bot: Bot) -> None:
        """Apart from the heartbeat, since a store that hangs is no reason to restart the bot."""
        bot.metrics.beat = time.monotonic()
        systemd.notify("WATCHDOG=1")

    async def _heartbeat(self, bot: Bot) -> None:
        metrics, answered = bot.metrics, False
        try:
            await bot.refresh_config()
            news = {"platforms": metrics.platforms, "reads": metrics.reads()}
            problems = list(filter(None, [metrics.outage, *bot.problems]))
            await report.publish(bot.shared, self._name, news | {"problems": problems})
            depths, age = await report.depths(bot.shared)
            answered = bool(await bot.archive.read(lambda tx: tx.value("SELECT 1")))
        finally:
            metrics.stores_answer = answered and not bot.draining
        metrics.age.set(age)
        for queue, depth in depths.items():
            metrics.depth.labels(queue).set(depth)
