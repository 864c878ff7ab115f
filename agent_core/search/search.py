"""The way in: a search that was asked for, and the recall that nobody asks for."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from agent_core.archive.database import Database
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.search import embedding, passages
from agent_core.search.dates import Period
from agent_core.search.evidence import Evidence
from agent_core.search.query import Query
from agent_core.search.ranking import rank
from agent_core.search.scope import Scope
from agent_core.settings import MemorySettings

HITS = 8
_HIT_TOKENS = 300
_NEIGHBOUR_TOKENS = 100
RECALLED_HITS = 3
RECALLED_TOKENS = 120  # for each


class Search:
    def __init__(
        self, archive: Database, home: Path, settings: Callable[[], MemorySettings]
    ) -> None:
        self._archive = archive
        self.embedding = embedding.Embedding(archive, home, settings)
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        """With the `semantic` extra, begin to load the model and make vectors. Returns at once."""
        if self._task is None and embedding.installed():
            self._task = asyncio.create_task(self.embedding.run(), name="search-embedding")

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await self._task
            self._task = None

    async def find(
        self,
        audience: Audience,
        query: str,
        *,
        limit: int = 10,
        period: Period | None = None,
        zone: tzinfo = UTC,
        exclude_turn: str = "",
        suggested: Sequence[int] = (),
    ) -> list[ArchivedMessage]:
        """The best messages first or, for a period with no words to seek, its newest.

        `suggested` holds the ids that another search found, best first. They are ranked with the
        rest, and dropped if the audience may not read them.
        """
        scope = Scope(audience, period, turn=exclude_turn)
        asked, encoder = Query.parse(query, datetime.now(zone)), self.embedding.encoder

        def read(tx: Tx) -> list[ArchivedMessage]:
            if period and not asked.terms:
                return list(reversed(scope.fetch(tx, scope.newest(tx, limit)).values()))
            hits = rank(tx, scope, Evidence(tx, scope, asked, encoder, suggested))
            return [hit.message for hit in hits[:limit]]

        return await self._archive.read(read)

    async def find_passages(
        self,
        audience: Audience,
        query: Query,
        *,
        period: Period | None,
        zone: tzinfo,
        exclude_turn: str,
        suggested: Sequence[int],
    ) -> list[list[ArchivedMessage]]:
        """Return the best hits, each amid its neighbours, with long messages cut to the match."""
        hits = await self.find(
            audience,
            query.text,
            limit=HITS,
            period=period,
            zone=zone,
            exclude_turn=exclude_turn,
            suggested=suggested,
        )
        scope = Scope(audience, period, turn=exclude_turn)
        budgets = dict.fromkeys((hit.id for hit in hits), _HIT_TOKENS)

        def read(tx: Tx) -> list[list[ArchivedMessage]]:
            return [
                [
                    passages.shorten(m, query.terms, budgets.get(m.id, _NEIGHBOUR_TOKENS))
                    for m in passage
                ]
                for passage in passages.surround(tx, scope, hits)
            ]

        return await self._archive.read(read)

    async def worth_recalling(
        self, audience: Audience, text: str, exclude_session: str = "", after_id: int = 0
    ) -> list[ArchivedMessage]:
        """The best few hits, if they are good enough to earn their tokens. Long ones are cut.

        The messages of `exclude_session` past `after_id` are left out: the prompt has them.
        """
        scope = Scope(audience, session=exclude_session, after_id=after_id)
        asked, encoder = Query.parse(text, datetime.now(UTC)), self.embedding.encoder
        if asked.small_talk:
            return []

        def read(tx: Tx) -> list[ArchivedMessage]:
            evidence = Evidence(tx, scope, asked, encoder, ())
            if not any(map(evidence.sure, evidence.leads())):
                return []
            news: dict[str, ArchivedMessage] = {}
            for message, answers, _ in rank(tx, scope, evidence):
                # The same words again would tell the model nothing.
                if message.text != text and (evidence.sure(message.id) or evidence.sure(answers)):
                    news.setdefault(message.text, message)
            best = list(news.values())[:RECALLED_HITS]
            return [passages.shorten(message, asked.terms, RECALLED_TOKENS) for message in best]

        return await self._archive.read(read)
