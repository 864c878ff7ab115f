"""Open sessions in Redis: each one's window, and when each was last active."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from redis.asyncio import Redis

from agent_core.turn.window import Entry, Head, Stale, Window
from gateway.queues.leases import Lease

_LIFETIME = 2 * 86400  # of a window that nothing closes; the archive can rebuild it

_SAVE = f"""
redis.call('DEL', KEYS[2])
for i = 3, #ARGV do redis.call('RPUSH', KEYS[2], ARGV[i]) end
redis.call('EXPIRE', KEYS[2], {_LIFETIME})
"""
_SIFTED = 100  # windows at a time, so that Redis is never held up for long
_SIFT = """
local epochs, marks = unpack(cjson.decode(ARGV[1]))
for i, window in ipairs(KEYS) do
  local rows = redis.call('LRANGE', window, 0, #marks > 0 and -1 or 0)
  local stale = rows[1] and tonumber(string.match(rows[1], '"epoch": (%d+)')) < epochs[i]
  for _, row in ipairs(rows) do
    for _, mark in ipairs(marks) do stale = stale or string.find(row, mark, 1, true) end
  end
  if stale then redis.call('DEL', window) end
end
"""
_APPEND = f"""
redis.call('RPUSHX', KEYS[2], ARGV[3])
return redis.call('EXPIRE', KEYS[2], {_LIFETIME})
"""


class Windows:
    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis, self._prefix, self._idle = redis, prefix, f"{prefix}idle"

    def key(self, session: str) -> str:
        return f"{self._prefix}window:{session}"

    async def load(self, session: str) -> Window | None:
        rows = await self._redis.lrange(self.key(session), 0, -1)
        if not rows:
            return None
        return Window(Head(**json.loads(rows[0])), [Entry(**json.loads(row)) for row in rows[1:]])

    async def drop(self, sessions: Sequence[str]) -> None:
        if sessions:
            await self._redis.delete(*map(self.key, sessions))

    async def drop_stale(self, epochs: Mapping[str, int], marks: Sequence[str] = ()) -> None:
        """Drop each session's window if it is from before that epoch, or has one of the marks."""
        sessions = list(epochs)
        while batch := sessions[-_SIFTED:]:
            del sessions[-_SIFTED:]
            arguments = json.dumps([[epochs[session] for session in batch], marks])
            await self._redis.eval(_SIFT, len(batch), *map(self.key, batch), arguments)

    async def active(self, times: Mapping[str, float]) -> None:
        if times:
            await self._redis.zadd(self._idle, dict(times), gt=True)

    async def idle(self, before: float, limit: int, skip: int) -> list[str]:
        found: Any = await self._redis.zrangebyscore(self._idle, "-inf", before, skip, limit)
        return list(found)

    async def close(self, session: str) -> None:
        await self.drop([session])
        await self._redis.zrem(self._idle, session)

    async def count(self) -> int:
        return int(await self._redis.zcard(self._idle))


@dataclass(frozen=True)
class HeldWindows:
    """The windows, as the holder of a conversation's lease may change them."""

    windows: Windows
    lease: Lease

    async def load(self, session: str) -> Window | None:
        return await self.windows.load(session)

    async def save(self, window: Window) -> None:
        rows = (json.dumps(vars(row)) for row in (window.head, *window.entries))
        await self.lease.run(_SAVE, [self.windows.key(window.head.session)], *rows)

    async def append(self, session: str, entry: Entry) -> None:
        if not await self.lease.run(_APPEND, [self.windows.key(session)], json.dumps(vars(entry))):
            raise Stale
