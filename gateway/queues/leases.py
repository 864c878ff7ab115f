"""Queues of named work, each name held by one worker at a time.

A queue is a sorted set of names by the time at which each may next be taken. Taking one moves it
a few seconds ahead, and so does each renewal: when a worker dies, its work simply falls due again.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from agent_core.archive.guards import Fence, Superseded

LEASE_SECONDS = 6.0

# Every script is given the queue, a name and a lease's token, then its own arguments.
_PRELUDE = """
local queue, name, token = KEYS[1], ARGV[1], ARGV[2]
local leases, poked, tries = queue .. ':leases', queue .. ':poked', queue .. ':tries'
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local function poke(delay)
  redis.call('ZADD', redis.call('HEXISTS', leases, name) == 1 and poked or queue,
    'LT', now + delay, name)
  if delay == 0 then redis.call('PUBLISH', queue, name) end
end
"""
HELD = "if redis.call('HGET', leases, name) ~= token then return redis.error_reply('LOST it') end\n"

_CLAIM = """
local found = {}
local fresh = string.format('%d%06d', clock[1], clock[2])
for _, due in ipairs(redis.call('ZRANGEBYSCORE', queue, '-inf', now, 'LIMIT', 0, ARGV[3])) do
  redis.call('ZADD', queue, now + ARGV[4], due)
  redis.call('ZREM', poked, due)
  redis.call('HSET', leases, due, fresh)
  table.insert(found, {due, fresh, redis.call('HINCRBY', tries, due, 1)})
end
return found
"""
_RENEW = """
local kept = {}
for i = 4, #ARGV, 2 do
  local held = redis.call('HGET', leases, ARGV[i]) == ARGV[i + 1]
  if held then redis.call('ZADD', queue, now + ARGV[3], ARGV[i]) end
  table.insert(kept, held and 1 or 0)
end
return kept
"""
_RELEASE = """
local again = math.min(ARGV[3] == '' and math.huge or now + ARGV[3],
  tonumber(redis.call('ZSCORE', poked, name) or math.huge))
redis.call('HDEL', leases, name)
redis.call('ZREM', poked, name)
if ARGV[3] == '' then redis.call('HDEL', tries, name) end
if again == math.huge then redis.call('ZREM', queue, name)
else redis.call('ZADD', queue, again, name) end
if again <= now then redis.call('PUBLISH', queue, name) end
"""


@dataclass
class Lease:
    queue: "Queue"
    name: str
    token: str  # grows with Redis's clock, so a later lease has a greater one even after a flush
    tries: int  # since the work was last finished
    until: float  # by this process's monotonic clock
    news: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def fence(self) -> Fence:
        return Fence(f"{self.queue.kind} {self.name}", int(self.token))

    @property
    def valid(self) -> bool:
        return time.monotonic() < self.until

    async def run(self, script: str, keys: Sequence[str], *arguments: str | int) -> Any:
        """Run a script only if the lease still holds. Raises Superseded."""
        try:
            return await self.queue.run(HELD + script, self.name, keys, arguments, self.token)
        except ResponseError as error:
            if str(error).startswith("LOST"):
                raise Superseded(self.name) from None
            raise


class Queue:
    def __init__(self, redis: Redis, prefix: str, kind: str) -> None:
        self.kind, self.key = kind, f"{prefix}queue:{kind}"
        self._redis = redis
        self._scripts: dict[str, Any] = {}

    async def run(
        self,
        script: str,
        name: str = "",
        keys: Sequence[str] = (),
        arguments: Sequence[str | int] = (),
        token: str = "",
    ) -> Any:
        """The script's own keys start at KEYS[2], and its arguments at ARGV[3]."""
        if script not in self._scripts:
            self._scripts[script] = self._redis.register_script(_PRELUDE + script)
        return await self._scripts[script]([self.key, *keys], [name, token, *arguments])

    async def poke(self, name: str, delay: float = 0) -> None:
        """Have the work done by then, and once more if it is under way now."""
        await self.run("poke(tonumber(ARGV[3]))", name, arguments=[_ms(delay)])

    async def ensure(self, names: Sequence[str]) -> None:
        """Queue what is not queued, without cutting short any wait."""
        if names and await self._redis.zadd(self.key, dict.fromkeys(names, 0), nx=True):
            await self._redis.publish(self.key, "")

    async def has(self, name: str) -> bool:
        return await self._redis.zscore(self.key, name) is not None

    async def depth(self) -> int:
        return int(await self._redis.zcard(self.key))

    async def claim(self, limit: int) -> list[Lease]:
        until = time.monotonic() + LEASE_SECONDS
        found = await self.run(_CLAIM, arguments=[limit, _ms(LEASE_SECONDS)])
        return [Lease(self, name, token, tries, until) for name, token, tries in found]

    async def renew(self, held: Sequence[Lease]) -> None:
        """One that has been lost gets an `until` of 0."""
        until = time.monotonic() + LEASE_SECONDS
        pairs = [part for lease in held for part in (lease.name, lease.token)]
        kept = await self.run(_RENEW, arguments=[_ms(LEASE_SECONDS), *pairs])
        for lease, still_held in zip(held, kept, strict=True):
            lease.until = until if still_held else 0

    async def release(self, lease: Lease, again_in: float | None) -> None:
        await lease.run(_RELEASE, (), "" if again_in is None else _ms(again_in))


def _ms(seconds: float) -> int:
    return max(int(seconds * 1000), 0)
