"""Sends a reply from an outbox, part by part, and records each part as soon as it is out."""

import asyncio
import base64
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial

from adapters import registry
from adapters.base import Adapter
from adapters.errors import Misconfigured, PlatformError, Refused, TryAgain
from adapters.messages import Button, Chat, Sender, Target, Upload
from agent_core.archive import catch_up_marks, deliveries, questions
from agent_core.archive.database import Database
from agent_core.archive.fences import Superseded
from agent_core.durations import DAY
from common.backoff import REPLY_BACKOFF
from common.i18n import join, render, tr
from common.ids import TurnId
from common.tasks import finish_if_cancelled
from gateway import outages
from gateway.health import logs
from gateway.health.metrics import Metrics
from gateway.platforms import pauses
from gateway.platforms.numbering import Numbering
from gateway.queues.buttons import ButtonSet, ButtonStore
from gateway.queues.cache import Cache
from gateway.queues.items import File, Firing, Outgoing, message_key
from gateway.queues.leases import Lease, RunAgain
from gateway.queues.mailboxes import Mailboxes, OutboxEntry, entry_clock, stored_at

log = logging.getLogger(__name__)

GIVE_UP_AFTER = 3 * DAY  # while the platform is down
FAULTY_FOR = 600  # seconds, for a reply that fails in an unforeseen way
_FAULTY_TRIES = 3  # at least, however old the reply
_LONG_TEXT = 1000  # characters, past which rendering could hold up other chats
_ROOM_FOR_MENTION = 900  # characters in a part, up to which a mention fits too on any platform
LONG_WAIT = 15  # seconds under a rate limit, of which a group is told
_TELL_AGAIN_AFTER = 600  # seconds
# The parts that replace a refused ephemeral reply are counted from here, so that a later try
# knows which way the last one went.
_FIRST_FALLBACK_PART = 10_000

SENT_PRIVATELY = tr("I've answered in our direct chat.")
NO_DIRECT_CHAT = tr("That's private, and I can't write to you directly. Ask me in a direct chat.")
SLOWED_DOWN = tr(
    "(I can send only so many messages a minute here, so you may have to wait for my next "
    "answers. There is no need to ask again.)"
)


@dataclass
class Delivery:
    """One try at sending one outbox entry. It skips the parts that an earlier try delivered."""

    adapter: Adapter
    archive: Database
    mailboxes: Mailboxes
    cache: Cache
    metrics: Metrics
    numbering: Numbering
    lease: Lease
    entry: OutboxEntry
    _next_part: int = field(default=0, init=False)
    _parts_done: int = field(default=0, init=False)  # as this try has recorded them

    async def run(self) -> RunAgain | None:
        """Send the entry and take it out of the outbox, or else say when to try again."""
        logs.message_key.set(self.entry.outgoing.key)
        age = time.time() - stored_at(self.entry.id)
        try:
            await self._deliver(self.entry.outgoing)
            log.info("Delivered.")
        except (TryAgain, Misconfigured) as error:
            self._count_failure(error)
            if age < GIVE_UP_AFTER:
                return RunAgain(error.after or REPLY_BACKOFF.delay(self.lease.tries))
            log.error("A reply has been undeliverable for days, and is dropped.")
        except Refused as error:
            self._count_failure(error)
            if firing := self.entry.outgoing.firing:
                await self._put_back(firing, error)
        except Exception as error:  # a fault of ours: the conversation must go on all the same
            if isinstance(error, Superseded) or outages.is_outage(error):
                raise
            log.exception("A reply failed.")
            self.metrics.errors.labels(self.adapter.platform).inc()
            if self.lease.tries < _FAULTY_TRIES or age < FAULTY_FOR:
                return RunAgain(REPLY_BACKOFF.delay(self.lease.tries))
            log.error("A reply keeps failing, and is dropped.")
            self.metrics.set_aside.inc()
        remove = partial(self.mailboxes.remove_reply, self.lease, self.entry.id)
        await outages.retry_until_available(remove)
        return None

    async def _deliver(self, outgoing: Outgoing) -> None:
        asked_in = outgoing.target
        if asked_in and asked_in.for_home_tab and asked_in.recipient:
            reader = replace(asked_in.recipient, language=outgoing.language)
            await self.adapter.show_home_tab(reader, outgoing.text)
        elif asked_in and asked_in.ephemeral and asked_in.recipient:
            if not await self._deliver_ephemerally(outgoing, asked_in):
                if not outgoing.person:  # its buttons are about the group, and belong there
                    outgoing = replace(outgoing, buttons=None)
                await self._deliver_privately(outgoing, asked_in.recipient)
        elif outgoing.person and not (asked_in and asked_in.chat.direct):
            await self._deliver_privately(outgoing, outgoing.person)
        elif asked_in:
            await self._send_with_files(asked_in, outgoing)

    async def _deliver_ephemerally(self, outgoing: Outgoing, target: Target) -> bool:
        """Show a reply to its recipient alone, where they asked. Say whether that was possible."""
        platform = registry.describe(self.adapter.platform)
        would_lack_files = outgoing.files and platform.files_are_public
        if self.entry.parts_sent < _FIRST_FALLBACK_PART and not would_lack_files:
            try:
                await self._send_with_files(target, outgoing)
            except Refused as error:
                log.info("An ephemeral reply goes to the direct chat instead: %s", error)
            else:
                return True
        self._next_part = _FIRST_FALLBACK_PART
        return False

    async def _deliver_privately(self, outgoing: Outgoing, person: Sender) -> None:
        try:
            chat = await self.adapter.direct_chat(person)
            target = Target(chat, f"{outgoing.key}:private", recipient=person)
            await self._send_with_files(target, outgoing)
            note = SENT_PRIVATELY
        except Refused as error:
            self._count_failure(error)
            note = NO_DIRECT_CHAT
            if outgoing.firing:
                await self.archive.write(pauses.pause, outgoing.firing)
        if outgoing.target:
            self._next_part = max(self._next_part, self.entry.parts_sent)
            await self._send_note(outgoing.target, note)

    async def _send_note(self, target: Target, note: str) -> None:
        """Say what became of a private reply. A group hears of an unseen one only if it is lost."""
        try:
            await self._send_text(target, note)
        except Refused:
            if not target.ephemeral:
                raise
            if note is NO_DIRECT_CHAT:
                await self._send_text(replace(target, ephemeral=False, reply_token=""), note)

    async def _put_back(self, firing: Firing, refusal: Refused) -> None:
        """Pause what a chat has refused, and tell its owner if there is another way to."""
        is_direct = firing.origin.chat.direct
        goes_to_owner = pauses.is_last_word(firing) and not is_direct
        is_news = goes_to_owner or await self.archive.write(pauses.pause, firing)
        if is_news and not is_direct:
            await self.mailboxes.tell(
                firing.origin.sender,
                key=f"{self.entry.outgoing.key}:refused",
                text=pauses.explain(firing, refusal),
                firing=firing if goes_to_owner else None,
            )

    async def _send_with_files(self, target: Target, outgoing: Outgoing) -> None:
        began_at = entry_clock()
        text = outgoing.text or tr("Here you are.")
        buttons = await self._record_buttons(target, outgoing.buttons)
        await self._send_text(replace(target, buttons=buttons), text, outgoing.preview)
        if outgoing.offer:
            with outages.tolerated():  # at worst, a yes is not taken
                await self.archive.write(questions.mark_shown, outgoing.offer, began_at)
        for index, file in enumerate(outgoing.files):
            await self._send_file(replace(target, key=f"{target.key}:file{index}"), file)
        if outgoing.marks:
            with outages.tolerated():  # at worst, the next catch-up repeats this one
                await self.archive.write(catch_up_marks.advance, outgoing.marks)

    async def _record_buttons(
        self, target: Target, offered: ButtonSet | None
    ) -> tuple[Button, ...]:
        if not (offered and target.recipient):
            return ()
        await ButtonStore(self.cache).add(offered, target.chat, target.recipient)
        return offered.as_buttons(target.recipient)

    async def _send_text(self, target: Target, text: str, preview: str = "") -> None:
        parts = await self._split(text)
        warned = None if target.ephemeral else await self._with_warning(target.chat, text, parts)
        try:
            await self._send_parts(target, self._with_mention(target, warned or parts), preview)
        except PlatformError:
            if warned:  # so that the next reply, or the next try at this one, has the warning
                await self.cache.pop(_warned_flag(target.chat))
            raise

    async def _send_parts(self, target: Target, parts: list[str], preview: str) -> None:
        for index, part in enumerate(parts):
            is_first_unsent = self._next_part == self.entry.parts_sent
            may_have_preview = index == 0 and self.entry.outgoing.may_have_preview
            is_last = index == len(parts) - 1
            send = partial(
                self.adapter.send,
                target if is_last else replace(target, buttons=()),
                index,
                part,
                preview=preview if index == 0 else "",
                again=may_have_preview or (is_first_unsent and self.entry.next_may_have_arrived),
            )
            await self._send_once(target, send)

    def _with_mention(self, target: Target, parts: list[str]) -> list[str]:
        """Return the parts under a mention of the recipient, if the reply is to notify them."""
        mention = ""
        if target.pings and target.recipient:
            mention = self.adapter.mention(target.recipient)
        if not mention:
            return parts
        first, *rest = parts
        if len(first) > _ROOM_FOR_MENTION:
            return [mention, *parts]
        return [f"{mention}\n{first}", *rest]

    async def _with_warning(self, chat: Chat, text: str, parts: list[str]) -> list[str] | None:
        """Return the parts with a warning of a long wait at their end, if the group needs one.

        A message of its own would add to that wait.
        """
        if chat.direct or self.entry.parts_sent:
            return None
        # One more is always counted, since nothing can be said once the limit has been reached.
        later_replies = max(await self.mailboxes.count_replies(self.lease) - 1, 1)
        if self.adapter.time_to_send(chat, len(parts) + later_replies) < LONG_WAIT:
            return None
        longer = await self._split(join("\n\n", [text, SLOWED_DOWN]))
        # Another try goes on by the parts' numbers, so only the last one may differ.
        if longer[:-1] != parts[:-1]:
            return None
        is_first = await self.cache.set_if_absent(_warned_flag(chat), _TELL_AGAIN_AFTER)
        return longer if is_first else None

    async def _send_file(self, target: Target, file: File) -> None:
        """Upload a file. Where that is refused, say so, and send its fallback if it has one."""
        upload = Upload(file.name, base64.b64decode(file.base64), file.media_type)
        fallback = await self._split(file.fallback) if file.fallback else []
        try:
            send = partial(self.adapter.upload, target, upload)
            await self._send_once(target, send, replaces=len(fallback))
        except Refused as error:
            if target.ephemeral:  # the direct chat may take it
                raise
            parts = await self._split(tr("I couldn't send the file. {cause}", cause=error))
            await self._send_once(target, partial(self.adapter.send, target, 0, parts[0]))
        for index, part in enumerate(fallback, start=1):
            await self._send_once(target, partial(self.adapter.send, target, index, part))

    async def _split(self, text: str) -> list[str]:
        """Return a text as the platform's own markup, in parts that it takes."""
        reader = registry.reader_for(self.adapter.platform, self.entry.outgoing.language)
        text = render(text, reader)
        if len(text) > _LONG_TEXT:
            parts = await asyncio.to_thread(self.adapter.render, text)
        else:
            parts = self.adapter.render(text)
        return parts or self.adapter.render("…")

    async def _send_once(
        self, target: Target, request: Callable[[], Awaitable[str | None]], *, replaces: int = 0
    ) -> None:
        """Make the request for the next part, unless that part has been delivered already.

        Args:
            replaces: How many of the parts after it are not needed once it has been delivered.
        """
        part = self._next_part

        async def send_and_record() -> None:
            message_id = await request()
            self._parts_done = part + 1 + replaces
            record = partial(self.mailboxes.record_sent, self.lease, self.entry, self._parts_done)
            await outages.retry_until_available(record)
            if message_id:
                await self._note_message_id(target, message_id)

        if part >= max(self.entry.parts_sent, self._parts_done):
            await self.adapter.pace(target.chat)
            if await self.mailboxes.begin_sending(self.lease, self.entry, part):
                # A part that is sent but not recorded would be repeated.
                await finish_if_cancelled(send_and_record())
        self._next_part += 1

    async def _note_message_id(self, target: Target, message_id: str) -> None:
        """Remember which answer a message is, for /why. An outage must not hold up the reply."""
        if turn := self.entry.outgoing.turn:
            with outages.tolerated():
                chat = await self.numbering.mark(self.adapter, target.chat)
                key = message_key(chat, message_id)
                await self.archive.write(deliveries.add, TurnId(turn), key)

    def _count_failure(self, error: Exception) -> None:
        self.metrics.errors.labels(self.adapter.platform).inc()
        log.warning("Not delivered on %s: %s", self.adapter.platform, error)


def _warned_flag(chat: Chat) -> str:
    return f"slowed-down:{replace(chat, thread='').conversation}"
