"""Works through a conversation: starts each batch that may start, and sends the replies."""

import asyncio
import logging
import math
import time
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, NamedTuple

from adapters.base import Adapter
from gateway import outages
from gateway.conversation import afterthoughts, batching, chatter, scheduling, stopping
from gateway.conversation.attempts import Try
from gateway.conversation.batch.context import BatchContext
from gateway.conversation.batch.dependencies import Dependencies
from gateway.conversation.scheduling import Batch, Plan, Situation
from gateway.conversation.turn import held_up
from gateway.conversation.turn.waiting import WaitingRoom
from gateway.queues.held_mailbox import HeldMailbox
from gateway.queues.items import Attempt
from gateway.queues.leases import Lease, RunAgain
from gateway.queues.mailboxes import InboxEntry, OutboxEntry, stored_at
from gateway.queues.windows import LeasedWindows
from gateway.queues.worker import wait_for

log = logging.getLogger(__name__)

PATIENCE = 2  # seconds that a message waits in an outage before its sender is told
POLL_SECONDS = 2  # in case an announcement of new entries is missed
_CHATTER_PAUSE = 0.15  # seconds at most, so that a chat is not planned anew for each message


@dataclass
class ConversationRunner:
    """Handles the conversations of one platform.

    Attributes:
        draining: The bot is stopping, so replies still go out but no new batch is begun.
        turns: How many run now, in all its conversations.
    """

    deps: Dependencies
    adapter: Adapter
    waiting: WaitingRoom
    draining: bool = False
    turns: int = 0

    async def run(self, lease: Lease) -> RunAgain | None:
        """Work on the conversation that a lease holds, until it has nothing left to do now."""
        return await _Supervisor(self, lease).run()


class _Running(NamedTuple):
    batch: Batch
    tried: Try | None  # chatter has none


class _Supervisor:
    """Owns the tasks of one held conversation: one for each running batch, and one that sends."""

    def __init__(self, runner: ConversationRunner, lease: Lease) -> None:
        self._runner = runner
        self._deps = runner.deps
        self._lease = lease
        self._mailbox = HeldMailbox(runner.deps.state.mailboxes, lease)
        self._windows = LeasedWindows(runner.deps.state.windows, lease)
        self._running: dict[asyncio.Task[None], _Running] = {}
        self._sending: asyncio.Task[None] | None = None
        self._send_at = 0.0  # after a delivery has failed
        self._stops: dict[str, BatchContext] = {}  # by the id of each /stop, the batch it ends
        self._late_stops: set[str] = set()  # ids of those whose turn another had stopped
        self._told: set[str] = set()  # ids of entries behind one that waits for the model

    async def run(self) -> RunAgain | None:
        try:
            return await self._supervise()
        except Exception:
            # What is known of the mailbox may now be wrong. Each turn resumes from its last step.
            await self._cancel_all()
            with outages.tolerated():
                for _, tried in self._running.values():
                    if tried:
                        await tried.record_no_crash()
            raise
        finally:
            await self._cancel_all()
            self._runner.turns -= self._count_turns()

    async def _supervise(self) -> RunAgain | None:
        while True:
            self._lease.news.clear()
            self._collect_ended_tasks()
            await self._mailbox.refresh()
            self._send_next_reply()
            plan = await self._start_batches()

            again_in = min(plan.retry_in, self._until_next_delivery())
            is_busy = self._running or self._sending or plan.look_in < math.inf
            if not (is_busy or self._lease.news.is_set()):
                return RunAgain(again_in) if again_in < math.inf else None
            await wait_for(self._lease.news, min(plan.look_in, again_in, POLL_SECONDS))
            if storing := self._storing_chatter():
                await asyncio.wait(storing, timeout=_CHATTER_PAUSE)

    # Batches

    async def _start_batches(self) -> Plan:
        await self._carry_out_stops()
        if self._runner.draining:
            return Plan(retry_in=0 if self._mailbox.inbox and not self._is_working else math.inf)
        self._pass_on_afterthoughts()
        plan = scheduling.plan(self._situation())
        for batch in plan.batches:
            self._start(batch)
        if plan.retry_in < math.inf:
            plan.retry_in = min(plan.retry_in, await self._tell_those_who_wait())
        return plan

    def _pass_on_afterthoughts(self) -> None:
        for batch, tried in self._running.values():
            if tried is None or tried.batch.afterthought.done():
                continue
            if afterthoughts.has_come(batch, tried.batch.attempt, self._mailbox):
                tried.batch.afterthought.set_result(None)

    def _situation(self) -> Situation:
        mailbox = self._mailbox
        return Situation(
            inbox=[entry for entry in mailbox.inbox.values() if entry.id not in self._stops],
            attempts=self._runner.waiting.postponing(self._lease.name, mailbox.attempts),
            running=[batch for batch, _ in self._running.values()],
            known_since=mailbox.known_since,
            now=time.time(),
            room=self._room_for_turns(),
            has_unsent=mailbox.unsent > 0,
            is_sending=self._sending is not None,
        )

    def _room_for_turns(self) -> int:
        """A conversation can always run one turn, however busy the others are."""
        own = self._count_turns()
        spare = self._deps.config.limits.concurrent_turns - self._runner.turns
        return max(min(scheduling.MAX_TURNS - own, spare), 1 - own)

    def _storing_chatter(self) -> list[asyncio.Task[None]]:
        return [task for task, (batch, _) in self._running.items() if batch.is_chatter]

    def _count_turns(self) -> int:
        return sum(batch.is_turn for batch, _ in self._running.values())

    def _start(self, batch: Batch) -> None:
        if batch.is_chatter:
            each = [self._context([entry]) for entry in batch.entries]
            self._running[self._spawn(chatter.remember_all(each))] = _Running(batch, tried=None)
            return
        context = self._context(batch.entries, batch.attempt)
        context.attempt.fresh = batch.is_new
        context.attempt.entry_ids = [entry.id for entry in batch.entries]
        context.attempt.is_gathering = False
        tried = Try(context, self._runner.waiting)
        self._running[self._spawn(tried.run())] = _Running(batch, tried)
        self._runner.turns += batch.is_turn

    def _context(self, entries: list[InboxEntry], attempt: Attempt | None = None) -> BatchContext:
        return BatchContext(
            deps=self._deps,
            adapter=self._runner.adapter,
            mailbox=self._mailbox,
            windows=self._windows,
            entries=entries,
            attempt=attempt or Attempt([entry.id for entry in entries]),
        )

    def _context_of(self, first: InboxEntry) -> BatchContext:
        """Return the batch that begins with an entry, and that is not running."""
        attempt = self._mailbox.attempts.get(first.id)
        inbox = self._mailbox.inbox.values()
        return self._context(scheduling.entries_of(attempt, inbox) if attempt else [first], attempt)

    def _running_batch_of(self, entry: InboxEntry) -> BatchContext | None:
        for batch, tried in self._running.values():
            if tried and any(one.id == entry.id for one in batch.entries):
                return tried.batch
        return None

    def _is_running(self, batch: BatchContext) -> bool:
        return any(tried and tried.batch is batch for _, tried in self._running.values())

    # /stop, and waiting for the model

    async def _carry_out_stops(self) -> None:
        # If a batch has ended by itself, its /stop is looked at afresh.
        self._stops = {id: batch for id, batch in self._stops.items() if self._is_running(batch)}
        for stop in list(filter(stopping.is_stop, self._mailbox.inbox.values())):
            is_taken = stop.id in self._stops or self._running_batch_of(stop)
            if is_taken or stop.id in self._late_stops:
                continue
            first = await stopping.find_turn(self._deps, self._mailbox, stop)
            if first is None:
                continue
            running = self._running_batch_of(first)
            if running is None:
                await Try(self._context_of(first), self._runner.waiting).end_by(stop)
            elif running.stop.done():
                self._late_stops.add(stop.id)
            else:
                self._stops[stop.id] = running
                running.stop.set_result(stop)

    async def _tell_those_who_wait(self) -> float:
        """Tell whoever has not heard that their message waits. Return when to look again."""
        look_in = math.inf
        held: list[InboxEntry] = []  # those that wait for the model, as their senders know
        for entry in list(self._mailbox.inbox.values()):
            attempt = self._mailbox.attempts.get(entry.id)
            error = self._runner.waiting.cause_of(self._lease.name, entry.id)
            if attempt and error and not attempt.told:
                patience_left = stored_at(entry.id) + PATIENCE - time.time()
                if patience_left > 0:
                    look_in = min(look_in, patience_left)
                else:
                    batch = self._context_of(entry)
                    await held_up.tell_sender(batch, error)
                    await batch.save_attempt()
            if attempt:
                if attempt.told:
                    held.append(entry)
            elif batching.is_question(entry) and scheduling.waits_for_any(entry, held):
                held.append(entry)
                await self._tell_next_in_line(entry)
        return look_in

    async def _tell_next_in_line(self, entry: InboxEntry) -> None:
        if entry.id not in self._told and not self._running_batch_of(entry):
            self._told.add(entry.id)
            await held_up.tell_next_in_line(self._context([entry]))

    # Replies

    def _send_next_reply(self) -> None:
        if time.monotonic() >= self._send_at and (reply := self._mailbox.begin_delivery()):
            self._sending = self._spawn(self._send(reply))

    async def _send(self, reply: OutboxEntry) -> None:
        again = await self._deps.delivery(self._runner.adapter, self._lease, reply).run()
        if again:
            self._send_at = time.monotonic() + again.after
        # A busy conversation keeps its lease, so here only the failures in a row are counted.
        self._lease.tries = self._lease.tries + 1 if again else 1
        self._mailbox.end_delivery(left_outbox=again is None)

    def _until_next_delivery(self) -> float:
        if self._sending or not self._mailbox.unsent:
            return math.inf
        return max(self._send_at - time.monotonic(), 0)

    # Tasks

    @property
    def _tasks(self) -> list[asyncio.Task[None]]:
        return [*self._running, *([self._sending] if self._sending else [])]

    @property
    def _is_working(self) -> bool:
        return bool(self._tasks)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._lease.news.set())
        return task

    def _collect_ended_tasks(self) -> None:
        """Forget the tasks that have ended, and raise what one of them has raised."""
        for task in self._tasks:
            if not task.done():
                continue
            task.result()
            if task is self._sending:
                self._sending = None
            else:
                self._runner.turns -= self._running.pop(task).batch.is_turn

    async def _cancel_all(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
