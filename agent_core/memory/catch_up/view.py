"""The chats that one audience may read, from a time on."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent_core.archive import sessions
from agent_core.archive.database import Database
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.memory import provenance
from agent_core.memory.catch_up import backlog, chats, entries, gaps
from agent_core.memory.catch_up.backlog import Backlog, Range
from agent_core.memory.catch_up.chats import ReadableChat
from agent_core.memory.catch_up.entries import Entry
from agent_core.memory.catch_up.gaps import ModeReader
from agent_core.memory.citations import Citation, Linker, cite
from agent_core.memory.provenance import SourceLog
from common.ids import SessionId


@dataclass(frozen=True)
class ChatsView:
    """Lists and reads groups and channels. Each read checks the audience, whatever chat it gets."""

    _archive: Database
    _linker: Linker
    _mode_of: ModeReader
    _audience: Audience
    _given: SourceLog

    async def list_all(self) -> list[ReadableChat]:
        """Return the communities' chats that may be read."""
        return await self._archive.read(chats.readable, self._audience)

    async def here(self, session: SessionId) -> ReadableChat:
        """Return the group that the audience is in, given its session."""

        def find(tx: Tx) -> ReadableChat:
            found = sessions.get(tx, session)
            assert found is not None
            return chats.here(tx, self._audience, found.conversation)

        return await self._archive.read(find)

    async def read(self, wanted: Sequence[ReadableChat], within: Range) -> Backlog:
        """Return what was said in some chats, within the bounds of `backlog`."""
        found = await self._archive.read(backlog.read, self._audience, wanted, within)
        self._given.add(entry.source for entry in found.entries())
        return found

    async def never_heard(self, found: Backlog, expired_before: float) -> list[str]:
        """Return a sentence for each reason why a backlog may lack something that was said."""
        return await self._archive.read(
            gaps.never_heard, self._audience, found, self._mode_of, expired_before
        )

    async def refresh(self, stages: list[list[Entry]]) -> list[list[Entry]]:
        """Return each stage's entries as they are now, less those that may not be shown.

        They take the old ones' place among the sources, so use nothing made from those.
        """

        def read(tx: Tx) -> list[list[Entry]]:
            return [self._refreshed(tx, stage) for stage in stages]

        current = await self._archive.read(read)
        self._given.take_back(entry.source for stage in stages for entry in stage)
        self._given.add(entry.source for stage in current for entry in stage)
        return current

    async def cite(self, wanted: Sequence[Entry]) -> dict[int, Citation]:
        """Return where each of the entries that is a message was written, by its number."""
        numbered = {
            entry.number: entry.item for entry in wanted if isinstance(entry.item, ArchivedMessage)
        }
        found = await self._archive.read(
            cite, self._audience, list(numbered.values()), self._linker
        )
        # A pool's title names all its channels, so the entry's own is better.
        titles = {entry.number: entry.chat.title for entry in wanted}
        return {
            number: cited._replace(chat=titles[number])
            for number, cited in zip(numbered, found, strict=True)
        }

    def _refreshed(self, tx: Tx, stage: list[Entry]) -> list[Entry]:
        if provenance.all_hold(tx, self._audience, [entry.source for entry in stage]):
            return stage
        return entries.as_they_are_now(tx, self._audience, stage)
