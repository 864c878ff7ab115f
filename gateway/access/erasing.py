"""Erasure as the gateway does it: the archive, then Redis, then the files of both."""

import asyncio
import logging
from collections.abc import Sequence

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from agent_core.archive import people
from agent_core.archive.database import Database, Tx
from agent_core.memory import erasure
from agent_core.prompt.markers import label
from agent_core.search import index
from gateway.config.home import Home
from gateway.queues.items import Incoming
from gateway.queues.mail import Letter
from gateway.queues.shared import SCRUB_SOON, Shared

log = logging.getLogger(__name__)


async def erase_person(
    archive: Database, shared: Shared, home: Home, account: str, command: Sequence[Letter] = ()
) -> None:
    """What they sent after the `command` that asks for it is new, and is answered."""
    accounts = await archive.read(people.accounts_of, account)
    asking = [letter.item for letter in command if isinstance(letter.item, Incoming)]
    unanswered = [
        item.key
        for item in await shared.mail.waiting(command[0].id if command else "+")
        if item.message.sender.account in accounts and item not in asking
    ]
    stale = await archive.write(erasure.erase_person, home.path, account, unanswered)
    # A window may also quote them from the platform, where the archive never had the words.
    marks = [label("", each) for each in accounts]
    await shared.windows.drop_stale(await archive.read(_epochs), marks)
    for each in accounts:
        await shared.forget(f"forget:{each}")
    await shared.removed(stale, SCRUB_SOON)


def _epochs(tx: Tx) -> dict[str, int]:
    sql = "SELECT id, COALESCE(epoch, 0) FROM sessions LEFT JOIN places USING (place)"
    return dict(tx.all(f"{sql} WHERE closed_at IS NULL"))


async def scrub(archive: Database, shared: Shared) -> None:
    """Deleted words linger in the search index, the database's log and Redis's log."""
    # A turn may have saved its window just after the removal dropped it, or a crash came between.
    await shared.windows.drop_stale(await archive.read(_epochs))
    try:
        await _rewrite_log(shared.redis)
    except ResponseError:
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

    async def begun() -> bool:
        try:
            await redis.bgrewriteaof()
        except ResponseError as error:
            if "in progress" in str(error):
                return False
            raise
        return True

    if (await redis.info("persistence")).get("aof_enabled"):
        while not await begun():  # one that began before the erasure still has the words
            await settled()
        if not await settled():
            raise OSError(28, "Redis could not rewrite its log")
