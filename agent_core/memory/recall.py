"""What a turn is reminded of unasked: only what its window lacks, and within a budget."""

import asyncio
import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from agent_core import tokens
from agent_core.archive import messages, representations, sessions
from agent_core.archive.database import Database, Tx
from agent_core.archive.messages import Stored
from agent_core.archive.sessions import Session
from agent_core.audience import Audience
from agent_core.honcho import Recollection
from agent_core.prompt.markers import RECALLED, excerpt, known, moment, tag
from agent_core.search.search import Search

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

SUMMARIES = 3
LAST_MESSAGES = 6
_LAST_TOKENS = 700  # beside the budget, so that nothing crowds out the thread of the talk
_MESSAGE_TOKENS = 220
PENDING = "pending: Honcho is still working through recent messages"


class Recalled(NamedTuple):
    text: str
    keys: list[str]  # of its pieces, so that none is recalled twice


class Piece(NamedTuple):
    key: str
    text: str


class Cue(NamedTuple):
    audience: Audience
    session: Session
    speaker: str  # as the prompt labels them
    text: str
    zone: str | None
    turns: int  # in the window so far
    after: int  # the window holds the session's messages with a greater id
    shown: set[str]


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _known(text: str, about: str) -> Piece:
    return Piece(_key(about + text), known(text, about))


def _excerpt(message: Stored, zone: str | None) -> Piece:
    return Piece(message.key, excerpt(message, zone, _MESSAGE_TOKENS))


def _written(tx: Tx, cue: Cue) -> tuple[list[Piece], list[Piece], list[Piece]]:
    """The representations, the latest summaries, and the last turns before this session."""
    portraits = [
        _known(each.text, cue.speaker if each.account else "how you behave here")
        for each in representations.readable(tx, cue.audience)
        if each.text
    ]
    previous = sessions.previous(tx, cue.audience, cue.session.conversation)
    closed = sessions.summarised(tx, cue.audience, SUMMARIES)
    if previous and previous.summary:
        closed = list(dict.fromkeys([previous, *closed]))[:SUMMARIES]
    summaries = [
        _known(each.summary or "", f"the session of {moment(each.active_at)}") for each in closed
    ]
    ending = []
    if previous and previous.closed_by != "new" and not cue.turns and not cue.after:
        ending = messages.ending(tx, previous, 0, LAST_MESSAGES)
    return portraits, summaries, [_excerpt(message, cue.zone) for message in ending]


def _not_noted(tx: Tx, cue: Cue, hits: list[Stored]) -> list[Stored]:
    """An earlier exchange that became a note is in the system prompt, in its up-to-date form."""
    readable, places = cue.audience.place_filter()
    noted = f"SELECT 1 FROM note_writes WHERE session = ? AND turn = ? AND {readable}"
    return [
        hit
        for hit in hits
        if hit.session == cue.session.id or not tx.one(noted, hit.session, hit.turn, *places)
    ]


def _within(pieces: list[Piece], budget: int, shown: set[str]) -> Iterator[Piece]:
    for piece in pieces:
        if piece.key not in shown and (size := tokens.estimate(piece.text)) <= budget:
            budget -= size
            shown.add(piece.key)
            yield piece


class Recall:
    def __init__(self, archive: Database, search: Search, honcho: "HonchoMemory | None") -> None:
        self._archive, self._search, self._honcho = archive, search, honcho

    async def gather(self, cue: Cue, budget: int) -> Recalled:
        (portraits, summaries, ending), hits, derived = await asyncio.gather(
            self._archive.read(_written, cue),
            self._search.worth_recalling(cue.audience, cue.text, cue.session.id, cue.after),
            self._derived(cue),
        )
        hits = await self._archive.read(_not_noted, cue, hits) if hits else []
        shown = set(cue.shown)
        last = list(_within(ending[::-1], _LAST_TOKENS, shown))[::-1]
        # In order of worth; the first summary is this conversation's own.
        found = [_excerpt(hit, cue.zone) for hit in hits]
        pieces = list(_within([*portraits, *summaries[:1], *found, *summaries[1:]], budget, shown))
        keys, parts = [p.key for p in pieces + last], [piece.text for piece in pieces]

        lines = [*derived.facts, PENDING] if derived.pending else derived.facts
        facts = {key: line for line in lines if (key := _key(cue.speaker + line)) not in shown}
        if facts:
            keys += facts
            parts.append(_known("\n".join(facts.values()), f"{cue.speaker}, from Honcho").text)
        if last:
            ended = "\n".join(piece.text for piece in last)
            parts.append(tag("known", ended, about="how the last session ended"))
        return Recalled(tag(RECALLED, "\n".join(parts)) if parts else "", keys)

    async def _derived(self, cue: Cue) -> Recollection:
        if self._honcho is None or cue.session.incognito:
            return Recollection([])
        derived = await self._honcho.recall(cue.audience, cue.session.id, cue.text)
        self._honcho.consider(cue.audience, cue.session.id, cue.text, cue.turns + 1)
        return derived
