"""Brings things back from earlier sessions: unasked for each turn, or when a tool asks."""

import asyncio
import hashlib
from collections.abc import Iterable
from datetime import tzinfo
from typing import TYPE_CHECKING, NamedTuple

from agent_core import tokens
from agent_core.archive import messages, note_writes, representations, sessions
from agent_core.archive.database import Database
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.sessions import Session, SummarisedSession
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.honcho import Recollection
from agent_core.search.dates import Period
from agent_core.search.query import Query
from agent_core.search.search import Search
from agent_core.tags import RECALLED, excerpt, format_time, known, tag
from common.ids import TurnId

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

SUMMARIES = 3
LAST_MESSAGES = 6  # of the session before
PENDING = "pending: Honcho is still working through recent messages"
_LAST_MESSAGES_TOKENS = 700  # beside the budget, so that nothing crowds out the thread of the talk
_MESSAGE_TOKENS = 220


class RecallQuery(NamedTuple):
    """The message to recall things for, and what the window has already."""

    session: Session
    speaker: str  # as the prompt labels them
    text: str
    zone: str | None
    turns_so_far: int
    window_starts_after: int  # the window holds the session's messages with a greater id
    shown: set[str]  # the keys of all that the window recalls or quotes


class Recalled(NamedTuple):
    """The block of text for the prompt, and the keys of its items, so that none comes twice."""

    text: str
    keys: list[str]


class _Item(NamedTuple):
    key: str
    text: str


class _Background(NamedTuple):
    """What is recalled whatever the message says."""

    representations: list[_Item]
    summaries: list[_Item]  # the first is this conversation's own
    last_messages: list[_Item]


class RecallView:
    """Recall and search over what one audience may read."""

    def __init__(
        self,
        archive: Database,
        search: Search,
        honcho: "HonchoMemory | None",
        audience: Audience,
    ) -> None:
        self._archive = archive
        self._search = search
        self._honcho = honcho
        self._audience = audience

    async def gather(self, query: RecallQuery, budget: int) -> Recalled:
        """Return what a turn should be reminded of: what its window lacks, within a budget."""
        background, hits, from_honcho = await asyncio.gather(
            self._archive.read(self._read_background, query),
            self._find_related_messages(query),
            self._ask_honcho_for_facts(query),
        )
        shown = set(query.shown)
        ending = _take(reversed(background.last_messages), _LAST_MESSAGES_TOKENS, shown)[::-1]
        by_worth = [
            *background.representations,
            *background.summaries[:1],
            *hits,
            *background.summaries[1:],
        ]
        items = _take(by_worth, budget, shown)
        facts = _new_facts(from_honcho, query.speaker, shown)

        parts = [item.text for item in items]
        if facts:
            parts.append(known(_lines(facts), f"{query.speaker}, from Honcho"))
        if ending:
            parts.append(tag("known", _lines(ending), about="how the last session ended"))
        return Recalled(
            text=tag(RECALLED, "\n".join(parts)) if parts else "",
            keys=[item.key for item in items + ending + facts],
        )

    async def search(
        self,
        query: Query,
        *,
        period: Period | None,
        zone: tzinfo,
        exclude_turn: TurnId,
        use_honcho: bool,
    ) -> list[list[ArchivedMessage]]:
        """Return the best passages for a query: each a hit amid its neighbours, cut to size."""
        suggested: list[int] = []
        if self._honcho and use_honcho and query.terms:
            suggested = await self._honcho.search(self._audience, query.text)
        return await self._search.find_passages(
            self._audience,
            query,
            period=period,
            zone=zone,
            exclude_turn=exclude_turn,
            suggested=suggested,
        )

    async def ask(self, question: str) -> str:
        """Ask Honcho to reason about the speaker. The answer is empty if it has nothing.

        Raises:
            HonchoUnavailable: It is down, or today's questions are used up.
        """
        return await self._honcho.ask(self._audience, question) if self._honcho else ""

    def _read_background(self, tx: Tx, query: RecallQuery) -> _Background:
        portraits = [
            _known_item(found.text, query.speaker if found.account else "how you behave here")
            for found in representations.readable(tx, self._audience)
            if found.text
        ]
        previous = sessions.previous(tx, self._audience, query.session.conversation)
        summarised = sessions.summarised(tx, self._audience, SUMMARIES)
        if previous and previous.summary:
            summarised = list(dict.fromkeys([previous, *summarised]))[:SUMMARIES]

        last_messages = []
        window_is_new = not query.turns_so_far and not query.window_starts_after
        if previous and previous.closed_by != "new" and window_is_new:
            last_messages = messages.last_in_session(
                tx, self._audience, previous.id, limit=LAST_MESSAGES
            )
        return _Background(
            representations=portraits,
            summaries=[_summary_item(session) for session in summarised],
            last_messages=[_message_item(message, query.zone) for message in last_messages],
        )

    async def _find_related_messages(self, query: RecallQuery) -> list[_Item]:
        hits = await self._search.find_related(
            self._audience, query.text, query.session.id, query.window_starts_after
        )
        if hits:
            hits = await self._archive.read(self._without_noted, hits, query.session)
        return [_message_item(hit, query.zone) for hit in hits]

    def _without_noted(
        self, tx: Tx, hits: list[ArchivedMessage], current: Session
    ) -> list[ArchivedMessage]:
        """Leave out an earlier exchange that became a note, which is in the prompt and newer."""
        return [
            hit
            for hit in hits
            if hit.session == current.id
            or not note_writes.made_in_turn(tx, self._audience, hit.session, hit.turn)
        ]

    async def _ask_honcho_for_facts(self, query: RecallQuery) -> Recollection:
        if self._honcho is None or query.session.incognito:
            return Recollection([])
        session = query.session.id
        recollection = await self._honcho.recall(self._audience, session, query.text)
        self._honcho.start_reasoning(self._audience, session, query.text, query.turns_so_far + 1)
        return recollection


def _take(items: Iterable[_Item], budget: int, shown: set[str]) -> list[_Item]:
    """Return the items that are new and fit the budget, and add their keys to `shown`."""
    taken = []
    for item in items:
        size = tokens.estimate(item.text)
        if item.key not in shown and size <= budget:
            budget -= size
            shown.add(item.key)
            taken.append(item)
    return taken


def _new_facts(recollection: Recollection, speaker: str, shown: set[str]) -> list[_Item]:
    lines = [*recollection.facts, PENDING] if recollection.pending else recollection.facts
    facts = [_Item(_key_of(speaker + line), line) for line in dict.fromkeys(lines)]
    return [fact for fact in facts if fact.key not in shown]


def _lines(items: list[_Item]) -> str:
    return "\n".join(item.text for item in items)


def _key_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _known_item(text: str, about: str) -> _Item:
    return _Item(_key_of(about + text), known(text, about))


def _summary_item(session: SummarisedSession) -> _Item:
    return _known_item(session.summary or "", f"the session of {format_time(session.active_at)}")


def _message_item(message: ArchivedMessage, zone: str | None) -> _Item:
    return _Item(message.key, excerpt(message, zone, _MESSAGE_TOKENS))
