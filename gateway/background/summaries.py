"""The reflection and compression jobs: their budget, their retries, and when they give up."""

import asyncio
import logging
from dataclasses import dataclass, field

from agent_core.archive import chats, sessions
from agent_core.archive.database import Database
from agent_core.archive.fences import Fence
from agent_core.archive.sessions import Session
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import BACKGROUND
from agent_core.audience import Audience, Place
from agent_core.durations import DAY
from agent_core.memory import community_reflection, compression, reflection
from agent_core.memory.compression import Cut
from agent_core.model.errors import ModelBroke, ModelError, ModelUnavailable
from agent_core.model.meter import Meter
from agent_core.turn import sharing
from common.backoff import BACKGROUND_BACKOFF, PAID_BACKOFF
from common.ids import AccountId, SessionId
from gateway.access.alerts import Alerts
from gateway.access.budgets import Budgets, OverBudget
from gateway.background.mirroring import Mirroring
from gateway.background.model_watch import report_if_misconfigured
from gateway.config.live import LiveConfig
from gateway.queues.leases import Lease, RunAgain
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

COMPRESSION_TRIES = 3
BLANK_REFLECTIONS = 8  # an outage is waited out, but a model that writes nothing is paid for
_OVER_BUDGET_SECONDS = 300
_BULK_GAP_SECONDS = 0.1  # between two reflections on rewritten or imported sessions


@dataclass(frozen=True)
class Summaries:
    """Has the utility model summarise sessions."""

    archive: Database
    state: RedisState
    live: LiveConfig
    meter: Meter
    budgets: Budgets
    mirroring: Mirroring | None
    alerts: Alerts
    _bulk_gate: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def reflect(self, lease: Lease) -> RunAgain | None:
        """Do every reflection that is due in the chat or the community that a lease holds."""
        place = Place(lease.name)
        try:
            while True:
                await self.budgets.check(None)
                due = await self.archive.read(sessions.next_unreflected, place)
                if due and due.imported:
                    await self.budgets.check_for_history()
                if due and (due.imported or due.rewrites):
                    async with self._bulk_gate:  # they come by the hundred, and replies go first
                        await asyncio.sleep(_BULK_GAP_SECONDS)
                if not await self._reflect_once(place, lease.fence):
                    return None
        except OverBudget:
            return RunAgain(_OVER_BUDGET_SECONDS)
        except ModelUnavailable as error:
            log.warning("A reflection will be tried again. %s", error)
            if isinstance(error, reflection.NoSummary):
                await self._count_blank(error.session)
            return await self._wait_for_model(lease, error)

    async def _count_blank(self, session: SessionId) -> None:
        """The lease's tries will not do for this, since they include those made in an outage."""
        if await self.state.cache.increment(f"blank:{session}", DAY) >= BLANK_REFLECTIONS:
            # So that the place's later sessions get their turn. Its messages stay searchable.
            log.error("Session %s gets no summary.", session)
            await self.archive.write(sessions.give_up_summary, session)

    async def _wait_for_model(self, lease: Lease, error: ModelUnavailable) -> RunAgain:
        await report_if_misconfigured(self.alerts, error)
        backoff = PAID_BACKOFF if isinstance(error, ModelBroke) else BACKGROUND_BACKOFF
        return RunAgain(max(error.after, backoff.delay(lease.tries)))

    async def _reflect_once(self, place: Place, fence: Fence) -> bool:
        if place.is_community:
            return await community_reflection.reflect(self.archive, self.meter, place, fence)
        if not await reflection.reflect(self.archive, self.meter, place, fence):
            return False
        if community := await self.archive.read(chats.community_reading, place):
            await self.state.reflections.poke(community)
        return True

    async def compress_if_needed(self, lease: Lease) -> RunAgain | None:
        """Compress the session that a lease holds, if its window is still too large."""
        session_id = SessionId(lease.name)
        session = await self.archive.read(_with_summaries, session_id)
        stored = await self.state.windows.load(session_id)
        if session is None or stored is None:
            return None
        window = sharing.arrange(stored).history
        window.apply_running_summary(session.running_summary, session.summarised_through)
        cut = window.plan_cut(self.live.current.session.compress_at_tokens)
        if cut is None:
            return None
        try:
            await self.budgets.check(None)
            await self.compress(session, cut, BACKGROUND)
        except OverBudget:
            log.info("Session %s is not compressed until there is budget again.", session_id)
        except ModelUnavailable as error:
            log.warning("Session %s will be compressed later. %s", session_id, error)
            return await self._wait_for_model(lease, error)
        except ModelError as error:
            log.warning("Session %s was not compressed. %s", session_id, error)
            if lease.tries < COMPRESSION_TRIES:
                return RunAgain(BACKGROUND_BACKOFF.delay(lease.tries))
            await self.archive.write(sessions.postpone_compression, session_id, 2 * window.tokens)
        return None

    async def compress(self, session: Session, cut: Cut, payer: AccountId) -> bool:
        """Compress a session once Honcho has its turns. See `compression.compress`."""
        if self.mirroring:
            await self.mirroring.catch_up(session)
        return await compression.compress(self.archive, self.meter, session, cut, payer)


def _with_summaries(tx: Tx, session_id: SessionId) -> sessions.SummarisedSession | None:
    session = sessions.get(tx, session_id)
    if session is None:
        return None
    return sessions.with_summaries(tx, Audience.of_place(session.place), session_id)
