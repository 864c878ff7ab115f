"""Queues of named work, in which each name is held by one worker at a time.

A queue is a sorted set of names, by the time at which each may next be taken. Taking one moves it
a few seconds ahead, and so does each renewal. When a worker dies, its work simply falls due again.

Redis's clock may be set back, or a replica with a slower one may take over. So each queue remembers
the last time that it saw, and the last token that it gave out.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from redis.asyncio import Redis
from redis.commands.core import AsyncScript
from redis.exceptions import ResponseError

from agent_core.archive.fences import Fence, Superseded
from agent_core.durations import DAY

LEASE_SECONDS = 6.0

_MEMORY_SECONDS = DAY  # for which an idle queue remembers its last time and token

# Every script starts so. If the clock has gone back, all that is queued moves back with it.
# `poke` makes the name due; if it is held, that is noted for its release.
_PRELUDE = f"""
local queue, name, token = KEYS[1], ARGV[1], ARGV[2]
local leases, poked, tries = queue .. ':leases', queue .. ':poked', queue .. ':tries'
local last = queue .. ':last'
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local last_time = tonumber(redis.call('HGET', last, 'time')) or 0
local function remember(field, number)
  redis.call('HSET', last, field, string.format('%d', number))
  redis.call('EXPIRE', last, {_MEMORY_SECONDS})
end
local function remember_time()
  if now < last_time or now > last_time + 100 then remember('time', now) end
end
if now < last_time then
  remember_time()
  for _, set in ipairs({{queue, poked}}) do
    for _, member in ipairs(redis.call('ZRANGE', set, 0, -1)) do
      redis.call('ZINCRBY', set, now - last_time, member)
    end
  end
end
local function poke(delay)
  local is_held = redis.call('HEXISTS', leases, name) == 1
  redis.call('ZADD', is_held and poked or queue, 'LT', now + delay, name)
  remember_time()
  if delay == 0 then redis.call('PUBLISH', queue, name) end
end
"""
_REQUIRE_LEASE = """
if redis.call('HGET', leases, name) ~= token then return redis.error_reply('LOST it') end
"""
_POKE = "poke(tonumber(ARGV[3]))"
_CLAIM = """
local limit, duration = ARGV[3], ARGV[4]
local names = redis.call('ZRANGEBYSCORE', queue, '-inf', now, 'LIMIT', 0, limit)
if #names == 0 then return {} end
local last_token = tonumber(redis.call('HGET', last, 'token')) or 0
local new_token = string.format('%d', math.max(clock[1] * 1e6 + clock[2], last_token + 1))
remember('token', new_token)
remember_time()
local claimed = {}
for _, due in ipairs(names) do
  redis.call('ZADD', queue, now + duration, due)
  redis.call('ZREM', poked, due)
  redis.call('HSET', leases, due, new_token)
  table.insert(claimed, {due, new_token, redis.call('HINCRBY', tries, due, 1)})
end
return claimed
"""
_SKIP_TOKENS = """
local last_token = tonumber(redis.call('HGET', last, 'token')) or 0
remember('token', math.max(last_token, tonumber(ARGV[3])))
"""
# After the duration come pairs of a name and its lease's token.
_RENEW = """
local duration = ARGV[3]
local renewed = {}
for i = 4, #ARGV, 2 do
  local is_held = redis.call('HGET', leases, ARGV[i]) == ARGV[i + 1]
  if is_held then redis.call('ZADD', queue, now + duration, ARGV[i]) end
  table.insert(renewed, is_held and 1 or 0)
end
remember_time()
return renewed
"""
_RELEASE = """
local is_finished = ARGV[3] == ''
local asked_at = is_finished and math.huge or now + ARGV[3]
local due_at = math.min(asked_at, tonumber(redis.call('ZSCORE', poked, name) or math.huge))
redis.call('HDEL', leases, name)
redis.call('ZREM', poked, name)
if is_finished then redis.call('HDEL', tries, name) end
if due_at == math.huge then
  redis.call('ZREM', queue, name)
else
  redis.call('ZADD', queue, due_at, name)
  remember_time()
end
if due_at <= now then redis.call('PUBLISH', queue, name) end
"""


class RunAgain(NamedTuple):
    """What a job returns if its work is not finished."""

    after: float  # seconds


@dataclass
class Lease:
    """One worker's hold on one name.

    Attributes:
        token: Is greater than those before it. It is at least Redis's time in microseconds, so
            that holds after a flush too.
        tries: How often the name has been taken since its work was last finished.
        expires_at: By this process's monotonic clock. It is 0 once the lease is known to be lost.
        announcements: How often word has come of more work for the name.
        news: Is set at each announcement. The job may set it too, to wake itself.
    """

    queue: "Queue"
    name: str
    token: str
    tries: int
    expires_at: float
    announcements: int = 0
    news: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def fence(self) -> Fence:
        """The lease, as the archive checks it."""
        return Fence(f"{self.queue.kind} {self.name}", int(self.token))

    @property
    def valid(self) -> bool:
        return time.monotonic() < self.expires_at

    @property
    def lost(self) -> bool:
        """Whether Redis has said that the name is no longer this worker's."""
        return self.expires_at == 0

    async def run(self, script: str, keys: Sequence[str], *arguments: str | int) -> Any:
        """Run a Lua script, or raise Superseded if the lease no longer holds."""
        try:
            guarded = _REQUIRE_LEASE + script
            return await self.queue.run(guarded, self.name, keys, arguments, self.token)
        except ResponseError as error:
            if str(error).startswith("LOST"):
                raise Superseded(self.name) from None
            raise


class Queue:
    """One kind of work, such as a platform's conversations or the places to reflect on."""

    def __init__(self, redis: Redis, prefix: str, kind: str) -> None:
        self.kind = kind
        self.key = f"{prefix}queue:{kind}"
        self._redis = redis
        self._scripts: dict[str, AsyncScript] = {}

    async def run(
        self,
        script: str,
        name: str = "",
        keys: Sequence[str] = (),
        arguments: Sequence[str | int] = (),
        token: str = "",
    ) -> Any:
        """Run a Lua script for a name. Its keys start at KEYS[2], and its arguments at ARGV[3]."""
        if script not in self._scripts:
            self._scripts[script] = self._redis.register_script(_PRELUDE + script)
        return await self._scripts[script]([self.key, *keys], [name, token, *arguments])

    async def poke(self, name: str, delay: float = 0) -> None:
        """Have a name's work done within `delay` seconds, and once more if it is under way now."""
        await self.run(_POKE, name, arguments=[_milliseconds(delay)])

    async def ensure(self, names: Sequence[str]) -> None:
        """Queue the names that are not queued, and leave the others' waits as they are."""
        if names and await self._redis.zadd(self.key, dict.fromkeys(names, 0), nx=True):
            await self._redis.publish(self.key, "")

    async def has(self, name: str) -> bool:
        """Say whether a name's work is waiting or under way."""
        return await self._redis.zscore(self.key, name) is not None

    async def depth(self) -> int:
        """Count the names whose work is waiting or under way."""
        return int(await self._redis.zcard(self.key))

    async def claim(self, limit: int) -> list[Lease]:
        """Take a lease on each of up to `limit` names that are due."""
        expires_at = time.monotonic() + LEASE_SECONDS
        claimed = await self.run(_CLAIM, arguments=[limit, _milliseconds(LEASE_SECONDS)])
        return [Lease(self, name, token, tries, expires_at) for name, token, tries in claimed]

    async def skip_tokens(self, up_to: int) -> None:
        """Give out only greater tokens from now on.

        The archive can know of a greater one if Redis has lost its last, and its clock is behind.
        """
        await self.run(_SKIP_TOKENS, arguments=[up_to])

    async def renew(self, leases: Sequence[Lease]) -> None:
        """Extend the leases that still hold, and mark the others as lost."""
        expires_at = time.monotonic() + LEASE_SECONDS
        pairs = [value for lease in leases for value in (lease.name, lease.token)]
        renewed = await self.run(_RENEW, arguments=[_milliseconds(LEASE_SECONDS), *pairs])
        for lease, still_holds in zip(leases, renewed, strict=True):
            lease.expires_at = expires_at if still_holds else 0

    async def release(self, lease: Lease, again: RunAgain | None) -> None:
        """Give a lease back, with its work finished or to be taken up again."""
        await lease.run(_RELEASE, (), "" if again is None else _milliseconds(again.after))


def _milliseconds(seconds: float) -> int:
    return max(int(seconds * 1000), 0)
