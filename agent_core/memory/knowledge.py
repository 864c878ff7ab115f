"""The documents and vetted answers that one audience may read, framed for a prompt."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from agent_core import tokens
from agent_core.archive import collections, documents, passages
from agent_core.archive.database import Database
from agent_core.archive.documents import Document
from agent_core.archive.passages import Passage, document_of, passage_id, position_of
from agent_core.archive.sources import Source
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.knowledge import links, search
from agent_core.knowledge.ranking import Hit
from agent_core.memory.provenance import SourceLog
from agent_core.memory.recall import Recalled
from agent_core.search.embedding import Embedder
from agent_core.search.query import Query
from agent_core.tags import escape_tags, tag
from common.i18n import join, tr
from common.names import quote_name

UNASKED_PASSAGES = 3
SEARCH_PASSAGES = 6
READ_PASSAGES = 10
SOURCES_HEADING = tr("Sources:")

# How the model names a passage: its document, and its position there.
REF = re.compile(r"k(?P<document>\d{1,9})(?:\.(?P<position>\d{1,5}))?")


@dataclass(frozen=True, slots=True)
class Reference:
    """A passage that the model may cite, as a reply will show it.

    Attributes:
        link: Where it is published, if it is.
        is_markdown: The title is Rapport's own wording, and not a page's, which must be escaped.
        credit: If it is a vetted answer, what `credit_for` needs.
    """

    ref: str
    title: str
    link: str
    is_markdown: bool = False
    credit: tuple[int | None, str, str] | None = None

    @property
    def shown_title(self) -> str:
        """The title, translatable if it is Rapport's own wording. A window stores it in English."""
        return credit_for(*self.credit) if self.credit else self.title


class Preview(NamedTuple):
    """What a message would bring into the prompt, and what more a search for its words gives."""

    unasked: list[Hit]
    by_search: list[Hit]


class KnowledgeView:
    """Search and reading over the knowledge of one audience."""

    def __init__(
        self, archive: Database, embedder: Embedder, audience: Audience, given: SourceLog
    ) -> None:
        self._archive = archive
        self._embedder = embedder
        self._places = audience.knowledge_places
        self._given = given
        self._references: list[Reference] = []

    async def related(self, text: str, budget: int, shown: Collection[str]) -> Recalled:
        """Return the passages that match a message well enough to be put in the prompt unasked.

        Args:
            shown: The keys of what the prompt holds already.
        """
        chosen = await self._choose_unasked(Query.parse(text, datetime.now(UTC)), budget, shown)
        return Recalled(self._hand_out(chosen), [ref_of(hit.passage.id) for hit in chosen])

    async def search(self, query: Query) -> str:
        """Return the best passages for a query, or nothing."""
        return self._hand_out(await self._best(query))

    async def preview(self, text: str, budget: int) -> Preview:
        """Return what `related` and `search` would choose in a new session. Nothing is given."""
        query = Query.parse(text, datetime.now(UTC))
        unasked = await self._choose_unasked(query, budget, shown=())
        given = {hit.passage.id for hit in unasked}
        found = await self._best(query) if query.terms else []
        return Preview(unasked, [hit for hit in found if hit.passage.id not in given])

    async def read(self, document_id: int, position: int) -> str:
        """Return some passages of a page, from a position on, or nothing if it has none there."""

        def read_on(tx: Tx) -> list[Hit]:
            document = documents.readable_among(tx, self._places, [document_id]).get(document_id)
            if document is None:
                return []
            end = min(position + READ_PASSAGES, document.passages)
            ids = [passage_id(document_id, index) for index in range(position, end)]
            return [Hit(document, passage) for passage in passages.by_ids(tx, ids)]

        hits = await self._archive.read(read_on)
        text = self._hand_out(hits)
        if hits and position + len(hits) < hits[-1].document.passages:
            text += f"\nThe page goes on at {ref_of(hits[-1].passage.id + 1)}."
        return text

    async def sites(self) -> list[str]:
        """Return how the addresses of the published pages start."""
        found = await self._archive.read(collections.list_all)
        readable = [collection for collection in found if collection.place in self._places]
        return list(filter(None, map(links.site_of, readable)))

    def take_references(self) -> list[Reference]:
        """Return how to cite each passage that was handed out since the last call."""
        taken = self._references
        self._references = []
        return taken

    async def _choose_unasked(self, query: Query, budget: int, shown: Collection[str]) -> list[Hit]:
        hits = await self._find(query) if budget and not query.is_small_talk else []
        chosen = []
        for hit in _worth_showing(hits):
            size = tokens.estimate(_frame(hit))
            if ref_of(hit.passage.id) not in shown and size <= budget:
                budget -= size
                chosen.append(hit)
        return chosen

    async def _best(self, query: Query) -> list[Hit]:
        return (await self._find(query))[:SEARCH_PASSAGES]

    async def _find(self, query: Query) -> list[Hit]:
        return await self._archive.read(search.find, self._places, query, self._embedder.encoder)

    def _hand_out(self, hits: Sequence[Hit]) -> str:
        self._given.add(Source.of_passage(hit.document, hit.passage.id) for hit in hits)
        self._references += [reference_to(hit.document, hit.passage) for hit in hits]
        return tag("knowledge", "\n".join(map(_frame, hits))) if hits else ""


def ref_of(passage: int) -> str:
    return f"k{document_of(passage)}.{position_of(passage)}"


def reference_to(document: Document, passage: Passage) -> Reference:
    """Return how to cite a passage."""
    ref = ref_of(passage.id)
    if document.is_vetted_answer:
        credit = (document.answer_id, document.author_name, document.moderator_name)
        return Reference(ref, str(credit_for(*credit)), link="", is_markdown=True, credit=credit)
    link = links.link_to(document, passage.anchor)
    return Reference(ref, title_of(document, passage), link)


def title_of(document: Document, passage: Passage) -> str:
    """Return a page's title, with the headings that a passage stands under."""
    return " › ".join(filter(None, [document.title, passage.heading]))


def credit_for(answer_id: int | None, author: str, moderator: str) -> str:
    """Return how a vetted answer is named to its readers."""
    parts = [tr("Vetted answer {id}", id=answer_id)]
    if author:
        parts.append(tr("by {name}", name=quote_name(author)))
    if moderator and moderator != author:
        parts.append(tr("checked by {name}", name=quote_name(moderator)))
    return join(", ", parts)


def without_sources(answer: str) -> str:
    """Return one of the bot's stored answers, less the list of sources at its end."""
    return answer.rsplit(f"\n\n{SOURCES_HEADING}\n- ", 1)[0]


def _worth_showing(hits: Sequence[Hit]) -> list[Hit]:
    """Return the best few of the strong hits. A vetted answer goes before any document."""
    strong = [hit for hit in hits if hit.is_strong]
    vetted = [hit for hit in strong if hit.document.is_vetted_answer]
    pages = [hit for hit in strong if not hit.document.is_vetted_answer]
    # Loosely related answers must not crowd out the best page.
    room = UNASKED_PASSAGES - 1 if pages else UNASKED_PASSAGES
    return (vetted[:room] + pages)[:UNASKED_PASSAGES]


def _frame(hit: Hit) -> str:
    document = hit.document
    ref = ref_of(hit.passage.id)
    text = escape_tags(hit.passage.text)
    if document.is_vetted_answer:
        vetter = document.moderator_name or "a moderator"
        return tag("passage", text, ref=ref, vetted_by=vetter, question=document.title)
    return tag("passage", text, ref=ref, title=title_of(document, hit.passage))
