"""The way in: a search that was asked for, and the recall that nobody asks for."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from agent_core.archive.database import Database, Tx
from agent_core.archive.messages import Stored
from agent_core.audience import Audience
from agent_core.search import embedding, passages
from agent_core.search.dates import Period
from agent_core.search.evidence import Evidence
from agent_core.search.query import Query
from agent_core.search.ranking import rank
from agent_core.search.scope import Scope
from agent_core.settings import MemorySettings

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
    ) -> list[Stored]:
        """The best messages first or, for a period with no words to seek, its newest.

        `suggested` holds the ids that another search found, best first. They are ranked with the
        rest, and dropped if the audience may not read them.
        """
        scope = Scope(audience, period, turn=exclude_turn)
        asked, encoder = Query.parse(query, datetime.now(zone)), self.embedding.encoder

        def read(tx: Tx) -> list[Stored]:
            if period and not asked.terms:
                return list(reversed(scope.fetch(tx, scope.newest(tx, limit)).values()))
            hits = rank(tx, scope, Evidence(tx, scope, asked, encoder, suggested))
            return [hit.message for hit in hits[:limit]]

        return await self._archive.read(read)

    async def worth_recalling(
        self, audience: Audience, text: str, exclude_session: str = "", after_id: int = 0
    ) -> list[Stored]:
        """The best few hits, if they are good enough to earn their tokens. Long ones are cut.

        The messages of `exclude_session` past `after_id` are left out: the prompt has them.
        """
        scope = Scope(audience, session=exclude_session, after_id=after_id)
        asked, encoder = Query.parse(text, datetime.now(UTC)), self.embedding.encoder
        if asked.small_talk:
            return []

        def read(tx: Tx) -> list[Stored]:
            evidence = Evidence(tx, scope, asked, encoder, ())
            if not any(map(evidence.sure, evidence.leads())):
                return []
            news: dict[str, Stored] = {}
            for message, answers, _ in rank(tx, scope, evidence):
                # The same words again would tell the model nothing.
                if message.text != text and (evidence.sure(message.id) or evidence.sure(answers)):
                    news.setdefault(message.text, message)
            best = list(news.values())[:RECALLED_HITS]
            return [passages.shorten(message, asked.terms, RECALLED_TOKENS) for message in best]

        return await self._archive.read(read)
