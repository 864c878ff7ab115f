"""All that the workers of one bot share through Redis, under one prefix for each profile."""

from collections.abc import Sequence

from redis.asyncio import Redis

from gateway.queues.leases import Queue
from gateway.queues.mail import Mail
from gateway.queues.windows import Windows

_BOOKMARKS = 10_000  # for each platform
SCRUB_SOON = 3.0  # seconds: by then the command that asked for it has left the inbox
SCRUB_LATER = 600.0  # after edits and undos, which come often


class Shared:
    def __init__(self, redis: Redis, profile: str) -> None:
        self.redis, self.prefix = redis, f"rapport:{profile or 'default'}:"
        self.mail = Mail(redis, self.prefix)
        self.windows = Windows(redis, self.prefix)
        self.reflections = self.queue("reflection")  # by place
        self.compressions = self.queue("compression")  # by session
        self.mirroring = self.queue("mirror")  # by place
        self.chores = self.queue("chores")

    def queue(self, kind: str) -> Queue:
        return Queue(self.redis, self.prefix, kind)

    async def removed(self, stale: Sequence[str], scrub_in: float) -> None:
        """After a removal from the archive: drop the windows, and redo what drew on it."""
        await self.windows.drop(stale)
        if scrub_in <= SCRUB_SOON:  # a scrub that was due anyway may come too early for this one
            await self.remember("removing", "1", SCRUB_SOON / 2)
        await self.chores.poke("scrub", scrub_in)
        await self.forget("reconciled")

    async def remember(self, name: str, value: str, seconds: float) -> None:
        await self.redis.set(f"{self.prefix}memo:{name}", value, px=int(seconds * 1000))

    async def prolong(self, name: str, seconds: int) -> None:
        await self.redis.expire(f"{self.prefix}memo:{name}", seconds)

    async def recall(self, name: str) -> str:
        return str(await self.redis.get(f"{self.prefix}memo:{name}") or "")

    async def forget(self, name: str) -> str:
        """Returns what was remembered, to one caller only."""
        return str(await self.redis.getdel(f"{self.prefix}memo:{name}") or "")

    async def first(self, name: str, seconds: float) -> bool:
        """True for one caller in that many seconds."""
        key = f"{self.prefix}memo:{name}"
        return bool(await self.redis.set(key, "1", px=int(seconds * 1000), nx=True))

    async def bookmark(self, platform: str, name: str, position: str, at: float) -> None:
        positions, order = self._bookmark_keys(platform)
        async with self.redis.pipeline() as both:
            both.hset(positions, name, position)
            both.zadd(order, {name: at})
            both.zrange(order, 0, -_BOOKMARKS - 1)
            if old := (await both.execute())[-1]:
                both.hdel(positions, *old)
                both.zrem(order, *old)
                await both.execute()

    async def bookmarks(self, platform: str) -> dict[str, str]:
        positions, order = self._bookmark_keys(platform)
        async with self.redis.pipeline() as both:
            both.hgetall(positions)
            both.zrevrange(order, 0, -1)
            saved, newest_first = await both.execute()
        return {name: saved[name] for name in newest_first}

    def _bookmark_keys(self, platform: str) -> tuple[str, str]:
        return f"{self.prefix}bookmarks:{platform}", f"{self.prefix}bookmark-order:{platform}"
