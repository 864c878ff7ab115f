"""Keeps Honcho up to date with the archive, behind the replies."""

import asyncio
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent_core.archive import removals, sessions
from agent_core.archive.database import Database
from agent_core.archive.sessions import Session
from agent_core.audience import Place
from agent_core.honcho import HonchoUnavailable, ledger
from common.backoff import REPLY_BACKOFF
from gateway.queues.leases import Lease, RunAgain
from gateway.queues.state import RedisState

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

AUDITED = "audited"  # a flag in the cache
AUDIT_EVERY = 60  # seconds
_AUDIT_AGAIN_SECONDS = 5  # after one that failed
_MAX_QUEUED = 100  # places, so that a backfill leaves room for what is new
_CATCH_UP_SECONDS = 10
_POLL_SECONDS = 0.05
_TRACING_SECONDS = 0.5


@dataclass(frozen=True)
class Mirroring:
    """The mirror's timers and its job. `HonchoMemory` logs each failure, and shows it in status."""

    archive: Database
    state: RedisState
    honcho: "HonchoMemory"

    async def queue_due_places(self) -> None:
        """Queue the places with changes that Honcho lacks."""
        if await self.state.mirroring.depth() < _MAX_QUEUED:
            due = await self.archive.read(ledger.due_places, time.time(), _MAX_QUEUED)
            await self.state.mirroring.ensure(due)

    async def audit(self) -> None:
        """Now and then, check that Honcho has not been emptied or moved."""
        if await self.state.cache.set_if_absent(AUDITED, AUDIT_EVERY):
            try:
                await self.honcho.audit()
            except HonchoUnavailable:
                await self.state.cache.extend(AUDITED, _AUDIT_AGAIN_SECONDS)

    async def mirror(self, lease: Lease) -> RunAgain | None:
        """Bring Honcho up to date with the place that a lease holds."""
        if await self.archive.read(removals.any_untraced):
            return RunAgain(_TRACING_SECONDS)  # or it would be refilled with what is about to go
        try:
            await self.honcho.mirror(Place(lease.name), lease.fence)
        except HonchoUnavailable:
            await self.state.cache.set(_failure_flag(lease.name), "1", _CATCH_UP_SECONDS)
            # The shorter back-off, since somebody's erasure may be waiting.
            return RunAgain(REPLY_BACKOFF.delay(lease.tries))
        return None

    async def catch_up(self, session: Session) -> None:
        """Wait a while for Honcho to have a session's turns. If it is down, they stay queued."""
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        # The flag is the place's and is shared, since another worker may be the one that mirrors.
        failure_flag = _failure_flag(session.place)
        await self.state.cache.pop(failure_flag)
        await self.state.mirroring.poke(session.place)
        while time.monotonic() < deadline:
            if await self.archive.read(sessions.is_mirrored, session.id):
                return
            await asyncio.sleep(_POLL_SECONDS)
            if await self.state.cache.get(failure_flag):
                return


def _failure_flag(place: str) -> str:
    """Return the name in the cache that says that a run of the place's mirror has just failed."""
    return f"mirror-failed:{place}"
