"""Erasure as the gateway does it: the archive, then Redis, then the files of both."""

import asyncio
import logging

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from agent_core.archive import people, sessions
from agent_core.archive.database import Database
from agent_core.memory import erasure
from agent_core.prompt.markers import label
from agent_core.search import index
from gateway.config.home import Home
from gateway.queues.shared import SCRUB_SOON, Shared

log = logging.getLogger(__name__)


async def erase_person(archive: Database, shared: Shared, home: Home, account: str) -> None:
    accounts = (account, *await archive.read(people.linked, account))
    stale = await archive.write(erasure.erase_person, home.path, account)
    # A window may also quote them from the platform, where the archive never had the words.
    marks = [label("", each) for each in accounts]
    for session in await archive.read(sessions.all_open):
        if await shared.windows.mentions(session.id, marks):
            stale.append(session.id)
    for each in accounts:
        await shared.forget(f"forget:{each}")
    await shared.removed(stale, SCRUB_SOON)


async def scrub(archive: Database, redis: Redis) -> None:
    """Deleted words linger in the search index, the database's log and Redis's log."""
    try:
        await _rewrite_log(redis)
    except ResponseError as error:
        if "in progress" in str(error):
            raise
        log.warning("Redis will not rewrite its log, so erased words stay there until it does.")
    await archive.write(index.scrub)
    await archive.scrub()


async def _rewrite_log(redis: Redis) -> None:
    async def settled() -> bool:
        while True:
            state = await redis.info("persistence")
            if not (state.get("aof_rewrite_in_progress") or state.get("aof_rewrite_scheduled")):
                return bool(state.get("aof_last_bgrewrite_status", "ok") == "ok")
            await asyncio.sleep(0.05)

    if (await redis.info("persistence")).get("aof_enabled"):
        await settled()  # one that began before the erasure still has the words
        await redis.bgrewriteaof()
        if not await settled():
            raise OSError(28, "Redis could not rewrite its log")
