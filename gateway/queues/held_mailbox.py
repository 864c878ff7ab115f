"""One conversation's inbox and outbox, as the holder of its lease knows them."""

import asyncio
import time
from collections.abc import Sequence

from common.ids import MessageKey
from gateway.queues.items import Attempt, Incoming, Outgoing
from gateway.queues.leases import Lease
from gateway.queues.mailbox_scripts import PAGE
from gateway.queues.mailboxes import InboxEntry, Mailboxes, OutboxEntry

MAX_KNOWN = 20_000  # inbox entries; any more are read as these are finished
_TRUSTED_SECONDS = 1  # after a read, unless something is announced; an announcement can be missed


class HeldMailbox:
    """Only the holder takes entries out of an inbox, so each is read from Redis once.

    Attributes:
        inbox: The unfinished entries, by id and in order.
        known_since: When each was read, by its id.
        attempts: By the id of each batch's first entry.
        next_reply: The first in the outbox, unless it is being sent.
        unsent: How many replies the outbox has, with one that is being sent.
    """

    def __init__(self, mailboxes: Mailboxes, lease: Lease) -> None:
        self.lease = lease
        self.inbox: dict[str, InboxEntry] = {}
        self.known_since: dict[str, float] = {}
        self.attempts: dict[str, Attempt] = {}
        self.next_reply: OutboxEntry | None = None
        self.unsent = 0
        self._mailboxes = mailboxes
        self._sending: tuple[OutboxEntry, set[str]] | None = None
        self._awaited: dict[str, asyncio.Future[set[str]]] = {}  # by the key of each reply
        self._refreshed = asyncio.Event()
        self._announcements = lease.announcements  # at the last read
        self._trusted_until = 0.0
        self._is_last_reply = False  # nothing is behind the reply that was last read
        # Ids start again when an inbox runs empty, so a read must not overlap with a removal.
        self._lock = asyncio.Lock()

    async def refresh(self) -> None:
        """Read what has been added."""
        async with self._lock:
            if self._may_be_behind():
                await self._read()
        self._refreshed.set()
        self._refreshed = asyncio.Event()

    def message_keys(self) -> set[MessageKey]:
        """Return the keys of the messages that wait, or are being handled."""
        return {entry.item.key for entry in self.inbox.values() if isinstance(entry.item, Incoming)}

    async def wait_for_refresh(self) -> None:
        """Return after the next `refresh`, which is never more than a few seconds away."""
        await self._refreshed.wait()

    async def save_attempt(self, attempt: Attempt) -> None:
        """Store how far a batch has come, unless it is finished."""
        if attempt.entry_ids[0] in self.inbox:
            self.attempts[attempt.entry_ids[0]] = attempt
            await self._mailboxes.save_attempt(self.lease, attempt)

    async def finish(self, done: Sequence[InboxEntry], replies: Sequence[Outgoing] = ()) -> None:
        """Take entries out of the inbox and put their replies into the outbox, in one step."""
        async with self._lock:
            await self._mailboxes.finish(self.lease, done, *replies)
            self.unsent += len(replies)
            self._is_last_reply &= not replies
            for entry in done:
                self.inbox.pop(entry.id, None)
                self.known_since.pop(entry.id, None)
                self.attempts.pop(entry.id, None)
        if replies:
            self.lease.news.set()

    async def queue_reply(self, reply: Outgoing) -> None:
        """Put something into the outbox, and leave the inbox as it is."""
        await self.finish([], [reply])

    def watch_delivery(self, reply: Outgoing) -> asyncio.Future[set[str]]:
        """Return a future for the ids of the inbox entries that came before a reply was sent."""
        self._awaited[reply.key] = asyncio.get_running_loop().create_future()
        return self._awaited[reply.key]

    def begin_delivery(self) -> OutboxEntry | None:
        """Return the reply to send now, if there is one and no other is being sent."""
        reply = self.next_reply
        if reply is None or self._sending:
            return None
        self.next_reply = None
        self._sending = (reply, set(self.inbox))
        return reply

    def end_delivery(self, *, left_outbox: bool) -> None:
        """Note that the try at sending a reply is over."""
        assert self._sending is not None
        reply, came_before = self._sending
        self._sending = None
        if left_outbox and self._is_last_reply:
            self.unsent = 0
        if left_outbox:
            future = self._awaited.pop(reply.outgoing.key, None)
            if future and not future.cancelled():
                future.set_result(came_before)

    def _may_be_behind(self) -> bool:
        has_unread_reply = self.unsent > 0 and not (self._sending or self.next_reply)
        is_announced = self.lease.announcements != self._announcements
        return has_unread_reply or is_announced or time.monotonic() >= self._trusted_until

    async def _read(self) -> None:
        self._announcements = self.lease.announcements
        has_more = await self._read_page()
        while has_more and len(self.inbox) < MAX_KNOWN:
            has_more = await self._read_page()
        self._trusted_until = 0 if has_more else time.monotonic() + _TRUSTED_SECONDS

    async def _read_page(self) -> bool:
        """Say whether there may be another page."""
        newest = next(reversed(self.inbox), "")
        page = await self._mailboxes.load(self.lease, after=newest, with_reply=not self._sending)
        for entry in page.inbox:
            self.inbox[entry.id] = entry
            self.known_since[entry.id] = time.time()
        self.attempts |= page.attempts
        self.next_reply = page.next_reply
        self.unsent = page.unsent
        self._is_last_reply = page.next_reply is not None and page.unsent == 1
        return len(page.inbox) == PAGE
