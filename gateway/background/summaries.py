"""The reflection and compression jobs: their budget, their retries, and when they give up."""

import logging

from agent_core.archive import sessions
from agent_core.archive.usage import BACKGROUND
from agent_core.memory import compression, reflection
from agent_core.model.errors import ModelError, ModelUnavailable
from gateway import outages
from gateway.access import budgets
from gateway.background.mirroring import caught_up
from gateway.bot import Bot
from gateway.queues.leases import Lease

log = logging.getLogger(__name__)

COMPRESSION_TRIES = 3
BLANK_REFLECTIONS = 8  # an outage is waited out, but a model that writes nothing is paid for
_WHEN_SPENT = 300


async def reflect(bot: Bot, lease: Lease) -> float | None:
    try:
        while not await budgets.check(bot, None):
            if not await reflection.reflect(bot.archive, bot.meter, lease.name, lease.fence):
                return None
    except ModelUnavailable as error:
        log.warning("A reflection will be tried again. %s", error)
        if isinstance(error, reflection.NoSummary) and lease.tries >= BLANK_REFLECTIONS:
            log.error("Session %s gets no summary.", error.session)
            await bot.archive.write(reflection.give_up, error.session)
        return outages.backoff(lease.tries, most=300)
    return _WHEN_SPENT


async def compress(bot: Bot, lease: Lease) -> float | None:
    session = await bot.archive.read(sessions.get, lease.name)
    window = await bot.shared.windows.load(lease.name)
    if not (session and window):
        return None
    if window.head.digest_through != session.digest_through:
        window.take_digest(session.digest, session.digest_through)
    cut = window.cut(bot.config.session.compress_at_tokens)
    if cut is None or await budgets.check(bot, None):
        return None
    await caught_up(bot, session)
    try:
        await compression.compress(bot.archive, bot.meter, session.id, cut, BACKGROUND)
    except ModelError as error:
        log.warning("Session %s was not compressed. %s", session.id, error)
        if lease.tries < COMPRESSION_TRIES:
            return outages.backoff(lease.tries, first=0.5)
        await bot.archive.write(compression.postpone, session.id, window.tokens)
    return None
