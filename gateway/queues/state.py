"""All that the workers of one bot share through Redis, under one prefix for each profile."""

import asyncio
import errno

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from gateway.queues.bookmarks import Bookmarks
from gateway.queues.buttons import ButtonStore
from gateway.queues.cache import Cache
from gateway.queues.home_tabs import HomeTabs
from gateway.queues.leases import Queue
from gateway.queues.mailboxes import Mailboxes
from gateway.queues.passes import Passes
from gateway.queues.windows import Windows

_REWRITE_POLL_SECONDS = 0.05


def key_prefix(profile: str) -> str:
    """Return how the names of a profile's keys and channels begin."""
    return f"rapport:{profile or 'default'}:"


class RedisState:
    """One bot's mailboxes, windows, job queues and cache."""

    def __init__(self, redis: Redis, profile: str) -> None:
        self.redis = redis
        self.prefix = key_prefix(profile)
        self.mailboxes = Mailboxes(redis, self.prefix)
        self.windows = Windows(redis, self.prefix)
        self.cache = Cache(redis, self.prefix)
        self.buttons = ButtonStore(self.cache)
        self.passes = Passes(redis, self.prefix)
        self.reflections = self.queue("reflection")  # of places
        self.compressions = self.queue("compression")  # of sessions
        self.mirroring = self.queue("mirror")  # of places
        self.indexing = self.queue("indexing")  # of collections
        self.backfills = self.queue("backfill")  # of spaces
        self.chores = self.queue("chores")
        self.home_tabs = HomeTabs(redis, self.prefix, self.mailboxes, self.chores)

    def queue(self, kind: str) -> Queue:
        return Queue(self.redis, self.prefix, kind)

    def bookmarks(self, platform: str) -> Bookmarks:
        return Bookmarks(self.redis, self.prefix, platform)

    async def rewrite_log(self) -> None:
        """Have Redis rewrite its append-only log, which still holds all that was deleted.

        Raises:
            ResponseError: The server does not allow it.
            OSError: The rewrite failed, as on a full disk.
        """
        if not (await self.redis.info("persistence")).get("aof_enabled"):
            return
        while not await self._begin_rewrite():
            await self._await_rewrite()  # one that began before the deletion keeps the words
        if not await self._await_rewrite():
            raise OSError(errno.ENOSPC, "Redis could not rewrite its log")

    async def _begin_rewrite(self) -> bool:
        try:
            await self.redis.bgrewriteaof()
        except ResponseError as error:
            if "in progress" in str(error):
                return False
            raise
        return True

    async def _await_rewrite(self) -> bool:
        """Wait until no rewrite is under way, and say whether the last one worked."""
        while True:
            info = await self.redis.info("persistence")
            if not (info.get("aof_rewrite_in_progress") or info.get("aof_rewrite_scheduled")):
                return bool(info.get("aof_last_bgrewrite_status", "ok") == "ok")
            await asyncio.sleep(_REWRITE_POLL_SECONDS)
