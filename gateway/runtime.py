"""Starts a bot's workers, owns their tasks, and winds them down in order."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from functools import partial
from typing import Any

from gateway import outages
from gateway.background import chores, mirroring, summaries
from gateway.background.schedule import Schedule
from gateway.bot import Bot
from gateway.config.errors import ConfigError
from gateway.conversation.runner import Runner
from gateway.platforms.connection import Connection
from gateway.queues.worker import Worker, relay

DRAIN_SECONDS = 20  # within the 30 that the systemd unit and the compose files allow
BACKGROUND_JOBS = 8  # of each kind, in each worker


class Runtime:
    def __init__(self, bot: Bot, hurry: asyncio.Event | None = None) -> None:
        """Setting `hurry` cuts the drain short."""
        self.bot, self.hurry, shared = bot, hurry or asyncio.Event(), bot.shared
        self.connections = [Connection(bot, adapter) for adapter in bot.adapters.values()]
        self._tasks: list[asyncio.Task[None]] = []
        self._listeners = [
            Worker(shared.queue(f"listen:{each.platform}"), each.listen, lambda: 1)
            for each in self.connections
        ]
        self._talkers = [
            Worker(
                shared.mail.queue(platform),
                Runner(bot, adapter).work,
                lambda: bot.config.limits.concurrent_turns,
            )
            for platform, adapter in bot.adapters.items()
        ]
        jobs = {
            shared.reflections: summaries.reflect,
            shared.compressions: summaries.compress,
            shared.chores: chores.run,
        }
        if bot.honcho:
            jobs[shared.mirroring] = mirroring.mirror
        self._background = [
            Worker(queue, partial(job, bot), lambda: BACKGROUND_JOBS) for queue, job in jobs.items()
        ]

    @contextlib.asynccontextmanager
    async def running(self, drain: float = DRAIN_SECONDS) -> AsyncIterator[None]:
        bot, schedule = self.bot, Schedule(self.bot)
        for memo in ("reconciled", "audited"):
            await outages.outlast(partial(bot.shared.forget, memo))
        self._spawn(bot.start())
        self._spawn(relay(bot.shared.redis, [*self._talkers, *self._background, *self._listeners]))
        for worker in self._background:
            self._spawn(worker.run())
        for parts in zip(self.connections, self._listeners, self._talkers, strict=True):
            self._spawn(self._serve(*parts))
        schedule.start()
        try:
            yield
        finally:
            bot.draining, bot.metrics.stores_answer = True, False
            await asyncio.gather(
                *(worker.drain(0, self.hurry) for worker in (*self._listeners, *self._background)),
                *(worker.drain(drain, self.hurry) for worker in self._talkers),
            )
            await schedule.stop()
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)
            await chores.before_leaving(bot)
            await bot.close()

    async def until_done(self) -> None:
        """Returns when the terminal is left. Raises if nothing can work, or a worker has died."""
        while not any(connection.ended for connection in self.connections):
            if all(connection.refused for connection in self.connections):
                raise ConfigError("No platform lets the bot in, so it stops. The log says why.")
            for task in self._tasks:
                if task.done():
                    task.result()
            await asyncio.sleep(0.2)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(asyncio.create_task(work))

    async def _serve(self, connection: Connection, listener: Worker, talker: Worker) -> None:
        async def keep_wanted() -> None:
            while True:  # also after Redis has been flushed
                await outages.outlast(partial(listener.queue.ensure, ["connection"]))
                await asyncio.sleep(1)

        await connection.open()
        async with asyncio.TaskGroup() as group:
            for work in (keep_wanted(), listener.run(), talker.run()):
                group.create_task(work)
