"""Works a queue: takes what is due, keeps its leases alive, and gives it back when done."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

from redis.asyncio import Redis

from agent_core.archive.guards import Superseded
from gateway import outages
from gateway.outages import OUTAGES
from gateway.queues.leases import LEASE_SECONDS, Lease, Queue

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5  # for work that falls due by the clock; new work is announced
_CLEAN_UP_SECONDS = 4  # that a cancelled job gets before it is cancelled again
Job = Callable[[Lease], Awaitable[float | None]]  # returns the wait before it is to run again


async def wait(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


class Worker:
    def __init__(self, queue: Queue, job: Job, capacity: Callable[[], int]) -> None:
        self.queue, self._job, self._capacity = queue, job, capacity
        self._running: dict[asyncio.Task[None], Lease] = {}
        self._spared_until: dict[asyncio.Task[None], float] = {}
        self._wake = asyncio.Event()
        self._closing = False

    def announce(self, name: str) -> None:
        held = [lease for lease in self._running.values() if lease.name == name]
        for event in [lease.news for lease in held] or [self._wake]:
            event.set()

    async def run(self) -> None:
        renewed = 0.0
        while True:
            self._wake.clear()
            try:
                # First, so that after a pause this worker does not take over from itself.
                if self._running and time.monotonic() > renewed + LEASE_SECONDS / 4:
                    await self.queue.renew(list(self._running.values()))
                    renewed = time.monotonic()
                    self._cancel(lambda lease: not lease.until)
                room = self._capacity() - len(self._running)
                if room > 0 and not self._closing:
                    for lease in await self.queue.claim(room):
                        await self._begin(lease)
            except OUTAGES as error:
                outages.report(error)
            await wait(self._wake, POLL_SECONDS)

    async def drain(self, seconds: float, hurry: asyncio.Event) -> None:
        """Take no more, let what runs finish for a while, and hand the rest back."""
        self._closing, deadline = True, time.monotonic() + seconds
        while self._running and time.monotonic() < deadline and not hurry.is_set():
            await asyncio.wait(self._running, timeout=0.1)
        unfinished = list(self._running.values())
        while self._running:
            await asyncio.wait(self._cancel(lambda lease: True), timeout=1)
        await asyncio.gather(*(self._release(lease, 0) for lease in unfinished))

    async def _begin(self, lease: Lease) -> None:
        if self._closing:  # since it was claimed
            await self._release(lease, 0)
            return
        # After a flush, or a pause at the wrong moment, this worker can be its own successor.
        earlier = self._cancel(lambda other: other.name == lease.name)
        task = asyncio.create_task(self._work(lease, earlier))
        self._running[task] = lease
        task.add_done_callback(self._done)

    def _cancel(self, which: Callable[[Lease], bool]) -> list[asyncio.Task[None]]:
        tasks = [task for task, lease in self._running.items() if which(lease)]
        for task in tasks:
            if time.monotonic() > self._spared_until.get(task, 0):
                self._spared_until[task] = time.monotonic() + _CLEAN_UP_SECONDS
                task.cancel()
        return tasks

    def _done(self, task: asyncio.Task[None]) -> None:
        if len(self._running) >= self._capacity():
            self._wake.set()
        del self._running[task]
        self._spared_until.pop(task, None)

    async def _work(self, lease: Lease, earlier: list[asyncio.Task[None]]) -> None:
        if earlier:
            await asyncio.wait(earlier)
        try:
            again_in = await self._job(lease)
        except Superseded:
            log.warning("Another worker has taken over %s.", lease.fence.work)
            # In case only the archive knows of a later lease, as when Redis's clock was set back.
            again_in = outages.backoff(lease.tries, first=0.05, most=3)
        except OUTAGES as error:
            outages.report(error)
            again_in = outages.backoff(lease.tries, first=0.25, most=3)
        except Exception:  # a fault in one job must not end the others
            log.exception("A fault in %s. It will be tried again.", lease.fence.work)
            again_in = outages.backoff(lease.tries, most=600)
        await self._release(lease, again_in)

    async def _release(self, lease: Lease, again_in: float | None) -> None:
        try:
            await self.queue.release(lease, again_in)
        except Superseded:
            log.debug("%s was no longer this worker's to give back.", lease.fence.work)
        except OUTAGES as error:  # the lease runs out instead
            outages.report(error)
        if again_in is not None or lease.news.is_set():
            self._wake.set()


async def relay(redis: Redis, workers: Sequence[Worker]) -> None:
    """Pass on each queue's announcements. If one is missed, polling finds the work."""
    by_key = {worker.queue.key: worker for worker in workers}

    async def listen() -> None:
        async with redis.pubsub(ignore_subscribe_messages=True) as channel:
            await channel.subscribe(*by_key)
            while True:
                if message := await channel.get_message(timeout=30):
                    by_key[message["channel"]].announce(message["data"])

    await outages.outlast(listen)
