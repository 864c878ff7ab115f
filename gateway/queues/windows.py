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

    async def epoch(self, session: str) -> int | None:
        head = await self._redis.lindex(self.key(session), 0)
        return Head(**json.loads(head)).epoch if head else None

    async def mentions(self, session: str, marks: Sequence[str]) -> bool:
        rows = await self._redis.lrange(self.key(session), 0, -1)
        return any(mark in str(row) for row in rows for mark in marks)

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
