"""Keeps the queue entries that cannot be read or stored, so that they hold up nothing."""

import logging

from redis.asyncio import Redis

from agent_core.durations import DAY

log = logging.getLogger(__name__)

KEPT_DAYS = 7  # counted from the newest entry


class SetAside:
    """A Redis hash of entries as they were found, for the operator to look at."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self.key = f"{prefix}set-aside"
        self._redis = redis

    async def add(self, name: str, entry: str, cause: str) -> None:
        """Keep an entry, and log why."""
        log.error("The entry %s is set aside in Redis, under %s: %s.", name, self.key, cause)
        async with self._redis.pipeline() as pipeline:
            pipeline.hset(self.key, name, entry)
            pipeline.expire(self.key, KEPT_DAYS * DAY)
            await pipeline.execute()

    async def count(self) -> int:
        return int(await self._redis.hlen(self.key))

    async def erase_mentioning(self, user_id: str) -> None:
        """Delete the entries that have a user's id anywhere, since they cannot be parsed."""
        for name, entry in (await self._redis.hgetall(self.key)).items():
            if f'"{user_id}"' in str(entry):
                await self._redis.hdel(self.key, name)
