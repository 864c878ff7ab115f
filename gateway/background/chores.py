"""Tidying that one worker does for all: scrubbing, retention, and deleting made files."""

import logging
import time

from agent_core.memory import forgetting
from agent_core.model.errors import ModelRejected, ModelUnavailable
from gateway import outages
from gateway.access import erasing
from gateway.bot import Bot
from gateway.queues.leases import Lease
from gateway.queues.shared import SCRUB_SOON

log = logging.getLogger(__name__)

_DELETE_TRIES = 10


async def plan_retention(bot: Bot) -> None:
    if (period := bot.config.memory.retention) and await bot.shared.first(
        "expired", min(period / 10, 6 * 3600)
    ):
        await bot.shared.chores.ensure(["expire"])


async def before_leaving(bot: Bot) -> None:
    """Erased words must not wait in the files for the next start. The chore stays queued."""
    try:
        if await bot.shared.chores.has("scrub"):
            await erasing.scrub(bot.archive, bot.shared)
    except outages.OUTAGES as error:
        outages.report(error)


async def run(bot: Bot, lease: Lease) -> float | None:
    match lease.name.split():
        case ["scrub"]:
            too_early = await bot.shared.recall("removing")
            await erasing.scrub(bot.archive, bot.shared)
            return SCRUB_SOON if too_early else None
        case ["expire"] if period := bot.config.memory.retention:
            before = time.time() - period
            count, stale = await bot.archive.write(forgetting.expire, bot.home.path, before)
            if count:
                await bot.shared.removed(stale, SCRUB_SOON)
                return 0
        case ["delete-file", file_id]:
            try:
                await bot.meter.model.delete_file(file_id)
            except (ModelRejected, ModelUnavailable) as error:
                log.warning("File %s is still at Anthropic. %s", file_id, error)
                if isinstance(error, ModelUnavailable) and lease.tries < _DELETE_TRIES:
                    return outages.backoff(lease.tries, first=10, most=3600)
    return None
