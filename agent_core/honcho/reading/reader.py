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
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.honcho.api import mapping
from agent_core.honcho.api.client import HonchoClient, position_of
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.ledger import viewpoints
from agent_core.honcho.ledger.viewpoints import Revisions, Viewpoint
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

    async def readable(self) -> Revisions:
        """Return the viewpoints that may be read now, each with its revision.

        What was read may be used only if the revision is the same before and after.
        """
        return await self.archive.read(viewpoints.readable, self.audience, self.client.target)

    async def facts_about_speaker(self, viewpoint: Viewpoint, text: str, limit: int) -> list[str]:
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

    async def facts_about_assistant(self, viewpoint: Viewpoint, limit: int) -> list[str]:
        """Return what a place's assistant has concluded about itself."""
        assistant = self.client.peer(viewpoint.observer)
        with self._measure("representation") as measurement, self.client.translate_errors():
            markdown = await assistant.aio.representation(max_conclusions=limit)
            measurement.characters = len(markdown)
        return parse_facts(markdown)

    async def chat(self, viewpoint: Viewpoint, question: str, level: Level) -> str:
        """Have Honcho's model answer a question about the speaker. The answer may be empty."""
        assistant = self.client.peer(viewpoint.observer)
        with self._measure("chat") as measurement, self.client.translate_errors():
            reply = await assistant.aio.chat(
                mapping.sanitise(question)[:_MAX_QUESTION_CHARACTERS],
                target=viewpoint.observed,
                reasoning_level=level,
                timeout=_CHAT_TIMEOUT_SECONDS,
            )
            answer = reply or ""
            measurement.characters = len(answer)
        return answer.strip()

    async def search(self, text: str) -> list[int]:
        """Return the ids of the messages nearest to a text, best first."""
        readable = await self.readable()
        query = _make_query(text)
        if not readable or not query:
            return []
        assistants = [viewpoint.observer for viewpoint in readable]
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
        return await self.archive.read(self.replace_peer_ids, text)

    def replace_peer_ids(self, tx: Tx, text: str) -> str:
        """Do as `name_peers` does, in a transaction that is under way."""
        places = (*self.audience.own_places, *self.audience.communities)
        return PeerNames(tx, places).replace_ids(text)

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
        if fact and not mapping.is_own_conclusion(fact):
            facts.append(fact)
    return facts


def _make_query(text: str) -> str:
    return mapping.one_line(text.strip()[:_MAX_QUERY_CHARACTERS])


def _message_ids_of(hits: list[honcho.Message]) -> list[int]:
    """Return the archive's ids for the hits, once each, though a message has several parts."""
    positions = [position_of(hit) for hit in hits]
    ids = [mapping.message_id_at(position) for position in positions if position is not None]
    return list(dict.fromkeys(ids))
