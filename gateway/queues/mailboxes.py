"""Each conversation's inbox and outbox: two Redis streams, read by the holder of its lease."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from redis.asyncio import Redis

from adapters import registry
from adapters.messages import Chat, Sender, Target
from common.i18n import render
from common.ids import ConversationId, MessageKey
from common.languages import ENGLISH
from common.stored_json import UnreadableEntry
from gateway.queues import mailbox_scripts as scripts
from gateway.queues.buttons import ButtonSet
from gateway.queues.items import (
    ATTEMPT_FORMAT,
    INBOX_FORMAT,
    OUTBOX_FORMAT,
    SEND_PROGRESS_FORMAT,
    Attempt,
    Firing,
    InboxItem,
    Incoming,
    Outgoing,
    SendProgress,
)
from gateway.queues.leases import Lease, Queue
from gateway.queues.set_aside import SetAside

log = logging.getLogger(__name__)

# "over" is for the first message past the rate limit, and "dropped" for the rest.
Receipt = Literal["stored", "duplicate", "over", "dropped"]


class Rate(NamedTuple):
    """A rate limit: the counter that a message adds its weight to, and the most it may reach."""

    counter: str
    limit: int
    weight: int


class Arrival(NamedTuple):
    """An item on its way into an inbox, and the limit that it counts against."""

    item: InboxItem
    rate: Rate | None


class InboxEntry(NamedTuple):
    """An item in an inbox, with its id in the stream."""

    id: str
    item: InboxItem


class OutboxEntry(NamedTuple):
    """A reply in an outbox, with its id in the stream and how much of it has been delivered."""

    id: str
    outgoing: Outgoing
    parts_sent: int
    next_may_have_arrived: bool


class MailboxPage(NamedTuple):
    """Some of the work that waits in one conversation."""

    inbox: list[InboxEntry]
    next_reply: OutboxEntry | None
    attempts: dict[str, Attempt]  # by the id of each batch's first entry
    unsent: int  # how many replies the outbox has


class Backlog(NamedTuple):
    """The unanswered messages of all conversations."""

    messages: int
    oldest_seconds: float


class Mailboxes:
    """The inboxes and outboxes of one bot.

    Attributes:
        language_of: Gives the language for a person, or with None for a whole group. Whoever has
            the archive and the config sets it.
    """

    def __init__(self, redis: Redis, prefix: str) -> None:
        self.set_aside = SetAside(redis, prefix)
        self.language_of: Callable[[Sender | None], Awaitable[str]] = _english
        self._redis = redis
        self._prefix = prefix
        self._queued = f"{prefix}queued"  # each waiting message's conversation, by its key
        self._waiting_since = f"{prefix}waiting-since"
        self._unsent = f"{prefix}unsent"
        self._queues: dict[str, Queue] = {}

    def queue(self, platform: str) -> Queue:
        """Return the queue of a platform's conversations that have work.

        Each platform has its own, since a worker can serve only those that it has a token for.
        """
        if platform not in self._queues:
            self._queues[platform] = Queue(self._redis, self._prefix, platform)
        return self._queues[platform]

    # Adding work

    async def receive(
        self, conversation: ConversationId, item: InboxItem, rate: Rate | None = None
    ) -> Receipt:
        """Put an item into a conversation's inbox, and wake a worker."""
        [receipt] = await self.receive_all(conversation, [Arrival(item, rate)])
        return receipt

    async def receive_all(
        self, conversation: ConversationId, arrivals: Sequence[Arrival]
    ) -> list[Receipt]:
        """Like `receive` for each, in one step."""
        keys = [*self._keys(conversation, "inbox", "seen"), self._queued, self._waiting_since]
        arguments: list[str | int] = []
        for item, rate in arrivals:
            counter, limit, weight = rate or Rate(counter="", limit=0, weight=0)
            keys.append(f"{self._prefix}rate:{counter}")
            arguments += [_duplicate_key(item), INBOX_FORMAT.encode(item), limit, weight]
        queue = self._queue_of(conversation)
        receipts: list[Receipt] = await queue.run(scripts.RECEIVE, conversation, keys, arguments)
        return receipts

    async def tell(
        self,
        person: Sender,
        key: str,
        text: str,
        firing: Firing | None = None,
        buttons: ButtonSet | None = None,
    ) -> None:
        """Send somebody a notice in their direct chat."""
        conversation = f"{person.platform}:notices:{person.id}"
        notice = Outgoing(key, text, person=person, firing=firing, buttons=buttons)
        await self._send(person.platform, conversation, notice)

    async def post(self, chat: Chat, key: str, text: str) -> None:
        """Send a notice to a group or channel."""
        await self._send(chat.platform, chat.conversation, Outgoing.to(Target(chat, key), text))

    async def _send(self, platform: str, conversation: str, outgoing: Outgoing) -> None:
        queue = self.queue(platform)
        entry = _encode_reply(await self._with_language(outgoing), queue)
        keys = [*self._keys(conversation, "outbox"), self._unsent]
        await queue.run(scripts.SEND, conversation, keys, [entry])

    # Looking at what waits

    async def has_work(self, conversation: ConversationId) -> bool:
        """Say whether anything waits, or is under way, in a conversation."""
        return await self._queue_of(conversation).has(conversation)

    async def conversation_of(self, key: MessageKey) -> ConversationId | None:
        """Return where a message waits, or None once it has been handled."""
        [conversation] = await self.conversations_of([key])
        return conversation

    async def conversations_of(self, keys: Sequence[MessageKey]) -> list[ConversationId | None]:
        """Like `conversation_of` for each, in one step."""
        found = await self._redis.hmget(self._queued, keys)
        return [ConversationId(str(name)) if name else None for name in found]

    async def waiting(self, before_id: str | None = None, *, within: str = "") -> list[Incoming]:
        """Return the unhandled messages, or those older than an entry.

        `within` keeps to one channel's conversation and those of its threads.
        """
        end = f"({before_id}" if before_id else "+"
        async with self._redis.pipeline(transaction=False) as pipeline:
            for conversation in set(await self._redis.hvals(self._queued)):
                if str(conversation).startswith(within):
                    pipeline.xrange(self._key(str(conversation), "inbox"), "-", end)
            inboxes = await pipeline.execute()
        items = [_decode_or_skip(fields) for inbox in inboxes for _, fields in inbox]
        return [item for item in items if isinstance(item, Incoming)]

    async def backlog(self) -> Backlog:
        """Return how many messages are unanswered, and the age of the oldest."""
        oldest: Any = await self._redis.zrange(self._waiting_since, 0, 0, withscores=True)
        age = max(time.time() - oldest[0][1] / 1000, 0) if oldest else 0
        return Backlog(int(await self._redis.hlen(self._queued)), age)

    async def count_unsent(self) -> int:
        """Count the replies that wait in the outboxes."""
        return int(await self._redis.get(self._unsent) or 0)

    # For the holder of a conversation's lease

    async def load(self, lease: Lease, *, after: str = "", with_reply: bool = True) -> MailboxPage:
        """Read a conversation's work past an inbox entry. What cannot be read is set aside."""
        keys = self._keys(lease.name, "inbox", "outbox", "state")
        start = f"({after}" if after else "-"
        while True:
            inbox, outbox, unsent = await lease.run(scripts.LOAD, keys, start, int(with_reply))
            entries = [await self._read_entry(lease, id, text) for id, text, _ in inbox]
            replies = [await self._read_reply(lease, id, text, sent) for id, text, sent in outbox]
            if None not in entries and None not in replies:
                return MailboxPage(
                    inbox=[entry for entry in entries if entry],
                    next_reply=replies[0] if replies else None,
                    attempts=_read_attempts({id: saved for id, _, saved in inbox if saved}),
                    unsent=unsent,
                )

    async def count_replies(self, lease: Lease) -> int:
        """Count the replies in a conversation's outbox."""
        return int(await self._redis.xlen(self._key(lease.name, "outbox")))

    async def save_attempt(self, lease: Lease, attempt: Attempt) -> None:
        """Store how far a batch has come, and renew the lease."""
        await self._save_progress(lease, "in", attempt.entry_ids[0], ATTEMPT_FORMAT.encode(attempt))

    async def finish(self, lease: Lease, done: Sequence[InboxEntry], *replies: Outgoing) -> None:
        """Take entries out of the inbox and put their replies into the outbox, in one step."""
        await self._swap(lease, [(entry.id, _duplicate_key(entry.item)) for entry in done], replies)

    async def begin_sending(self, lease: Lease, reply: OutboxEntry, part: int) -> bool:
        """Record that a part may arrive from now on, and renew the lease for the request.

        Returns:
            False if an earlier holder of the lease has recorded the part as delivered meanwhile.
        """
        progress = SendProgress(parts_sent=part, next_may_have_arrived=True)
        return await self._save_progress(
            lease, "out", reply.id, SEND_PROGRESS_FORMAT.encode(progress)
        )

    async def record_sent(self, lease: Lease, reply: OutboxEntry, parts: int) -> None:
        """Record that a reply's first parts were delivered.

        This works even if the lease has been lost, since a delivery cannot be undone.
        """
        keys = self._keys(lease.name, "outbox", "state")
        arguments = [reply.id, SEND_PROGRESS_FORMAT.encode(SendProgress(parts_sent=parts))]
        await lease.queue.run(scripts.RECORD_SENT, lease.name, keys, arguments)

    async def remove_reply(self, lease: Lease, reply_id: str) -> None:
        """Take a reply out of the outbox. This too works even if the lease has been lost."""
        keys = [*self._keys(lease.name, "outbox", "state"), self._unsent]
        await lease.queue.run(scripts.REMOVE_REPLY, lease.name, keys, [reply_id])

    async def _read_entry(self, lease: Lease, id: str, text: str) -> InboxEntry | None:
        try:
            return InboxEntry(id, INBOX_FORMAT.decode(text))
        except UnreadableEntry as error:
            await self.set_aside.add(f"inbox:{lease.name}:{id}", text, str(error))
            orphans = await self._keys_without_entry(lease.name)
            await self._swap(lease, [(id, key) for key in ("", *orphans)], [])
            return None

    async def _read_reply(self, lease: Lease, id: str, text: str, saved: str) -> OutboxEntry | None:
        try:
            outgoing = OUTBOX_FORMAT.decode(text)
            sent = SEND_PROGRESS_FORMAT.decode(saved) if saved else SendProgress()
        except UnreadableEntry as error:
            await self.set_aside.add(f"outbox:{lease.name}:{id}", text, str(error))
            await self.remove_reply(lease, id)
            return None
        return OutboxEntry(id, outgoing, sent.parts_sent, sent.next_may_have_arrived)

    async def _keys_without_entry(self, conversation: str) -> set[str]:
        """Return the keys that count as waiting here, though no readable entry has them."""
        queued = await self._redis.hgetall(self._queued)  # first, so that a new arrival is safe
        inbox: Any = await self._redis.xrange(self._key(conversation, "inbox"))
        items = [_decode_or_skip(fields) for _, fields in inbox]
        counted = {str(key) for key, waits_in in queued.items() if waits_in == conversation}
        return counted - {_duplicate_key(item) for item in items if item}

    async def _swap(
        self, lease: Lease, ids_and_keys: Sequence[tuple[str, str]], replies: Sequence[Outgoing]
    ) -> None:
        keys = [
            *self._keys(lease.name, "inbox", "outbox", "state"),
            self._queued,
            self._waiting_since,
            self._unsent,
        ]
        pairs = [value for pair in ids_and_keys for value in pair]
        replies = [await self._with_language(reply) for reply in replies]
        encoded = [_encode_reply(reply, lease.queue) for reply in replies]
        await lease.run(scripts.FINISH, keys, len(ids_and_keys), *pairs, *encoded)

    async def _with_language(self, reply: Outgoing) -> Outgoing:
        if reply.language:
            return reply
        reader = reply.person or (reply.target.recipient if reply.target else None)
        return replace(reply, language=await self.language_of(reader))

    async def _save_progress(self, lease: Lease, side: str, entry_id: str, value: str) -> bool:
        keys = self._keys(lease.name, "state", f"{side}box")
        return bool(await lease.run(scripts.SAVE_PROGRESS, keys, entry_id, f"{side}:", value))

    def _queue_of(self, conversation: ConversationId) -> Queue:
        platform, _, _ = conversation.partition(":")
        return self.queue(platform)

    def _key(self, conversation: str, kind: str) -> str:
        return f"{self._prefix}{kind}:{conversation}"

    def _keys(self, conversation: str, *kinds: str) -> list[str]:
        return [self._key(conversation, kind) for kind in kinds]


def stored_at(entry_id: str) -> float:
    """Return when an entry was stored. Within a stream, a later entry always has a later time."""
    milliseconds, _, sequence = entry_id.partition("-")
    return int(milliseconds) / 1e3 + int(sequence) / 1e6


def entry_clock() -> float:
    """Return the time as an entry's id has it, so that nothing stored later can seem earlier."""
    return int(time.time() * 1e3) / 1e3


async def _english(reader: Sender | None) -> str:
    return ENGLISH


def _encode_reply(reply: Outgoing, queue: Queue) -> str:
    """Every reply passes here, so this is where the bot's own words are written for the reader."""
    reader = registry.reader_for(queue.kind, reply.language)
    unseen_prefix = registry.describe(queue.kind).unseen_command_prefix
    if unseen_prefix and reply.target and reply.target.ephemeral:
        reader = replace(reader, command_prefix=unseen_prefix)
    text = render(reply.text, reader)
    buttons = reply.buttons.written_for(reader) if reply.buttons else None
    return OUTBOX_FORMAT.encode(replace(reply, text=text, buttons=buttons))


def _decode_or_skip(fields: dict[str, str]) -> InboxItem | None:
    """The conversation's own worker sets an unreadable entry aside, and reports it."""
    try:
        return INBOX_FORMAT.decode(fields.get("item", ""))
    except UnreadableEntry:
        return None


def _read_attempts(saved: dict[str, str]) -> dict[str, Attempt]:
    attempts = {}
    for entry_id, text in saved.items():
        try:
            attempts[entry_id] = ATTEMPT_FORMAT.decode(text)
        except UnreadableEntry as error:
            log.warning("A message starts afresh, as its progress cannot be read: %s.", error)
    return attempts


def _duplicate_key(item: InboxItem) -> str:
    """Return the key by which a redelivery is dropped. Only a message does harm if repeated."""
    if not isinstance(item, Incoming):
        return ""
    if item.was_overheard:
        return f"{item.key}:edited"
    return f"{item.key}:flood" if item.kind == "flood" else item.key
