"""How far each platform's channels have been read, for catching up after a restart."""

from redis.asyncio import Redis

MAX_BOOKMARKS = 10_000  # for each platform; the least recently saved go first


class Bookmarks:
    """One platform's positions, by the names that its adapter gives them."""

    def __init__(self, redis: Redis, prefix: str, platform: str) -> None:
        self._redis = redis
        self._positions = f"{prefix}bookmarks:{platform}"
        self._order = f"{prefix}bookmark-order:{platform}"

    async def save(self, name: str, position: str, at: float) -> None:
        """Store a position, as of a time."""
        async with self._redis.pipeline() as pipeline:
            pipeline.hset(self._positions, name, position)
            pipeline.zadd(self._order, {name: at})
            pipeline.zrange(self._order, 0, -MAX_BOOKMARKS - 1)
            *_, evicted = await pipeline.execute()
            if evicted:
                pipeline.hdel(self._positions, *evicted)
                pipeline.zrem(self._order, *evicted)
                await pipeline.execute()

    async def load(self) -> dict[str, str]:
        """Return every position, newest first."""
        async with self._redis.pipeline() as pipeline:
            pipeline.hgetall(self._positions)
            pipeline.zrevrange(self._order, 0, -1)
            positions, newest_first = await pipeline.execute()
        return {name: positions[name] for name in newest_first}
