"""Makes one try at a batch, and decides what a failure means."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from adapters.errors import Misconfigured, TryAgain
from agent_core.archive.epochs import Stale
from agent_core.archive.fences import Superseded
from agent_core.durations import DAY
from agent_core.model.errors import ModelBroke, ModelMisconfigured, ModelUnavailable
from common.backoff import PAID_BACKOFF, REPLY_BACKOFF
from common.i18n import tr
from gateway import outages
from gateway.background.model_watch import report_if_misconfigured
from gateway.conversation import batching, pipeline, stopping
from gateway.conversation.batch.context import BatchContext, StartOver, Stopped
from gateway.conversation.turn import held_up
from gateway.conversation.turn.waiting import WaitingRoom
from gateway.health import logs
from gateway.queues.items import Incoming, Outgoing, message_key
from gateway.queues.mailboxes import InboxEntry

log = logging.getLogger(__name__)

MAX_FAILURES = 3
MAX_CRASHES = 25  # most crashes have nothing to do with the message that they interrupt
MAX_WAIT = DAY  # for which a message waits for the model or its platform

APOLOGY = tr("Sorry, I couldn't handle that message, and have set it aside. Please try again.")


@dataclass
class Try:
    """One try at a batch. It ends with the batch finished, or with a time for the next try."""

    batch: BatchContext
    waiting: WaitingRoom
    _is_counted: bool = False  # as a start, which only a crash leaves so

    async def run(self) -> None:
        """Handle the batch. An outage of a store, or the loss of the lease, is raised."""
        batch = self.batch
        attempt = batch.attempt
        _tag_log_lines(batch)
        if attempt.starts >= MAX_CRASHES or attempt.failures >= MAX_FAILURES:
            await self._give_up()
            return

        attempt.starts += 1
        self._is_counted = True
        await batch.save_attempt()
        try:
            await self._finish(await pipeline.handle(batch))
            return
        except Stopped:
            await self.end_by(batch.stop.result())
            return
        except StartOver:
            log.info("More of the question has come. Starting over.")
            attempt.start_overs += 1
            attempt.is_gathering = True
            attempt.preview = ""
        except Superseded:
            raise
        except Stale:
            log.info("Something was forgotten meanwhile. Starting over.")
            attempt.restarts += 1
        except ModelUnavailable as error:
            await self._wait_for_model(error)
        except (TryAgain, Misconfigured) as error:
            log.warning("A message waits until the platform says who may read: %s", error)
            self._postpone(at_least=error.after or 0)
        except Exception as error:
            if outages.is_outage(error):
                batch.deps.metrics.record_outage(outages.explain(error))
                raise
            log.exception("A message failed.")  # a fault of ours: the conversation must go on
            attempt.failures += 1
            attempt.retry_after(REPLY_BACKOFF.delay(attempt.failures))
        await self.record_no_crash()

    async def end_by(self, stop: InboxEntry) -> None:
        """Finish the batch unanswered, since this /stop is for it."""
        settled = stopping.settled_by(stop, self.batch)
        await self._finish(stopping.replies_to(stop, self.batch), also=settled)

    async def record_no_crash(self) -> None:
        """Store the attempt of a try that has ended without finishing its batch."""
        if self._is_counted:
            self._is_counted = False
            self.batch.attempt.starts -= 1
            await self.batch.save_attempt()

    async def _finish(self, replies: list[Outgoing], also: Sequence[InboxEntry] = ()) -> None:
        batch = self.batch
        await batch.finish(replies, also)
        # It may have been a command that takes a waiting message back, or that is the cure.
        self.waiting.release(batch.conversation)
        if batch.attempt.told or batching.is_question(batch.entries[0]):
            await held_up.end_wait(batch)

    async def _give_up(self) -> None:
        batch = self.batch
        log.error("A message keeps failing, and is set aside.")
        batch.deps.metrics.set_aside.inc()
        reply_is_awaited = any(item.kind in ("ask", "task") for item in batch.items)
        await self._finish([batch.excuse(APOLOGY)] if reply_is_awaited else [])

    async def _wait_for_model(self, error: ModelUnavailable) -> None:
        batch = self.batch
        attempt = batch.attempt
        if error.outages:  # the back-off is everybody's, and has been logged once
            self.waiting.hold(batch.conversation, attempt.entry_ids[0], error)
            self._retry_after(REPLY_BACKOFF.first)
        elif isinstance(error, ModelBroke):
            log.error("%s Other requests get through.", error)
            self._postpone(at_least=PAID_BACKOFF.delay(attempt.waits + 1))
        else:
            log.error("%s Messages are kept until then.", error)
            self._postpone(at_least=error.after)
        if not attempt.told and (isinstance(error, ModelMisconfigured) or attempt.waits > 1):
            await held_up.tell_sender(batch, error)
        await report_if_misconfigured(batch.deps.alerts, error)

    def _postpone(self, at_least: float) -> None:
        """Have the batch tried again, after longer each time."""
        attempt = self.batch.attempt
        attempt.waits += 1
        self._retry_after(max(at_least, REPLY_BACKOFF.delay(attempt.waits)))

    def _retry_after(self, seconds: float) -> None:
        """Set the time of the next try, unless the batch has waited for too long."""
        attempt = self.batch.attempt
        attempt.retry_after(seconds)
        if time.time() > self.batch.arrived_at + MAX_WAIT:
            attempt.failures = MAX_FAILURES


def _tag_log_lines(batch: BatchContext) -> None:
    """Put the batch's key on the log lines that follow, and say which messages it stands for."""
    first = batch.entries[0].item
    if not isinstance(first, Incoming):
        logs.message_key.set(message_key(first.chat, first.id))
        return
    main = batch.main_item
    for item in batch.items:
        if batch.attempt.fresh and item is not main:
            logs.message_key.set(item.key)
            log.info("Goes with %s.", main.key)
    logs.message_key.set(main.key)
