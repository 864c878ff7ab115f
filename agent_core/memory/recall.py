"""Brings things back from earlier sessions: unasked for each turn, or when a tool asks."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import TYPE_CHECKING, NamedTuple

from agent_core import tokens
from agent_core.archive import epochs, note_writes, sessions
from agent_core.archive.database import Database
from agent_core.archive.message_search import Period
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.sources import Source, fingerprint
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.memory.background import (
    MESSAGE_TOKENS,
    Item,
    RecallQuery,
    read_background,
    summary_item,
)
from agent_core.memory.citations import Citation, Linker, cite
from agent_core.memory.provenance import SourceLog
from agent_core.search.query import Query
from agent_core.search.search import Search
from agent_core.tags import RECALLED, known, tag
from common.ids import TurnId

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

PENDING = "pending: Honcho is still working through recent messages"
SEARCH_TOKENS = 4200  # no passage of a search is begun past this

_LAST_MESSAGES_TOKENS = 1000  # beside the budget, so that nothing crowds out the thread of the talk


class Recalled(NamedTuple):
    """The block of text for the prompt, and the keys of its items, so that none comes twice."""

    text: str
    keys: list[str]


class _Related(NamedTuple):
    """What matches a message."""

    messages: list[Item]
    summaries: list[Item]  # of the sessions in other chats that those messages are from


@dataclass(frozen=True)
class RecallView:
    """Recall and search over what one audience may read."""

    _archive: Database
    _search: Search
    _honcho: "HonchoMemory | None"
    _linker: Linker
    _audience: Audience
    _given: SourceLog

    async def gather(self, query: RecallQuery, budget: int) -> Recalled:
        """Return what a turn should be reminded of: what its window lacks, within a budget."""
        background, related, facts = await asyncio.gather(
            self._archive.read(read_background, self._audience, query),
            self._find_related(query),
            self._ask_honcho_for_facts(query),
        )
        shown = set(query.shown)
        ending = _take(reversed(background.last_messages), _LAST_MESSAGES_TOKENS, shown)[::-1]
        # The speaker's profile and their community have room of their own, or they would crowd
        # out what the message is about.
        items = [item for item in background.profile if item.key not in shown]
        items += _take(background.community_representations, budget, shown)
        by_worth = [
            *background.representations,
            *background.summaries[:1],
            *related.messages,
            *related.summaries[:1],
            *background.summaries[1:],
        ]
        items += _take(by_worth, budget, shown)
        self._given.add(item.source for item in items + ending)

        parts = [item.text for item in items]
        if facts:
            parts.append(known("\n".join(facts.values()), f"{query.speaker}, from Honcho"))
        if ending:
            lines = "\n".join(item.text for item in ending)
            parts.append(tag("known", lines, about="how the last session ended"))
        return Recalled(
            text=tag(RECALLED, "\n".join(parts)) if parts else "",
            keys=[*(item.key for item in items + ending), *facts],
        )

    async def search(
        self,
        query: Query,
        *,
        period: Period | None,
        zone: tzinfo,
        exclude_turn: TurnId,
        use_honcho: bool,
    ) -> list[list[Citation]]:
        """Return the best passages for a query: each a hit amid its neighbours, cut to size."""
        suggested: list[int] = []
        if self._honcho and use_honcho and query.terms:
            suggested = await self._honcho.search(self._audience, query.text)
        found = await self._search.find_passages(
            self._audience,
            query,
            period=period,
            zone=zone,
            exclude_turn=exclude_turn,
            suggested=suggested,
        )
        passages = await self._archive.read(self._cite_what_fits, found)
        for passage in passages:
            self._given.add(Source.of_message(cited.message) for cited in passage)
        return passages

    async def ask(self, question: str) -> str:
        """Ask Honcho to reason about the speaker. The answer is empty if it has nothing.

        Raises:
            HonchoUnavailable: It is down, or today's questions are used up.
        """
        if self._honcho is None:
            return ""
        sources = await self._archive.read(self._honcho_sources)
        answer = await self._honcho.consult(self._audience, question)
        self._given.add(sources[place] for place in answer.places)
        return answer.text

    def _cite_what_fits(
        self, tx: Tx, found: Sequence[Sequence[ArchivedMessage]]
    ) -> list[list[Citation]]:
        passages = []
        size = 0
        for passage in found:
            if size > SEARCH_TOKENS:
                break
            citations = cite(tx, self._audience, passage, self._linker)
            size += sum(tokens.estimate(cited.excerpt(None)) for cited in citations)
            passages.append(citations)
        return passages

    async def _find_related(self, query: RecallQuery) -> _Related:
        hits = await self._search.find_related(
            self._audience, query.text, query.session.id, query.window_starts_after
        )
        if not hits:
            return _Related(messages=[], summaries=[])
        return await self._archive.read(self._describe_hits, hits, query)

    def _describe_hits(self, tx: Tx, hits: list[ArchivedMessage], query: RecallQuery) -> _Related:
        audience = self._audience
        # An earlier exchange that became a note is left out: the note is in the prompt, and newer.
        hits = [
            hit
            for hit in hits
            if hit.session == query.session.id
            or not note_writes.made_in_turn(tx, audience, hit.session, hit.turn)
        ]
        related = _Related(messages=[], summaries=[])
        for cited in cite(tx, audience, hits, self._linker):
            hit = cited.message
            text = cited.excerpt(query.zone, MESSAGE_TOKENS)
            related.messages.append(Item(hit.key, text, Source.of_message(hit)))
            if hit.place not in audience.own_places:
                for session in sessions.recallable_among(tx, audience, [hit.session]):
                    related.summaries.append(summary_item(session, cited.chat))
        return related

    async def _ask_honcho_for_facts(self, query: RecallQuery) -> dict[str, str]:
        """Return the facts that the window lacks, by their keys."""
        if self._honcho is None or query.session.incognito:
            return {}
        session = query.session.id
        sources = await self._archive.read(self._honcho_sources)
        recollection = await self._honcho.recall(self._audience, session, query.text)
        self._honcho.start_reasoning(self._audience, session, query.text, query.turns_so_far + 1)

        lines = [*recollection.facts, PENDING] if recollection.pending else recollection.facts
        by_key = {fingerprint(query.speaker + line): line for line in lines}
        new = {key: line for key, line in by_key.items() if key not in query.shown}
        if new:
            self._given.add(sources[place] for place in recollection.places)
        return new

    def _honcho_sources(self, tx: Tx) -> dict[Place, Source]:
        """Read this before asking Honcho, so that a removal meanwhile makes it out of date."""
        audience = self._audience
        return {
            place: Source("honcho", place, audience.account, str(epochs.revision(tx, place)))
            for place in (*audience.own_places, *audience.communities)
        }


def _take(items: Iterable[Item], budget: int, shown: set[str]) -> list[Item]:
    """Return the items that are new and fit the budget, and add their keys to `shown`."""
    taken = []
    for item in items:
        size = tokens.estimate(item.text)
        if item.key not in shown and size <= budget:
            budget -= size
            shown.add(item.key)
            taken.append(item)
    return taken
