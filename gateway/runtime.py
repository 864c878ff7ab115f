"""Starts a bot's workers and timers, owns their tasks, and winds them down in order."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from functools import partial
from typing import Any, NamedTuple

from agent_core.archive import reminders
from common.i18n import tr
from gateway.background.mirroring import AUDITED
from gateway.background.schedule import Schedule, Timer
from gateway.background.spare import BACKGROUND_JOBS, jobs_allowed
from gateway.bot import Bot
from gateway.cleanup import RECONCILED
from gateway.config.errors import ConfigError
from gateway.dashboard import server
from gateway.outages import retry_until_available
from gateway.platforms.connection import Connection
from gateway.queues.worker import Worker, relay_announcements

DRAIN_SECONDS = 20  # within the 30 that the systemd unit and the compose files allow
_WATCH_SECONDS = 0.2


class _PlatformWorkers(NamedTuple):
    connection: Connection
    listener: Worker  # holds the platform's one connection, if no other process does
    conversations: Worker


class Runtime:
    """One process's share of a bot's work.

    Args:
        hurry: Setting it cuts the drain short.
    """

    def __init__(self, bot: Bot, hurry: asyncio.Event | None = None) -> None:
        self._bot = bot
        self._hurry = hurry or asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._platforms = [self._workers_for(platform) for platform in bot.adapters]
        self._background = self._background_workers()
        self._schedule = Schedule(self._timers())

    @contextlib.asynccontextmanager
    async def running(self, drain: float = DRAIN_SECONDS) -> AsyncIterator[None]:
        """Run the bot until the block ends, then give replies under way `drain` seconds."""
        await retry_until_available(self._prepare)
        self._start()
        try:
            yield
        finally:
            await self._stop(drain)

    async def until_done(self) -> None:
        """Return when the terminal is left. Raise if nothing can work, or a worker has died."""
        connections = [platform.connection for platform in self._platforms]
        while not any(connection.ended for connection in connections):
            if all(connection.refused for connection in connections):
                raise ConfigError(tr("No platform lets the bot in, so it stops. The log says why."))
            for task in self._tasks:
                if task.done():
                    task.result()
            await asyncio.sleep(_WATCH_SECONDS)

    def _workers_for(self, platform: str) -> _PlatformWorkers:
        bot = self._bot
        connection = Connection(bot.adapters[platform], bot.metrics, bot.new_intake)
        return _PlatformWorkers(
            connection=connection,
            listener=Worker(bot.state.queue(f"listen:{platform}"), connection.listen, lambda: 1),
            conversations=Worker(
                bot.state.mailboxes.queue(platform),
                bot.runners[platform].run,
                lambda: bot.config.limits.concurrent_turns,
            ),
        )

    def _background_workers(self) -> list[Worker]:
        bot = self._bot
        can_wait = {
            bot.state.reflections: bot.summaries.reflect,
            bot.state.indexing: bot.indexing.refresh,
            bot.state.backfills: bot.backfills.run,
        }
        # A compression keeps a live session's prompt short. The other two carry out erasures.
        cannot_wait = {
            bot.state.compressions: bot.summaries.compress_if_needed,
            bot.state.chores: bot.chores.run,
        }
        if bot.mirroring:
            cannot_wait[bot.state.mirroring] = bot.mirroring.mirror
        return [
            *(Worker(queue, job, self._spare_jobs) for queue, job in can_wait.items()),
            *(Worker(queue, job, lambda: BACKGROUND_JOBS) for queue, job in cannot_wait.items()),
        ]

    def _spare_jobs(self) -> int:
        shares = [platform.conversations.busy_share for platform in self._platforms]
        return jobs_allowed(max(shares, default=0), self._bot.model.outages)

    def _timers(self) -> list[Timer]:
        bot = self._bot
        timers = [
            Timer(bot.idle_sessions.sweep, seconds=0.5),
            Timer(bot.reminder_timer.fire_due, seconds=1),
            Timer(bot.relays.queue_due, seconds=1),
            Timer(bot.question_notices.send_due, seconds=300),
            Timer(bot.spend_watch.warn_admins, seconds=1),
            Timer(bot.heartbeat.pulse, seconds=1),
            Timer(bot.heartbeat.publish, seconds=2),
            Timer(bot.chores.plan, seconds=2),
            Timer(bot.surveys.keep_fresh, seconds=2),
            Timer(bot.indexing.queue_due, seconds=2),
            Timer(bot.backfills.queue_unfinished, seconds=2),
        ]
        if bot.mirroring:
            timers.append(Timer(bot.mirroring.queue_due_places, seconds=0.5))
            timers.append(Timer(bot.mirroring.audit, seconds=2))
        return timers

    async def _prepare(self) -> None:
        """Look again at whatever may have changed while the bot was stopped."""
        bot = self._bot
        await bot.state.cache.pop(RECONCILED)
        await bot.state.cache.pop(AUDITED)
        await bot.archive.write(reminders.restore_set_aside)  # an upgrade may read them
        await bot.alerts.report_ignored_settings()

    def _start(self) -> None:
        workers = list(self._background)
        for platform in self._platforms:
            workers += [platform.listener, platform.conversations]
        self._spawn(self._bot.start())
        self._spawn(self._bot.model_watch.run())
        self._spawn(server.serve(self._bot.dashboard))
        self._spawn(relay_announcements(self._bot.state.redis, workers))
        for worker in self._background:
            self._spawn(worker.run())
        for platform in self._platforms:
            self._spawn(self._serve(platform))
        self._schedule.start()

    async def _stop(self, drain: float) -> None:
        bot = self._bot
        bot.heartbeat.draining = True
        bot.metrics.stores_available = False
        for runner in bot.runners.values():
            runner.draining = True

        await asyncio.gather(
            *(worker.drain(0, self._hurry) for worker in self._background),
            *(platform.listener.drain(0, self._hurry) for platform in self._platforms),
            *(platform.conversations.drain(drain, self._hurry) for platform in self._platforms),
        )
        await self._schedule.stop()
        await bot.heartbeat.sign_off()
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await bot.chores.before_stopping()
        await bot.close()

    async def _serve(self, platform: _PlatformWorkers) -> None:
        """Sign in to a platform, then listen to it and answer its conversations."""
        await platform.connection.open()
        name = platform.connection.platform
        self._bot.surveys.adapters[name] = self._bot.adapters[name]
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_keep_connection_queued(platform.listener))
            tasks.create_task(platform.listener.run())
            tasks.create_task(platform.conversations.run())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(asyncio.create_task(work))


async def _keep_connection_queued(listener: Worker) -> None:
    """Queue the job of listening again and again, since Redis may be flushed."""
    while True:
        await retry_until_available(partial(listener.queue.ensure, ["connection"]))
        await asyncio.sleep(1)
