"""Reports on one chat's session, and on the health of the whole bot."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from adapters import registry
from agent_core.archive import sessions
from agent_core.archive.database import Database
from agent_core.model.meter import Meter
from common.ids import ConversationId
from gateway.access.actor import Actor, Role
from gateway.config.live import LiveConfig
from gateway.health import report
from gateway.health.metrics import PlatformState
from gateway.health.report import PlatformReport, StatusReport
from gateway.queues.state import RedisState

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

_OVERDUE_SECONDS = 300  # for a message to wait, which is longer than a slow turn takes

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


class PlatformStatus(NamedTuple):
    """The bot's connection to one platform.

    Attributes:
        has_fix: It is failing, or a setting on the platform's side limits the bot.
        fix: What is wrong, and what to do. It is empty for all but an admin.
    """

    title: str
    state: PlatformState
    has_fix: bool
    fix: str


class Health(NamedTuple):
    """How the whole bot is doing. A cause can name a path or a server, so it is for admins alone.

    Attributes:
        overdue_seconds: How long the oldest message has waited, if that is too long, or else 0.
        problems: What is wrong apart from the platforms. It is empty for all but an admin.
    """

    platforms: list[PlatformStatus]
    model_is_reachable: bool
    overdue_seconds: float
    problem_count: int
    problems: list[str]

    @property
    def has_trouble(self) -> bool:
        if any(platform.has_fix for platform in self.platforms):
            return True
        return bool(self.problem_count or self.overdue_seconds or not self.model_is_reachable)


@dataclass(frozen=True)
class StatusService:
    """Gathers what /status and the dashboard's overview show."""

    archive: Database
    state: RedisState
    live: LiveConfig
    meter: Meter
    honcho: "HonchoMemory | None"

    async def of_chat(self, actor: Actor, conversation: ConversationId) -> ChatStatus:
        """Return the status of the actor's conversation."""
        whole_bot = None
        if actor.is_admin and actor.place.is_direct:
            whole_bot = await self._gather()
        return ChatStatus(
            model=self.live.current.model.name,
            model_is_reachable=not self.meter.problem,
            session=await self._session_status(conversation),
            honcho=await self._honcho_state(actor),
            whole_bot=whole_bot,
        )

    async def health(self, actor: Actor) -> Health:
        """Return what is wrong with the bot, if anything. It is for the actor's eyes alone."""
        actor.require(Role.MODERATOR)
        status = await self._gather()
        platforms = [
            _platform_status(name, platform, with_fix=actor.is_admin)
            for name, platform in sorted(status["platforms"].items())
        ]
        problems = [report.without_mcp_cause(problem) for problem in status["problems"]]
        waited = status["oldest_message_seconds"]
        return Health(
            platforms=platforms,
            model_is_reachable=not self.meter.problem,
            overdue_seconds=waited if waited >= _OVERDUE_SECONDS else 0,
            problem_count=len(problems),
            problems=problems if actor.is_admin else [],
        )

    async def _gather(self) -> StatusReport:
        return await report.gather(self.state, self.archive, honcho=bool(self.honcho))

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


def _platform_status(name: str, platform: PlatformReport, *, with_fix: bool) -> PlatformStatus:
    return PlatformStatus(
        title=registry.describe(name).title,
        state=platform["state"],
        has_fix=bool(platform["detail"]),
        fix=platform["detail"] if with_fix else "",
    )
