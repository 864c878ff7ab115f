"""Keeps Honcho up to date behind the replies."""

import asyncio
import time

from agent_core.archive.database import Tx
from agent_core.archive.sessions import Session
from agent_core.honcho import HonchoUnavailable, ledger
from gateway import outages
from gateway.bot import Bot
from gateway.queues.leases import Lease

AUDIT_EVERY = 60
_AT_ONCE = 100  # places in the queue, so that a backfill leaves room for what is new
_PATIENCE = 10  # seconds that a compression waits for the mirror


async def find_work(bot: Bot) -> None:
    if await bot.shared.mirroring.depth() < _AT_ONCE:
        due = await bot.archive.read(ledger.due_places, time.time(), _AT_ONCE)
        await bot.shared.mirroring.ensure(due)


async def audit(bot: Bot) -> None:
    if bot.honcho and await bot.shared.first("audited", AUDIT_EVERY):
        try:
            await bot.honcho.audit()
        except HonchoUnavailable:  # logged, and shown in the status
            await bot.shared.remember("audited", "1", 5)


async def mirror(bot: Bot, lease: Lease) -> float | None:
    assert bot.honcho is not None
    try:
        await bot.honcho.mirror(lease.name, lease.fence)
    except HonchoUnavailable:  # as above
        return outages.backoff(lease.tries, first=0.5, most=15)
    return None


def _behind(tx: Tx, session: str) -> bool:
    return bool(tx.one("SELECT 1 FROM sessions WHERE id = ? AND changes > mirrored", session))


async def caught_up(bot: Bot, session: Session) -> None:
    """Wait for Honcho to have the session's turns. If it is down, they stay queued."""
    if bot.honcho is None:
        return
    deadline = time.monotonic() + _PATIENCE
    await bot.shared.mirroring.poke(session.place)
    while time.monotonic() < deadline and await bot.archive.read(_behind, session.id):
        await asyncio.sleep(0.05)
        if bot.honcho.problem:
            return
