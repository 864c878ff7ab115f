"""Lets the reads that miss a turn's deadline finish, and keeps their facts for the next turn."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from agent_core.archive.errors import ArchiveUnavailable
from agent_core.audience import Place
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.health import HonchoHealth
from agent_core.honcho.ledger.viewpoints import Revision, Viewpoint
from agent_core.tasks import cancel_all

log = logging.getLogger(__name__)

T = TypeVar("T")

_MAX_RUNNING = 64  # under the 100 connections that the mirror needs its share of
_MAX_KEPT = 2000
_LATE_IN_A_ROW = 2  # once may be chance


class ReadKind(Enum):
    """The reads of a recall."""

    RELEVANT = auto()  # the facts that bear on the message, which Honcho must first embed
    NEWEST = auto()  # needs no embedding, so it stands in when that is slow
    ASSISTANT = auto()
    QUEUE = auto()


class FactRead(NamedTuple):
    """One read of facts. Which facts it found hints at the message, so they stay in that chat."""

    asked_in: Place
    viewpoint: Viewpoint
    kind: ReadKind


class _Kept(NamedTuple):
    facts: list[str]
    revision: Revision


class LateReads:
    """This process's reads that no turn waits for any more, and what they have brought."""

    def __init__(self, health: HonchoHealth) -> None:
        self._health = health
        self._running: set[asyncio.Task[Any]] = set()
        self._kept: dict[FactRead, _Kept] = {}  # oldest first
        self._late_in_a_row: Counter[ReadKind] = Counter()

    def start(
        self, kind: ReadKind, read: Callable[[], Awaitable[T]], *, deadline: float
    ) -> asyncio.Task[T]:
        """Start a read, and note whether it takes more seconds than the deadline."""

        async def run() -> T:
            started_at = time.monotonic()
            result = await read()
            if time.monotonic() - started_at > deadline:
                self._late_in_a_row[kind] += 1
            else:
                self._late_in_a_row[kind] = 0
            return result

        return asyncio.create_task(run())

    def is_usually_late(self, kind: ReadKind) -> bool:
        """Say whether a reply would wait for this kind of read in vain."""
        return self._late_in_a_row[kind] >= _LATE_IN_A_ROW

    def let_finish(self, task: asyncio.Task[Any]) -> None:
        """Leave a read running, unless too many are. Cancelling it would close its connection."""
        if len(self._running) >= _MAX_RUNNING:
            task.cancel()
        self._running.add(task)
        task.add_done_callback(self._on_done)

    def keep(self, read: FactRead, revision: Revision, task: asyncio.Task[list[str]]) -> None:
        """Keep a read's facts when they arrive."""

        def store(_: object) -> None:
            if task.cancelled() or task.exception():
                return
            self._kept.pop(read, None)  # so that it counts as the newest
            self._kept[read] = _Kept(task.result(), revision)
            if len(self._kept) > _MAX_KEPT:
                del self._kept[next(iter(self._kept))]

        task.add_done_callback(store)

    def take(self, read: FactRead, revision: Revision) -> list[str] | None:
        """Hand over a read's late facts, unless there are none or the place has lost something."""
        kept = self._kept.pop(read, None)
        return kept.facts if kept and kept.revision == revision else None

    async def close(self) -> None:
        """Cancel the reads under way, and wait for them to end."""
        await cancel_all(self._running)

    def _on_done(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if task.cancelled():
            return
        error = task.exception()
        if error is None:
            self._health.resume_recall()
        elif isinstance(error, HonchoUnavailable | ArchiveUnavailable):
            self._health.record_failure(error)
        else:
            log.error("A late read from Honcho failed", exc_info=error)
