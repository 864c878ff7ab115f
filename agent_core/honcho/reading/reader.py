"""The reads from Honcho for an audience, each made as the assistant of one place or community.

Those are its own places and its communities. Of its other shared places, only the messages are
searched: sharing them does not cover what Honcho has concluded there.
"""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus

import honcho

from agent_core.archive import honcho_segments, messages
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.honcho.api import mapping
from agent_core.honcho.api.client import HonchoClient, position_of
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.ledger import viewpoints
from agent_core.honcho.ledger.viewpoints import Readable, Viewpoint
from agent_core.honcho.peer_names import PeerNames
from agent_core.settings import Level

# Is told the kind of each read, the seconds that it took and the characters that it returned.
Observe = Callable[[str, float, int], None]

_MAX_QUERY_CHARACTERS = 300  # a context read carries its query in the URL
_MAX_QUESTION_CHARACTERS = 10_000  # Honcho's limit
_CHAT_TIMEOUT_SECONDS = 120.0
_MAX_SEARCH_HITS = 10
_LEADING_TIMESTAMP = re.compile(r"^\[(?P<date>\d{4}-\d\d-\d\d)[ T][\d:.]+\] ")
_HEADING = "#"
_EVIDENCE_INDENT = "   "


class SpeakerUnknown(Exception):
    """Honcho has no peer for the speaker yet, so it has done no reasoning."""


@dataclass(slots=True)
class _Measurement:
    characters: int = 0


@dataclass(frozen=True, slots=True)
class HonchoReader:
    """Reads from Honcho on behalf of one audience. Any read may raise `HonchoUnavailable`."""

    archive: Database
    client: HonchoClient
    observe: Observe
    audience: Audience

    async def readable(self) -> Readable:
        """Return the viewpoints that may be read now, each with its revision.

        What was read may be used only if the revision is the same before and after.
        """
        return await self.archive.read(viewpoints.readable, self.audience, self.client.target)

    async def relevant_facts(self, viewpoint: Viewpoint, text: str, limit: int) -> list[str]:
        """Return what bears on a text, of all that an assistant has concluded about the speaker."""
        assistant = self.client.peer(viewpoint.observer)
        try:
            with self._measure("context") as measurement, self.client.translate_errors():
                context = await assistant.aio.context(
                    target=viewpoint.observed,
                    search_query=_make_query(text) or None,
                    search_top_k=(limit + 1) // 2,
                    max_conclusions=limit,
                )
                markdown = context.representation or ""
                measurement.characters = len(markdown)
        except HonchoUnavailable as error:
            if error.status == HTTPStatus.NOT_FOUND:  # it was emptied since the last audit
                return []
            raise
        return parse_facts(markdown)

    async def newest_facts(self, viewpoint: Viewpoint, limit: int) -> list[str]:
        """Return the last things that an assistant has concluded about the speaker."""
        return await self._read_representation(viewpoint.observer, viewpoint.observed, limit)

    async def facts_about_assistant(self, viewpoint: Viewpoint, limit: int) -> list[str]:
        """Return what a place's assistant has concluded about itself."""
        return await self._read_representation(viewpoint.observer, None, limit)

    async def chat(self, viewpoint: Viewpoint, question: str, level: Level) -> str:
        """Have Honcho's model answer a question about the speaker. The answer may be empty.

        Raises:
            SpeakerUnknown: Their first message is still on its way to Honcho.
        """
        assistant = self.client.peer(viewpoint.observer)
        try:
            with self._measure("chat") as measurement, self.client.translate_errors():
                reply = await assistant.aio.chat(
                    mapping.sanitise(question)[:_MAX_QUESTION_CHARACTERS],
                    target=viewpoint.observed,
                    reasoning_level=level,
                    timeout=_CHAT_TIMEOUT_SECONDS,
                )
                answer = reply or ""
                measurement.characters = len(answer)
        except HonchoUnavailable as error:
            if error.status == HTTPStatus.NOT_FOUND:
                raise SpeakerUnknown from None
            raise
        return answer.strip()

    async def search(self, text: str) -> list[int]:
        """Return the ids of the messages nearest to a text, best first."""
        target = self.client.target
        places = await self.archive.read(viewpoints.searchable_places, self.audience, target)
        query = _make_query(text)
        if not places or not query:
            return []
        assistants = [mapping.assistant_peer(place) for place in places]
        filters: dict[str, object] = {"metadata": {"place": {"in": assistants}}}
        with self._measure("search") as measurement, self.client.translate_errors():
            hits = await self.client.sdk.aio.search(query, filters=filters, limit=_MAX_SEARCH_HITS)
            measurement.characters = sum(len(hit.content) for hit in hits)

        # Honcho's filter only narrows the search. The archive decides what may be read.
        hit_ids = _message_ids_of(hits)
        allowed = await self.archive.read(messages.by_ids, self.audience, hit_ids)
        allowed_ids = {message.id for message in allowed}
        return [message_id for message_id in hit_ids if message_id in allowed_ids]

    async def is_deriving(self, place: Place) -> bool:
        """Say whether Honcho is still deriving facts from a place's newest messages."""
        newest = await self.archive.read(honcho_segments.newest_with_messages, place)
        return newest is not None and await self.client.is_deriving(mapping.segment_name(newest))

    async def name_peers(self, text: str) -> str:
        """Return a text with people's labels in place of their peer ids."""
        return await self.archive.read(lambda tx: self.peer_names(tx).replace_ids(text))

    def peer_names(self, tx: Tx) -> PeerNames:
        """Return the names that the audience may know people by."""
        return PeerNames(tx, (*self.audience.own_places, *self.audience.communities))

    async def _read_representation(
        self, observer: str, target: str | None, limit: int
    ) -> list[str]:
        assistant = self.client.peer(observer)
        with self._measure("representation") as measurement, self.client.translate_errors():
            markdown = await assistant.aio.representation(target=target, max_conclusions=limit)
            measurement.characters = len(markdown)
        return parse_facts(markdown)

    @contextlib.contextmanager
    def _measure(self, kind: str) -> Iterator[_Measurement]:
        """Report a read to the observer. One that fails or is cancelled has no characters."""
        started_at = time.monotonic()
        measurement = _Measurement()
        try:
            yield measurement
        finally:
            self.observe(kind, time.monotonic() - started_at, measurement.characters)


def parse_facts(markdown: str) -> list[str]:
    """Return the facts in one of Honcho's representations, one a line and dated by day.

    Headings, the evidence under an inference and Rapport's own conclusions are left out.
    """
    facts = []
    for line in markdown.splitlines():
        if line.startswith((_HEADING, _EVIDENCE_INDENT)):
            continue
        fact = _shorten_timestamp(mapping.one_line(line))
        if fact and not mapping.is_own_conclusion(fact):
            facts.append(fact)
    return facts


def _shorten_timestamp(fact: str) -> str:
    text = _LEADING_TIMESTAMP.sub("", fact)
    has_own_date = mapping.strip_date(text) != text  # a copy, whose timestamp is of the copying
    return text if has_own_date else _LEADING_TIMESTAMP.sub(r"[\g<date>] ", fact)


def _make_query(text: str) -> str:
    return mapping.one_line(text.strip()[:_MAX_QUERY_CHARACTERS])


def _message_ids_of(hits: list[honcho.Message]) -> list[int]:
    """Return the archive's ids for the hits, once each, though a message has several parts."""
    positions = [position_of(hit) for hit in hits]
    ids = [mapping.message_id_at(position) for position in positions if position is not None]
    return list(dict.fromkeys(ids))
