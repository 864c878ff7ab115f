"""Works through a conversation's inbox and outbox in order, and decides what a failure means."""

import logging
import time
from typing import NamedTuple

from adapters.base import Adapter
from adapters.messages import Revision
from agent_core.archive.guards import Superseded
from agent_core.model.errors import ModelMisconfigured, ModelUnavailable
from agent_core.turn.window import Stale
from gateway import outages
from gateway.bot import Bot
from gateway.conversation import batching, routing
from gateway.conversation.interjections import stop_for
from gateway.conversation.visit import Stopped, Visit
from gateway.health.logs import message_key
from gateway.platforms.catalog import TERMINAL
from gateway.platforms.delivery import Delivery
from gateway.queues import items
from gateway.queues.items import Outgoing, reply_to
from gateway.queues.leases import Lease
from gateway.queues.mail import Attempt, Contents, Letter, stored_at
from gateway.queues.worker import wait

log = logging.getLogger(__name__)

MAX_FAILURES = 3
MAX_CRASHES = 25  # most crashes have nothing to do with the message that they interrupt
WAIT_FOR_MODEL = 86400
_PASTE_SECONDS = 1.5
APOLOGY = "Sorry, I couldn't handle that message, and have set it aside. Please try again."
HELD_UP = "I can't reach my model just now. Your message is kept, and I'll answer when it's back."


class Runner(NamedTuple):
    bot: Bot
    adapter: Adapter

    async def work(self, lease: Lease) -> float | None:
        mail, settled = self.bot.shared.mail, ""
        while True:
            lease.news.clear()
            contents = await mail.load(lease)
            if contents.parcel:
                if again_in := await Delivery(self.bot, self.adapter, lease, contents.parcel).run():
                    return again_in
                continue
            if not contents.letters:
                return None
            if self.bot.draining:
                return 0
            if await self._stop_waiting_turn(lease, contents):
                continue
            found = batching.next_up(contents)
            if not isinstance(found, tuple):
                return found
            batch, attempt = found
            if attempt is None and batching.awaits_more(batch) and settled != batch[-1].id:
                if not await wait(lease.news, _PASTE_SECONDS) or _overdue(batch[-1]):
                    settled = batch[-1].id
                continue
            if attempt:
                attempt.fresh = False
            attempt = attempt or Attempt([letter.id for letter in batch])
            await self._attempt(Visit(self.bot, self.adapter, lease, batch, attempt))

    async def _stop_waiting_turn(self, lease: Lease, contents: Contents) -> bool:
        """A /stop also ends a turn that has not begun, or that waits for the model."""
        letters, head = contents.letters, contents.letters[0]
        if not batching.is_question(head) or len(letters) == 1:
            return False
        attempt = contents.attempts.get(head.id) or Attempt([head.id])
        batch = [letter for letter in letters if letter.id in attempt.letters]
        visit = Visit(self.bot, self.adapter, lease, batch, attempt)
        if stop := await stop_for(visit, letters):
            await visit.finish(*stop.replies, also=stop.letters)
        return stop is not None

    async def _attempt(self, visit: Visit) -> None:
        attempt, first = visit.attempt, visit.batch[0].item
        revised = isinstance(first, Revision) and items.message_key(first.chat, first.id)
        for item in visit.items:
            if attempt.fresh and item is not visit.item:
                message_key.set(item.key)
                log.info("Goes with %s.", visit.item.key)
        message_key.set(revised or visit.item.key)
        if attempt.starts >= MAX_CRASHES or attempt.failures >= MAX_FAILURES:
            await self._set_aside(visit)
            return
        attempt.starts += 1
        await visit.save()
        try:
            await visit.finish(*await routing.handle(visit))
            return
        except Stopped as stop:
            await visit.finish(*stop.replies, also=stop.letters)
            return
        except Superseded:
            raise
        except Stale:
            log.info("Something was forgotten meanwhile. Starting over.")
        except ModelUnavailable as error:
            if time.time() > stored_at(visit.batch[0].id) + WAIT_FOR_MODEL:
                attempt.failures = MAX_FAILURES
            await self._hold(visit, error)
        except Exception as error:
            if outages.is_outage(error):
                self.bot.metrics.held_up(outages.explain(error))
                attempt.starts -= 1
                await visit.save()
                raise
            log.exception("A message failed.")  # a fault of ours: the conversation must go on
            attempt.failures += 1
            attempt.retry_at = time.time() + outages.backoff(attempt.failures, first=0.25)
        attempt.starts -= 1
        await visit.save()

    async def _hold(self, visit: Visit, error: ModelUnavailable) -> None:
        attempt = visit.attempt
        log.error("%s Messages are kept until then.", error)
        attempt.waits += 1
        attempt.retry_at = time.time() + outages.backoff(attempt.waits, first=0.5, most=30)
        misconfigured = isinstance(error, ModelMisconfigured)
        if not attempt.told and (misconfigured or attempt.waits > 1):
            attempt.told = True
            if self.adapter.platform == TERMINAL:  # the operator, who would else wait for ever
                notice = reply_to(visit.item, f"{HELD_UP} {error}")
                await self.bot.shared.mail.finish(visit.lease, [], notice)
            else:
                await visit.say(HELD_UP, ":held")
        if misconfigured:
            await self.bot.alert(f"model:{error}", str(error), 3600)

    async def _set_aside(self, visit: Visit) -> None:
        log.error("A message keeps failing, and is set aside.")
        self.bot.metrics.set_aside.inc()
        replies: list[Outgoing] = []
        if any(item.kind in ("ask", "task") for item in visit.items):
            replies.append(visit.reply(APOLOGY))
        await visit.finish(*replies)


def _overdue(letter: Letter) -> bool:
    """So that other people's chatter cannot keep a paste waiting for ever."""
    return time.time() > stored_at(letter.id) + 2 * _PASTE_SECONDS
