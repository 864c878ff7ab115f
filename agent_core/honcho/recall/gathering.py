"""Gathers what Honcho adds to one message, within a deadline and a budget of tokens."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from agent_core import tokens
from agent_core.archive.transaction import Tx
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.dialectic import Insight
from agent_core.honcho.ledger import places, viewpoints
from agent_core.honcho.ledger.viewpoints import Readable, Revisions, Viewpoint
from agent_core.honcho.reading.reader import HonchoReader
from agent_core.honcho.recall.choosing import Fact, keep_within_budget, sort_by_relevance
from agent_core.honcho.recall.late_reads import FactRead, LateReads, ReadKind
from agent_core.honcho.recollection import Recollection
from agent_core.settings import HonchoSettings
from agent_core.tasks import cancel_all
from common.i18n import tr

_AVERAGE_FACT_TOKENS = 55  # used to ask for about as many facts as will fit
_MAX_FACT_TOKENS = 210
_MAX_FACTS_PER_READ = 100  # Honcho's limit
_FACTS_ABOUT_ASSISTANT = 3

_Facts = dict[FactRead, list[str]]


class RecallOutcome(NamedTuple):
    """All that arrived in time, and what went wrong if anything did."""

    recollection: Recollection
    failure: HonchoUnavailable | None


class _Answers(NamedTuple):
    revisions: Revisions  # as they were before the reads
    fresh: _Facts
    kept: _Facts  # from the reads that were late for an earlier message
    is_deriving: bool


class Recall:
    """One recall from Honcho, for one message."""

    def __init__(
        self,
        reader: HonchoReader,
        late_reads: LateReads,
        settings: HonchoSettings,
        text: str,
        insight: Insight | None,
    ) -> None:
        self._reader = reader
        self._late_reads = late_reads
        self._settings = settings
        self._text = text
        self._insight = insight
        self._fact_tasks: dict[FactRead, asyncio.Task[list[str]]] = {}
        self._queue_tasks: list[asyncio.Task[bool]] = []
        self._kinds: dict[asyncio.Task[Any], ReadKind] = {}

    async def gather(self) -> RecallOutcome:
        """Return the facts that arrive before the deadline, and those that missed the last one."""
        readable = await self._reader.readable()
        self._start_reads(readable)
        kept = self._take_kept(readable.revisions)
        await self._wait(has_kept_facts=_any_about_speaker(kept))
        self._hand_over_late_reads(readable.revisions)

        fresh = {read: task.result() for read, task in self._fact_tasks.items() if _worked(task)}
        is_deriving = any(task.result() for task in self._queue_tasks if _worked(task))
        failure = self._find_error()
        if not failure and readable.for_facts and not _any_about_speaker(fresh | kept):
            failure = self._make_deadline_error()
        answers = _Answers(readable.revisions, fresh, kept, is_deriving)
        return RecallOutcome(await self._reader.archive.read(self._compose, answers), failure)

    # Reading

    def _start_reads(self, readable: Readable) -> None:
        """Make all the reads side by side, so that a slow or failed one costs no other."""
        reader = self._reader
        limit = count_facts_per_read(self._settings, viewpoint_count=len(readable.for_facts))
        for viewpoint in readable.for_facts:
            relevant = partial(reader.relevant_facts, viewpoint, self._text, limit)
            self._start_fact_read(viewpoint, ReadKind.RELEVANT, relevant)
            newest = partial(reader.newest_facts, viewpoint, limit)
            self._start_fact_read(viewpoint, ReadKind.NEWEST, newest)
        for viewpoint in readable.own:
            about_itself = partial(reader.facts_about_assistant, viewpoint, _FACTS_ABOUT_ASSISTANT)
            self._start_fact_read(viewpoint, ReadKind.ASSISTANT, about_itself)
            is_deriving = partial(reader.is_deriving, viewpoint.place)
            self._queue_tasks.append(self._start(ReadKind.QUEUE, is_deriving))

    def _start_fact_read(
        self, viewpoint: Viewpoint, kind: ReadKind, read: Callable[[], Awaitable[list[str]]]
    ) -> None:
        key = FactRead(self._reader.audience.place, viewpoint, kind)
        self._fact_tasks[key] = self._start(kind, read)

    def _start(self, kind: ReadKind, read: Callable[[], Awaitable[Any]]) -> asyncio.Task[Any]:
        task = self._late_reads.start(kind, read, deadline=self._settings.recall_deadline)
        self._kinds[task] = kind
        return task

    def _take_kept(self, revisions: Revisions) -> _Facts:
        kept = {}
        for read in self._fact_tasks:
            facts = self._late_reads.take(read, revisions[read.viewpoint])
            if facts is not None:
                kept[read] = facts
        return kept

    async def _wait(self, *, has_kept_facts: bool) -> None:
        """Wait up to the deadline, but not for reads that are usually late and can be spared."""
        awaited = [
            task
            for task, kind in self._kinds.items()
            if not self._late_reads.is_usually_late(kind)
            or (kind is ReadKind.NEWEST and not has_kept_facts)
        ]
        if not awaited:
            return
        try:
            await asyncio.wait(awaited, timeout=self._settings.recall_deadline)
        except asyncio.CancelledError:
            await cancel_all(self._kinds)
            raise

    def _hand_over_late_reads(self, revisions: Revisions) -> None:
        for task in self._kinds:
            if not task.done():
                self._late_reads.let_finish(task)
        for read, task in self._fact_tasks.items():
            if not task.done():
                self._late_reads.keep(read, revisions[read.viewpoint], task)

    def _find_error(self) -> HonchoUnavailable | None:
        """Return the error that Honcho gave to a read, and raise any other."""
        failure = None
        for task in self._kinds:
            error = task.exception() if task.done() else None
            if isinstance(error, HonchoUnavailable):
                failure = error
            elif error is not None:
                raise error
        return failure

    def _make_deadline_error(self) -> HonchoUnavailable:
        return HonchoUnavailable(
            tr(
                "Honcho did not answer within {seconds}s, so replies go without it. Check that it"
                " is running, or raise honcho.recall_deadline.",
                seconds=f"{self._settings.recall_deadline:g}",
            )
        )

    # Choosing

    def _compose(self, tx: Tx, answers: _Answers) -> Recollection:
        """Choose the facts that fit, from the places that have lost nothing since the reads."""
        reader = self._reader
        budget = self._settings.context_tokens
        now = viewpoints.readable_among(tx, answers.revisions, reader.client.target)
        unchanged = dict(answers.revisions.items() & now.items())
        names = reader.peer_names(tx)

        def collect(kind: ReadKind, *sources: _Facts) -> list[Fact]:
            facts = [
                Fact(
                    tokens.clip(names.replace_ids(line), _MAX_FACT_TOKENS), (read.viewpoint.place,)
                )
                for source in sources
                for read, lines in source.items()
                if read.kind is kind and read.viewpoint in unchanged
                for line in lines
            ]
            return sort_by_relevance(facts, self._text)

        candidates = []
        if self._insight and self._insight.is_valid_at(unchanged):
            text = tokens.clip(self._insight.text, budget // 2)
            candidates.append(Fact(text, self._insight.places))
        candidates += collect(ReadKind.RELEVANT, answers.fresh)
        candidates += collect(ReadKind.RELEVANT, answers.kept)
        candidates += collect(ReadKind.NEWEST, _find_stand_ins(answers))
        candidates += collect(ReadKind.ASSISTANT, answers.fresh, answers.kept)

        chosen = keep_within_budget(candidates, budget)
        return Recollection(
            facts=[fact.text for fact in chosen],
            pending=answers.is_deriving or places.has_pending_removal(tx, reader.audience),
            places=tuple(dict.fromkeys(place for fact in chosen for place in fact.places)),
        )


def count_facts_per_read(settings: HonchoSettings, *, viewpoint_count: int) -> int:
    """Return how many facts about the speaker to ask each viewpoint for."""
    fitting = settings.context_tokens // _AVERAGE_FACT_TOKENS
    share = fitting // max(viewpoint_count, 1)
    return min(max(share, 1), _MAX_FACTS_PER_READ)


def _worked(task: asyncio.Task[Any]) -> bool:
    return task.done() and task.exception() is None


def _any_about_speaker(reads: Collection[FactRead]) -> bool:
    return any(read.kind in (ReadKind.RELEVANT, ReadKind.NEWEST) for read in reads)


def _find_stand_ins(answers: _Answers) -> _Facts:
    """Return the newest facts of each viewpoint whose relevant ones did not arrive."""
    return {
        read: facts
        for read, facts in (answers.kept | answers.fresh).items()
        if read.kind is ReadKind.NEWEST
        and read._replace(kind=ReadKind.RELEVANT) not in answers.fresh
    }
