"""The reads from Honcho, each made as the assistant of one of an audience's own places.

An audience's shared places are never read here. Sharing covers their messages and summaries, and
not what Honcho has concluded about the people in them.
"""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus

import honcho

from agent_core.archive import honcho_sessions, messages
from agent_core.archive.database import Database
from agent_core.audience import Audience, Place
from agent_core.honcho.api import mapping
from agent_core.honcho.api.client import HonchoClient, position_of
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.ledger import places
from agent_core.honcho.peer_names import replace_peer_ids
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

    async def readable_epochs(self) -> dict[Place, int]:
        """Return the places that may be read now, each with its epoch.

        What was read from a place may be used only if its epoch is the same before and after.
        """
        return await self.archive.read(places.readable_epochs, self.audience, self.client.target)

    async def facts_about_speaker(self, place: Place, text: str, limit: int) -> list[str]:
        """Return what bears on a text, of all that a place has concluded about the speaker."""
        assistant = self._assistant_in(place)
        try:
            with self._measure("context") as measurement, self.client.translate_errors():
                context = await assistant.aio.context(
                    target=self._speaker_in(place),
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

    async def facts_about_assistant(self, place: Place, limit: int) -> list[str]:
        """Return what a place's assistant has concluded about itself."""
        assistant = self._assistant_in(place)
        with self._measure("representation") as measurement, self.client.translate_errors():
            markdown = await assistant.aio.representation(max_conclusions=limit)
            measurement.characters = len(markdown)
        return parse_facts(markdown)

    async def all_conclusions(self, place: Place) -> list[str]:
        """Return every conclusion that Honcho has drawn about the speaker in a place."""
        observer = self._assistant_in(place).id
        observed = self._speaker_in(place)
        listed = await self.client.list_conclusions(
            {"observer_id": observer, "observed_id": observed}
        )
        facts = []
        for conclusion in listed:
            # Honcho's filters fail open, so the pair is checked again.
            matches = conclusion.observer_id == observer and conclusion.observed_id == observed
            if matches and mapping.OWN_CONCLUSION_PREFIX not in conclusion.content:
                facts.append(mapping.one_line(conclusion.content))
        return facts

    async def chat(self, place: Place, question: str, level: Level) -> str:
        """Have Honcho's model answer a question about the speaker. The answer may be empty."""
        assistant = self._assistant_in(place)
        with self._measure("chat") as measurement, self.client.translate_errors():
            reply = await assistant.aio.chat(
                mapping.sanitise(question)[:_MAX_QUESTION_CHARACTERS],
                target=self._speaker_in(place),
                reasoning_level=level,
                timeout=_CHAT_TIMEOUT_SECONDS,
            )
            answer = reply or ""
            measurement.characters = len(answer)
        return answer.strip()

    async def search(self, text: str) -> list[int]:
        """Return the ids of the messages nearest to a text, best first."""
        readable = await self.readable_epochs()
        query = _make_query(text)
        if not readable or not query:
            return []
        assistants = [mapping.assistant_peer(place) for place in readable]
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
        """Say whether Honcho is still deriving facts from a place's newest session."""
        newest = await self.archive.read(honcho_sessions.newest_with_messages, place)
        if newest is None:
            return False
        # It is asked by session, because Honcho's filter by observer misses derivations.
        session_name = mapping.session_name(newest.session, newest.edition)
        with self.client.translate_errors():
            queue = await self.client.sdk.aio.queue_status(session=session_name)
        return queue.pending_work_units + queue.in_progress_work_units > 0

    async def name_peers(self, text: str) -> str:
        """Return a text with people's labels in place of their peer ids."""
        return await self.archive.read(replace_peer_ids, self.audience, text)

    def _assistant_in(self, place: Place) -> honcho.Peer:
        assert place in self.audience.own_places
        return self.client.peer(mapping.assistant_peer(place))

    def _speaker_in(self, place: Place) -> str:
        return mapping.person_peer(self.audience.account_in(place))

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
        fact = _LEADING_TIMESTAMP.sub(r"[\g<date>] ", mapping.one_line(line))
        if fact and mapping.OWN_CONCLUSION_PREFIX not in fact:
            facts.append(fact)
    return facts


def _make_query(text: str) -> str:
    return mapping.one_line(text.strip()[:_MAX_QUERY_CHARACTERS])


def _message_ids_of(hits: list[honcho.Message]) -> list[int]:
    """Return the archive's ids for the hits, once each, though a message has several parts."""
    positions = [position_of(hit) for hit in hits]
    ids = [mapping.message_id_at(position) for position in positions if position is not None]
    return list(dict.fromkeys(ids))
