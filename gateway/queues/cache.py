"""Short-lived values in Redis, which all of a bot's workers share."""

import uuid

from redis.asyncio import Redis

from agent_core.durations import MINUTE

_VERSION_SECONDS = 3600  # longer than any value that has a version in its name


class Cache:
    """Strings by name, each with a lifetime."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._prefix = f"{prefix}memo:"

    async def get(self, name: str) -> str | None:
        value = await self._redis.get(self._prefix + name)
        return None if value is None else str(value)

    async def set(self, name: str, value: str, seconds: float) -> None:
        await self._redis.set(self._prefix + name, value, px=int(seconds * 1000))

    async def pop(self, name: str) -> str | None:
        """Delete a value and return it. Of several callers, only one gets it."""
        value = await self._redis.getdel(self._prefix + name)
        return None if value is None else str(value)

    async def set_if_absent(self, name: str, seconds: float) -> bool:
        """Set a flag, and say whether it was unset. That is true for one caller in its lifetime."""
        return bool(
            await self._redis.set(self._prefix + name, "1", px=int(seconds * 1000), nx=True)
        )

    async def extend(self, name: str, seconds: int) -> None:
        """Give a value a new lifetime, if it is still there."""
        await self._redis.expire(self._prefix + name, seconds)

    async def new_version(self, subject: str) -> None:
        """Make all that was cached about a subject out of date. See `version_of`."""
        await self.set(f"version:{subject}", uuid.uuid4().hex, _VERSION_SECONDS)

    async def version_of(self, *subjects: str) -> str:
        """Return a text to put in the name of a value that is about these subjects.

        Read it before working the value out. An answer that a change overtakes is then never used.
        """
        versions = await self._redis.mget([f"{self._prefix}version:{name}" for name in subjects])
        return ":".join(str(version or "") for version in versions)

    async def increment(self, name: str, seconds: int) -> int:
        """Add one to a counter, and return its new value."""
        async with self._redis.pipeline() as pipeline:
            pipeline.incr(self._prefix + name)
            pipeline.expire(self._prefix + name, seconds)
            count, _ = await pipeline.execute()
        return int(count)

    async def count_in_minute(self, name: str, at: float) -> int:
        """Count an event against a limit per minute, and return how many its minute has had."""
        return await self.increment(f"{name}:{int(at // MINUTE)}", 2 * MINUTE)
