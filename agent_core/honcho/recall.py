"""Gathers what Honcho adds to one message, within a deadline and a budget of tokens."""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from agent_core import tokens
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.dialectic import Insight
from agent_core.honcho.ledger import places, viewpoints
from agent_core.honcho.ledger.viewpoints import Revisions, Viewpoint
from agent_core.honcho.reading.reader import HonchoReader
from agent_core.honcho.recollection import Recollection
from agent_core.settings import HonchoSettings
from common.i18n import tr

T = TypeVar("T")

_AVERAGE_FACT_TOKENS = 40  # used to ask for about as many facts as will fit
_MAX_FACT_TOKENS = 150
_MAX_FACTS_PER_READ = 100  # Honcho's limit
_FACTS_ABOUT_ASSISTANT = 3
_SHARE_OF_DEADLINE_FOR_READS = 0.9  # the rest is for the archive's last check
_MAX_CHARACTERS_COMPARED = 2000
_WORD = re.compile(r"\w{3,}")


class RecallOutcome(NamedTuple):
    """All that arrived in time, and why the rest did not."""

    recollection: Recollection
    failure: HonchoUnavailable | None


class _Answers(NamedTuple):
    """The results of the reads that succeeded."""

    epochs: Revisions  # as they were before the reads
    about_speaker: dict[Viewpoint, list[str]]
    about_assistant: dict[Viewpoint, list[str]]
    is_deriving: bool
    failure: HonchoUnavailable | None


class Recall:
    """One recall from Honcho, for one message."""

    def __init__(
        self, reader: HonchoReader, settings: HonchoSettings, text: str, insight: Insight | None
    ) -> None:
        self._reader = reader
        self._settings = settings
        self._text = text
        self._insight = insight

    async def gather(self) -> RecallOutcome:
        """Return the facts that arrive before the deadline. Late reads are cancelled."""
        try:
            async with asyncio.timeout(self._settings.recall_deadline):
                answers = await self._read_from_honcho()
                recollection = await self._reader.archive.read(self._compose, answers)
        except TimeoutError:
            return RecallOutcome(Recollection([]), self._make_deadline_error())
        return RecallOutcome(recollection, answers.failure)

    async def _read_from_honcho(self) -> _Answers:
        """Make all the reads side by side, so that a slow or failed one costs no other."""
        reader = self._reader
        stop_at = time.monotonic() + self._settings.recall_deadline * _SHARE_OF_DEADLINE_FOR_READS
        epochs = await reader.readable()
        limit = self._count_facts_per_place(len(epochs))
        about_speaker = {
            place: asyncio.create_task(reader.facts_about_speaker(place, self._text, limit))
            for place in epochs
        }
        about_assistant = {
            place: asyncio.create_task(reader.facts_about_assistant(place, _FACTS_ABOUT_ASSISTANT))
            for place in epochs
        }
        deriving = {place: asyncio.create_task(reader.is_deriving(place.place)) for place in epochs}

        tasks: list[asyncio.Task[object]] = [
            *about_speaker.values(),
            *about_assistant.values(),
            *deriving.values(),
        ]
        await _wait_then_cancel(tasks, seconds=stop_at - time.monotonic())
        failure = self._find_failure(tasks)
        return _Answers(
            epochs=epochs,
            about_speaker=_successful_results(about_speaker),
            about_assistant=_successful_results(about_assistant),
            is_deriving=any(_successful_results(deriving).values()),
            failure=failure,
        )

    def _count_facts_per_place(self, place_count: int) -> int:
        fitting = self._settings.context_tokens // _AVERAGE_FACT_TOKENS
        share = fitting // max(place_count, 1)
        return min(max(share, 1), _MAX_FACTS_PER_READ)

    def _find_failure(self, tasks: Sequence[asyncio.Task[object]]) -> HonchoUnavailable | None:
        """Return why a read gave nothing. An error from Honcho says more than a late read does."""
        failure = None
        for task in tasks:
            if task.cancelled():
                failure = failure or self._make_deadline_error()
                continue
            error = task.exception()
            if isinstance(error, HonchoUnavailable):
                failure = error
            elif error is not None:
                raise error
        return failure

    def _compose(self, tx: Tx, answers: _Answers) -> Recollection:
        """Choose the facts that fit, from the places that have lost nothing since the reads."""
        audience = self._reader.audience
        budget = self._settings.context_tokens
        epochs = viewpoints.readable(tx, audience, self._reader.client.target)
        unchanged = [place for place, epoch in answers.epochs.items() if epochs.get(place) == epoch]

        lines: dict[str, list[Place]] = {}
        if self._insight and self._insight.is_valid_at(epochs):
            lines[tokens.clip(self._insight.text, budget // 2)] = self._insight.places
        for facts_by_place in (answers.about_speaker, answers.about_assistant):
            named: dict[str, Place] = {}
            for viewpoint in unchanged:
                text = "\n".join(facts_by_place.get(viewpoint, []))
                for fact in self._reader.replace_peer_ids(tx, text).splitlines():
                    named.setdefault(fact, viewpoint.place)
            for fact in _sort_by_relevance(list(named), self._text):
                lines.setdefault(tokens.clip(fact, _MAX_FACT_TOKENS), [named[fact]])

        facts = _keep_within_budget(list(lines), budget)
        pending = answers.is_deriving or places.has_pending_removal(tx, audience)
        sources = dict.fromkeys(place for fact in facts for place in lines[fact])
        return Recollection(facts, pending, tuple(sources))

    def _make_deadline_error(self) -> HonchoUnavailable:
        return HonchoUnavailable(
            tr(
                "Honcho did not answer within {seconds}s, so replies go without it. Check that it"
                " is running, or raise honcho.recall_deadline.",
                seconds=f"{self._settings.recall_deadline:g}",
            )
        )


async def _wait_then_cancel(tasks: Sequence[asyncio.Task[object]], *, seconds: float) -> None:
    """Give the tasks this long to finish. None is left running, even if the caller is cancelled."""
    if not tasks:
        return
    try:
        await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _successful_results(tasks: Mapping[Viewpoint, asyncio.Task[T]]) -> dict[Viewpoint, T]:
    return {
        place: task.result()
        for place, task in tasks.items()
        if not task.cancelled() and task.exception() is None
    }


def _sort_by_relevance(facts: list[str], text: str) -> list[str]:
    """Put first the facts that share the most words with the text.

    Honcho lists them by date, so the budget could otherwise cut what was asked about.
    """
    asked = _words_in(text[:_MAX_CHARACTERS_COMPARED])
    return sorted(facts, key=lambda fact: len(asked & _words_in(fact)), reverse=True)


def _words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _keep_within_budget(lines: list[str], budget: int) -> list[str]:
    """Return the distinct lines in order, less any that would exceed the budget of tokens."""
    kept = []
    for line in dict.fromkeys(lines):
        cost = tokens.estimate(line)
        if cost <= budget:
            kept.append(line)
            budget -= cost
    return kept
