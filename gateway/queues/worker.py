"""Works a queue: takes what is due, keeps its leases alive, and gives them back when done."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

from redis.asyncio import Redis

from agent_core.archive.fences import FencedOff, Superseded
from common.backoff import BACKGROUND_BACKOFF, STORE_BACKOFF
from gateway import outages
from gateway.queues.leases import LEASE_SECONDS, Lease, Queue, RunAgain

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5  # for work that falls due by the clock; new work is announced
_RENEW_SECONDS = LEASE_SECONDS / 4
_CLEAN_UP_SECONDS = 4  # that a cancelled job gets before it is cancelled again

# Does the work of one name, and returns None once that is finished.
Job = Callable[[Lease], Awaitable[RunAgain | None]]


async def wait_for(event: asyncio.Event, seconds: float) -> bool:
    """Wait for an event for a while, and say whether it is set."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


class Worker:
    """Runs a job for each name of a queue that falls due.

    Args:
        capacity: Gives the number of jobs that may run at once.
    """

    def __init__(self, queue: Queue, job: Job, capacity: Callable[[], int]) -> None:
        self.queue = queue
        self._job = job
        self._capacity = capacity
        self._running: dict[asyncio.Task[None], Lease] = {}
        self._cleaning_up_until: dict[asyncio.Task[None], float] = {}
        self._renewed_at = 0.0
        self._wake = asyncio.Event()
        self._draining = False

    @property
    def busy_share(self) -> float:
        """How much of the capacity is in use, from 0 to 1."""
        return min(len(self._running) / self._capacity(), 1)

    def announce(self, name: str) -> None:
        """Tell the job that holds a name of new work for it, or else wake the worker."""
        held = [lease for lease in self._running.values() if lease.name == name]
        for lease in held:
            lease.announcements += 1
            lease.news.set()
        if not held:
            self._wake.set()

    async def run(self) -> None:
        """Work the queue until cancelled."""
        while True:
            self._wake.clear()
            with outages.tolerated():
                # Renewal comes first, so that after a pause this worker does not succeed itself.
                await self._renew_leases()
                await self._claim_due_work()
            await wait_for(self._wake, POLL_SECONDS)

    async def drain(self, seconds: float, hurry: asyncio.Event) -> None:
        """Take no more work, let the running jobs finish for a while, and hand the rest back."""
        self._draining = True
        deadline = time.monotonic() + seconds
        while self._running and time.monotonic() < deadline and not hurry.is_set():
            await asyncio.wait(self._running, timeout=0.1)
        unfinished = list(self._running.values())
        while self._running:
            await asyncio.wait(self._cancel(lambda lease: True), timeout=1)
        await asyncio.gather(*(self._release(lease, RunAgain(0)) for lease in unfinished))

    async def _renew_leases(self) -> None:
        if self._running and time.monotonic() > self._renewed_at + _RENEW_SECONDS:
            await self.queue.renew(list(self._running.values()))
            self._renewed_at = time.monotonic()
            self._cancel(lambda lease: lease.lost)

    async def _claim_due_work(self) -> None:
        room = self._capacity() - len(self._running)
        if room <= 0 or self._draining:
            return
        for lease in await self.queue.claim(room):
            if self._draining:  # it began while the claim was on its way
                await self._release(lease, RunAgain(0))
            else:
                self._start(lease)

    def _start(self, lease: Lease) -> None:
        # After a flush, or a pause at the wrong moment, this worker can be its own successor.
        predecessors = self._cancel(lambda other: other.name == lease.name)
        task = asyncio.create_task(self._run_job(lease, predecessors))
        self._running[task] = lease
        task.add_done_callback(self._on_job_done)

    def _cancel(self, chosen: Callable[[Lease], bool]) -> list[asyncio.Task[None]]:
        """Cancel the jobs of the chosen leases, and return their tasks."""
        tasks = [task for task, lease in self._running.items() if chosen(lease)]
        for task in tasks:
            if time.monotonic() > self._cleaning_up_until.get(task, 0):
                self._cleaning_up_until[task] = time.monotonic() + _CLEAN_UP_SECONDS
                task.cancel()
        return tasks

    def _on_job_done(self, task: asyncio.Task[None]) -> None:
        if len(self._running) >= self._capacity():
            self._wake.set()
        del self._running[task]
        self._cleaning_up_until.pop(task, None)

    async def _run_job(self, lease: Lease, predecessors: list[asyncio.Task[None]]) -> None:
        if predecessors:
            await asyncio.wait(predecessors)
        try:
            again = await self._job(lease)
        except Superseded as error:
            log.warning("Another worker has taken over %s.", lease.fence.work)
            if isinstance(error, FencedOff):  # perhaps only the archive knows of a later lease
                with outages.tolerated():
                    await self.queue.skip_tokens(up_to=error.token)
            again = RunAgain(STORE_BACKOFF.delay(lease.tries))
        except Exception as error:  # a fault in one job must not end the others
            if outages.is_outage(error):
                outages.report(error)
                again = RunAgain(STORE_BACKOFF.delay(lease.tries))
            else:
                log.exception("A fault in %s. It will be tried again.", lease.fence.work)
                again = RunAgain(BACKGROUND_BACKOFF.delay(lease.tries))
        await self._release(lease, again)

    async def _release(self, lease: Lease, again: RunAgain | None) -> None:
        try:
            with outages.tolerated():  # the lease then runs out instead
                await self.queue.release(lease, again)
        except Superseded:
            log.debug("%s was no longer this worker's to give back.", lease.fence.work)
        if again is not None or lease.news.is_set():
            self._wake.set()


async def relay_announcements(redis: Redis, workers: Sequence[Worker]) -> None:
    """Pass each queue's announcements to its worker. If one is missed, polling finds the work."""
    by_channel = {worker.queue.key: worker for worker in workers}

    async def listen() -> None:
        async with redis.pubsub(ignore_subscribe_messages=True) as subscription:
            await subscription.subscribe(*by_channel)
            while True:
                if message := await subscription.get_message(timeout=30):
                    by_channel[message["channel"]].announce(message["data"])

    await outages.retry_until_available(listen)
