"""Reports on one chat's session and, for an admin, on the whole bot."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from agent_core.archive import sessions
from agent_core.archive.database import Database
from agent_core.model.meter import Meter
from common.ids import ConversationId
from gateway.access.actor import Actor
from gateway.config.live import LiveConfig
from gateway.health import report
from gateway.health.report import StatusReport
from gateway.queues.state import RedisState

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

HonchoState = Literal["off", "out of reach", "deriving", "up to date"]


class SessionStatus(NamedTuple):
    """An open session's age and size."""

    minutes: int
    tokens: int | None  # None until it has a window
    incognito: bool


class ChatStatus(NamedTuple):
    """How the bot is doing, as seen from one chat."""

    model: str
    model_is_reachable: bool
    session: SessionStatus | None
    honcho: HonchoState
    whole_bot: StatusReport | None  # only for an admin, in a direct chat


@dataclass(frozen=True)
class StatusService:
    """Gathers what /status shows."""

    archive: Database
    state: RedisState
    live: LiveConfig
    meter: Meter
    honcho: "HonchoMemory | None"

    async def of_chat(self, actor: Actor, conversation: ConversationId) -> ChatStatus:
        """Return the status of the actor's conversation."""
        whole_bot = None
        if actor.is_admin and actor.place.is_direct:
            whole_bot = await report.gather(self.state, self.archive, honcho=bool(self.honcho))
        return ChatStatus(
            model=self.live.current.model.name,
            model_is_reachable=not self.meter.problem,
            session=await self._session_status(conversation),
            honcho=await self._honcho_state(actor),
            whole_bot=whole_bot,
        )

    async def _session_status(self, conversation: ConversationId) -> SessionStatus | None:
        session = await self.archive.read(sessions.current, conversation)
        if session is None:
            return None
        window = await self.state.windows.load(session.id)
        return SessionStatus(
            minutes=max(int(time.time() - session.opened_at) // 60, 0),
            tokens=window.tokens if window else None,
            incognito=bool(session.incognito),
        )

    async def _honcho_state(self, actor: Actor) -> HonchoState:
        if self.honcho is None:
            return "off"
        is_pending = await self.honcho.is_pending(actor.audience)
        if self.honcho.problem:
            return "out of reach"
        return "deriving" if is_pending else "up to date"
