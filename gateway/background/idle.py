"""Closes the sessions that have gone quiet, and refills Redis from the archive."""

import time

from agent_core.archive import sessions
from agent_core.archive.database import Tx
from gateway.bot import Bot

RECONCILE_EVERY = 300  # and at once after a start, a flush or a removal
_AT_ONCE = 200


def _close(tx: Tx, session_id: str, quiet_since: float) -> float | None:
    """Returns when it was last active, if a message has come meanwhile."""
    session = sessions.get(tx, session_id)
    if session and session.closed_at is None and session.active_at > quiet_since:
        return session.active_at
    sessions.close(tx, session_id, "idle", time.time())
    return None


async def sweep(bot: Bot) -> None:
    shared, busy = bot.shared, 0
    await _reconcile(bot)
    quiet_since = time.time() - bot.config.session.idle_after
    while idle := await shared.windows.idle(quiet_since, _AT_ONCE, skip=busy):
        for session_id in idle:
            session = await bot.archive.read(sessions.get, session_id)
            if session is None:
                await shared.windows.close(session_id)
            elif await shared.mail.queue(session.conversation).has(session.conversation):
                busy += 1  # a turn may take longer than the idle time
            elif active_at := await bot.archive.write(_close, session_id, quiet_since):
                await shared.windows.active({session_id: active_at})
            else:
                await bot.closed(session, went_idle=session.closed_at is None)


async def _reconcile(bot: Bot) -> None:
    """The archive knows every open session and every missing reflection."""
    shared = bot.shared
    if await shared.recall("reconciled"):
        return
    await shared.remember("reconciled", "1", 5)  # in case this worker dies halfway
    still_open = await bot.archive.read(sessions.all_open)
    await shared.windows.active({session.id: session.active_at for session in still_open})
    await shared.reflections.ensure(await bot.archive.read(sessions.places_awaiting_reflection))
    await shared.prolong("reconciled", RECONCILE_EVERY)
