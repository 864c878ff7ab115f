"""The four reads, each made as the assistant of one of the audience's places."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent_core import tags
from agent_core.archive import filters, messages
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.honcho import HonchoUnavailable, ledger, mapping
from agent_core.honcho.client import Client
from agent_core.settings import Level

Observe = Callable[[str, float, int], None]  # the kind of read, its seconds and its characters

_MAX_QUERY = 300  # characters; a context read carries its query in the URL
_MAX_QUESTION = 10_000
_CHAT_TIMEOUT = 120.0
_HITS = 10
_TIME = re.compile(r"^\[(\d{4}-\d\d-\d\d)[ T][\d:.]+\] ")


@dataclass(frozen=True, slots=True)
class Reader:
    archive: Database
    client: Client
    observe: Observe
    audience: Audience

    async def places(self) -> dict[str, int]:
        """What was read counts only if this gives the same before and after."""
        return await self.archive.read(ledger.readable, self.audience, self.client.target)

    async def context(self, place: str, text: str, most: int) -> list[str]:
        """What bears on the text, of all that the assistant has concluded about the speaker."""
        read = self._assistant(place).context(
            target=self._speaker(place),
            search_query=_query(text) or None,
            search_top_k=(most + 1) // 2,
            max_conclusions=most,
        )
        try:
            found = await self._timed("context", read, lambda seen: len(seen.representation or ""))
        except HonchoUnavailable as error:
            if error.status != 404:  # 404: emptied, and no audit has noticed yet
                raise
            return []
        return facts_in(found.representation or "")

    async def representation(self, place: str, most: int) -> list[str]:
        """What the assistant has concluded about itself."""
        read = self._assistant(place).representation(max_conclusions=most)
        return facts_in(await self._timed("representation", read, len))

    async def conclusions(self, place: str) -> list[str]:
        """Every one that the assistant has drawn about the speaker."""
        pair = {"observer_id": mapping.assistant(place), "observed_id": self._speaker(place)}
        found = await self.client.conclusions(pair)
        # Honcho's filters fail open.
        theirs = (c for c in found if [c.observer_id, c.observed_id] == [*pair.values()])
        return [mapping.line(each.content) for each in theirs if mapping.OURS not in each.content]

    async def chat(self, place: str, question: str, level: Level) -> str:
        read = self._assistant(place).chat(
            mapping.sendable(question)[:_MAX_QUESTION],
            target=self._speaker(place),
            reasoning_level=level,
            timeout=_CHAT_TIMEOUT,
        )
        return str(await self._timed("chat", read, lambda answer: len(answer or "")) or "").strip()

    async def search(self, query: str) -> list[int]:
        """Honcho's filter only narrows the search. The archive decides what may be read."""
        places = await self.places()
        if not places or not _query(query):
            return []
        among = {"metadata": {"place": {"in": [mapping.assistant(place) for place in places]}}}
        read = self.client.sdk.aio.search(_query(query), filters=dict(among), limit=_HITS)
        hits = await self._timed("search", read, lambda hits: sum(len(h.content) for h in hits))
        positions = [hit.metadata.get("position") for hit in hits]
        ids = [at // mapping.PIECES_PER_MESSAGE for at in positions if isinstance(at, int)]
        allowed = {row.id for row in await self.archive.read(messages.by_ids, self.audience, ids)}
        return [number for number in dict.fromkeys(ids) if number in allowed]

    async def deriving(self, place: str) -> bool:
        """Asked of the newest session: Honcho's filter by observer misses derivations."""
        newest = await self.archive.read(_newest, place)
        if not newest:
            return False
        with self.client.calling():
            queue = await self.client.sdk.aio.queue_status(session=newest[0].name)
        return queue.pending_work_units + queue.in_progress_work_units > 0

    def named(self, tx: Tx, text: str) -> str:
        """With peer ids replaced by the labels that the prompt gives people."""
        readable, places = filters.own_places(self.audience, "p.place")

        def label(match: re.Match[str]) -> str:
            peer = match[0].lower()
            if peer.startswith("assistant"):
                return "the assistant"
            row = tx.one(
                "SELECT m.name, m.account FROM honcho_people p JOIN messages m"
                " ON m.account = p.account AND m.place = p.place AND m.role = 'user'"
                f" WHERE p.peer = ? AND {readable} ORDER BY m.id DESC LIMIT 1",
                *(peer, *places),
            )
            return mapping.line(tags.speaker_label(*row)) if row else "somebody"

        labels: dict[str, str] = {}
        return mapping.PEER.sub(
            lambda match: labels.get(match[0]) or labels.setdefault(match[0], label(match)), text
        )

    def _assistant(self, place: str) -> Any:
        assert place in self.audience.own_places
        return self.client.peer(mapping.assistant(place)).aio

    def _speaker(self, place: str) -> str:
        return mapping.person(self.audience.accounts[self.audience.own_places.index(place)])

    async def _timed(self, kind: str, read: Any, size: Callable[[Any], int]) -> Any:
        """A read that fails or is given up on is recorded too, with no characters."""
        started, characters = time.monotonic(), 0
        try:
            with self.client.calling():
                found = await read
            characters = size(found)
            return found
        finally:
            read.close()  # never started, if Honcho has asked for a pause
            self.observe(kind, time.monotonic() - started, characters)


def _newest(tx: Tx, place: str) -> list[ledger.Copy]:
    return ledger.copies(
        tx,
        "session = (SELECT h.session FROM honcho_sessions h JOIN sessions s ON s.id = h.session"
        " WHERE h.place = ? AND h.pieces > 0 ORDER BY s.active_at DESC LIMIT 1)",
        place,
    )


def _query(text: str) -> str:
    return mapping.line(text.strip()[:_MAX_QUERY])


def facts_in(markdown: str) -> list[str]:
    """Without headings, the indented evidence under an inference, and what we wrote ourselves."""
    lines = (line for line in markdown.splitlines() if not line.startswith(("#", "   ")))
    facts = (_TIME.sub(r"[\1] ", mapping.line(line)) for line in lines)
    return [fact for fact in facts if fact and mapping.OURS not in fact]
