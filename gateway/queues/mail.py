"""Each conversation's inbox and outbox: two streams, read only by the holder of its lease."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from redis.asyncio import Redis

from adapters.messages import Sender
from gateway.queues import items
from gateway.queues.items import Incoming, Item, Outgoing
from gateway.queues.leases import LEASE_SECONDS, Lease, Queue

_READ_AHEAD = 200
_REMEMBERED, _REMEMBERED_SECONDS = 64, 2 * 86400  # ids of handled messages, for each conversation

_RECEIVE = f"""
local inbox, seen, queued, since, counter = KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]
local key, entry, limit, weight = ARGV[3], ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6])
if key ~= '' then
  if redis.call('HEXISTS', queued, key) == 1 or redis.call('ZSCORE', seen, key) then
    return 'duplicate'
  end
  redis.call('ZADD', seen, now, key)
  redis.call('ZREMRANGEBYRANK', seen, 0, -{_REMEMBERED + 1})
  redis.call('EXPIRE', seen, {_REMEMBERED_SECONDS})
end
if limit > 0 then
  local used = redis.call('INCRBY', counter, weight)
  redis.call('EXPIRE', counter, 120)
  if used > limit then return used - weight <= limit and 'over' or 'dropped' end
end
if key ~= '' then redis.call('HSET', queued, key, name) end
redis.call('XADD', inbox, '*', 'item', entry)
redis.call('ZADD', since, 'NX', now, name)
poke(0)
return 'stored'
"""
_SEND = "redis.call('XADD', KEYS[2], '*', 'item', ARGV[3]) redis.call('INCR', KEYS[3]) poke(0)"
_LOAD = f"""
return {{redis.call('XRANGE', KEYS[2], '-', '+', 'COUNT', {_READ_AHEAD}),
  redis.call('XRANGE', KEYS[3], '-', '+', 'COUNT', 1), redis.call('HGETALL', KEYS[4])}}
"""
_FINISH = """
local inbox, outbox, state, queued, since = KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]
local handled = 2 * ARGV[3]
for i = 4, 3 + handled, 2 do
  redis.call('XDEL', inbox, ARGV[i])
  redis.call('HDEL', state, 'in:' .. ARGV[i])
  redis.call('HDEL', queued, ARGV[i + 1])
end
for i = 4 + handled, #ARGV do
  redis.call('XADD', outbox, '*', 'item', ARGV[i])
  redis.call('INCR', KEYS[7])
end
local oldest = redis.call('XRANGE', inbox, '-', '+', 'COUNT', 1)[1]
if oldest then redis.call('ZADD', since, string.match(oldest[1], '%d+'), name)
else redis.call('DEL', inbox) redis.call('ZREM', since, name) end
"""
_NOTE = f"""
redis.call('ZADD', queue, now + {int(LEASE_SECONDS * 1000)}, name)
if not redis.call('XRANGE', KEYS[3], ARGV[3], ARGV[3])[1] then return 0 end
local field = ARGV[4] .. ARGV[3]
local before = ARGV[4] == 'out:' and redis.call('HGET', KEYS[2], field)
if before and cjson.decode(before)[1] > cjson.decode(ARGV[5])[1] then return 0 end
redis.call('HSET', KEYS[2], field, ARGV[5])
return 1
"""
_SENT = """
local outbox, state, id = KEYS[2], KEYS[3], ARGV[3]
if not redis.call('XRANGE', outbox, id, id)[1] then return end
if ARGV[4] ~= '' then
  local before = redis.call('HGET', state, 'out:' .. id)
  if before and cjson.decode(before)[1] >= cjson.decode(ARGV[4])[1] then return end
  return redis.call('HSET', state, 'out:' .. id, ARGV[4])
end
redis.call('XDEL', outbox, id)
redis.call('HDEL', state, 'out:' .. id)
if redis.call('XLEN', outbox) == 0 then redis.call('DEL', outbox) end
if redis.call('DECR', KEYS[4]) <= 0 then redis.call('DEL', KEYS[4]) end
"""


class Rate(NamedTuple):
    counter: str
    limit: int
    weight: int


class Letter(NamedTuple):
    id: str
    item: Item


@dataclass
class Attempt:
    """The handling of some letters, as far as it has come."""

    letters: list[str]
    starts: int = 0  # that a crash cut short, and the one under way
    failures: int = 0
    waits: int = 0  # for the model
    told: bool = False  # that the model is out of reach
    fresh: bool = True  # this is the first try
    retry_at: float = 0
    preview: str = ""
    questions: int = 0  # put to the speaker, after each of which the reply starts afresh
    answers: str = ""  # the id of their latest yes or no


class Parcel(NamedTuple):
    id: str
    outgoing: Outgoing
    sent: int  # pieces
    in_doubt: bool  # the next piece may have arrived


class Contents(NamedTuple):
    letters: list[Letter]
    parcel: Parcel | None
    attempts: dict[str, Attempt]  # by the id of the first letter


class Mail:
    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis, self._prefix = redis, prefix
        self._queued, self._since = f"{prefix}queued", f"{prefix}waiting-since"
        self._unsent = f"{prefix}unsent"
        self._queues: dict[str, Queue] = {}

    def queue(self, conversation_or_platform: str) -> Queue:
        """One for each platform, since a worker can serve only those that it has a token for."""
        platform = conversation_or_platform.partition(":")[0]
        if platform not in self._queues:
            self._queues[platform] = Queue(self._redis, self._prefix, platform)
        return self._queues[platform]

    async def receive(
        self, conversation: str, item: Item, rate: Rate | None = None
    ) -> Literal["stored", "duplicate", "over", "dropped"]:
        """`over` is for the first message past the rate, and `dropped` for the rest."""
        counter, limit, weight = rate or ("", 0, 0)
        keys = [*self._keys(conversation, "inbox", "seen"), self._queued, self._since]
        arguments = (_key(item), items.encode(item), limit, weight)
        keys.append(f"{self._prefix}rate:{counter}")
        outcome: Any = await self.queue(conversation).run(_RECEIVE, conversation, keys, arguments)
        return outcome  # type: ignore[no-any-return]

    async def tell(self, person: Sender, key: str, text: str) -> None:
        """Send somebody a notice in their direct chat."""
        conversation = f"{person.platform}:notices:{person.id}"
        entry = items.encode(Outgoing(key, text, person=person))
        keys = [*self._keys(conversation, "outbox"), self._unsent]
        await self.queue(conversation).run(_SEND, conversation, keys, [entry])

    async def conversation_of(self, key: str) -> str | None:
        """Where a message waits, until it has been handled."""
        found = await self._redis.hget(self._queued, key)
        return str(found) if found else None

    async def waiting(self, before: str) -> list[Incoming]:
        """Every conversation's unhandled messages, up to an entry id. `+` is for all."""
        async with self._redis.pipeline(transaction=False) as each:
            for conversation in set(await self._redis.hvals(self._queued)):
                each.xrange(self._keys(str(conversation), "inbox")[0], "-", before)
            inboxes = await each.execute()
        found = (items.decode_item(fields["item"]) for inbox in inboxes for _, fields in inbox)
        return [item for item in found if isinstance(item, Incoming)]

    async def backlog(self) -> tuple[int, float]:
        """How many messages are unanswered, and the age of the oldest in seconds."""
        oldest: Any = await self._redis.zrange(self._since, 0, 0, withscores=True)
        age = max(time.time() - oldest[0][1] / 1000, 0) if oldest else 0
        return int(await self._redis.hlen(self._queued)), age

    async def unsent(self) -> int:
        """How many replies wait in the outboxes."""
        return int(await self._redis.get(self._unsent) or 0)

    async def load(self, lease: Lease) -> Contents:
        keys = self._keys(lease.name, "inbox", "outbox", "state")
        inbox, outbox, flat = await lease.run(_LOAD, keys)
        state = {
            field: json.loads(value) for field, value in zip(flat[::2], flat[1::2], strict=True)
        }
        letters = [Letter(id, items.decode_item(fields[1])) for id, fields in inbox]
        attempts = {f[3:]: Attempt(**value) for f, value in state.items() if f.startswith("in:")}
        parcels = (
            Parcel(id, items.decode_outgoing(fields[1]), *state.get(f"out:{id}", (0, False)))
            for id, fields in outbox
        )
        return Contents(letters, next(parcels, None), attempts)

    async def note(self, lease: Lease, attempt: Attempt) -> None:
        await self._note(lease, "in", attempt.letters[0], asdict(attempt))

    async def finish(self, lease: Lease, done: Sequence[Letter], *replies: Outgoing) -> None:
        """Swap letters for their replies, in one step."""
        keys = [*self._keys(lease.name, "inbox", "outbox", "state"), self._queued, self._since]
        handled = [part for letter in done for part in (letter.id, _key(letter.item))]
        keys.append(self._unsent)
        await lease.run(_FINISH, keys, len(done), *handled, *map(items.encode, replies))

    async def about_to_send(self, lease: Lease, parcel: Parcel, piece: int) -> bool:
        """False if an earlier holder has recorded it since the parcel was read.

        It also renews the lease, so that the request that follows is made within it.
        """
        return await self._note(lease, "out", parcel.id, (piece, True))

    async def sent(self, lease: Lease, parcel: Parcel, pieces: int | None) -> None:
        """None for all of it. It needs no lease: what was sent is sent, whoever holds it now."""
        progress = "" if pieces is None else json.dumps((pieces, False))
        keys = [*self._keys(lease.name, "outbox", "state"), self._unsent]
        await lease.queue.run(_SENT, lease.name, keys, [parcel.id, progress])

    async def _note(self, lease: Lease, side: str, entry: str, value: object) -> bool:
        """Only on an entry that is still there, since nothing else would remove the note."""
        keys = self._keys(lease.name, "state", f"{side}box")
        return bool(await lease.run(_NOTE, keys, entry, f"{side}:", json.dumps(value)))

    def _keys(self, conversation: str, *kinds: str) -> list[str]:
        return [f"{self._prefix}{kind}:{conversation}" for kind in kinds]


def stored_at(entry_id: str) -> float:
    return int(entry_id.partition("-")[0]) / 1000


def _key(item: Item) -> str:
    """A revision has none, since applying one twice does no harm."""
    if not isinstance(item, Incoming):
        return ""
    return f"{item.key}:flood" if item.kind == "flood" else item.key
