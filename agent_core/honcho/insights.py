"""Runs the dialectic behind the replies, and keeps its insights for later turns."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from agent_core.archive.errors import ArchiveUnavailable
from agent_core.audience import Audience, Person, Place
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.dialectic import Insight
from agent_core.honcho.health import HonchoHealth
from agent_core.tasks import cancel_all
from agent_core.types import TextMatcher
from common.ids import SessionId

Reasoning = Callable[[], Awaitable[Insight | None]]

_MAX_RUNNING = 16
_MAX_KEPT = 2000


class InsightKey(NamedTuple):
    """An insight is shown only in the session, and to the audience, for which it was made."""

    session: SessionId
    audience: Audience


class BackgroundInsights:
    """This process's background runs of the dialectic, and the newest insight from each."""

    def __init__(self, health: HonchoHealth) -> None:
        self._health = health
        self._running: dict[InsightKey, asyncio.Task[None]] = {}
        self._insights: dict[InsightKey, Insight] = {}  # oldest first

    def get(self, key: InsightKey) -> Insight | None:
        """Return the newest insight for a speaker in a session."""
        return self._insights.get(key)

    def start(self, key: InsightKey, reason: Reasoning) -> None:
        """Start a run, unless this speaker has one under way or too many are running."""
        if key not in self._running and len(self._running) < _MAX_RUNNING:
            self._running[key] = asyncio.create_task(self._run(key, reason))

    def find_sources(self, person: Person, matches: TextMatcher) -> set[Place]:
        """Return the places that a person's matching insights were drawn from."""
        return {
            place
            for key, insight in self._insights.items()
            if key.audience.account in person.accounts and matches(insight.text)
            for place in insight.places
        }

    async def close(self) -> None:
        """Cancel the runs under way, and wait for them to end."""
        await cancel_all(self._running.values())

    async def _run(self, key: InsightKey, reason: Reasoning) -> None:
        try:
            insight = await reason()
        except (HonchoUnavailable, ArchiveUnavailable) as error:
            self._health.record_failure(error)
            return
        finally:
            del self._running[key]
        if insight is not None:
            self._keep(key, insight)

    def _keep(self, key: InsightKey, insight: Insight) -> None:
        self._insights.pop(key, None)  # so that it counts as the newest
        self._insights[key] = insight
        if len(self._insights) > _MAX_KEPT:
            oldest = next(iter(self._insights))
            del self._insights[oldest]
