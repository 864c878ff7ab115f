"""Carries a deletion or a session's end through to Redis, the search index and the disk.

Every deletion in the gateway goes through `Cleanup.delete`, so that none can skip these steps.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from redis.exceptions import ResponseError

from adapters.messages import Chat, Sender
from agent_core.archive import epochs, index_scrubbing, removals, sessions
from agent_core.archive.database import Database
from agent_core.archive.fences import Fence
from agent_core.archive.sessions import Session
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import BACKGROUND
from agent_core.attachments.store import SessionFiles
from agent_core.audience import Person, Place
from agent_core.deletion import erasure, removal
from agent_core.deletion.transaction import Deletion
from agent_core.memory import provenance
from agent_core.tags import account_mark
from common.i18n import tr
from common.ids import AccountId, ConversationId, MessageKey, SessionId
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)
T = TypeVar("T")

SCRUB = "scrub"  # the name of a chore
SCRUB_INDEXES = "scrub-indexes"  # of the one that follows it, and so holds up no later scrub
ERASE_CHAT = "erase-chat"  # of a chore, which is followed by a conversation
DELETE_FILE = "delete-file"  # of one that is followed by the id of a file at Anthropic
SCRUB_SOON = 3.0  # seconds: by then the command that asked for it has left the inbox
SCRUB_LATER = 600.0  # after edits and undos, which come often
RECONCILED = "reconciled"  # a flag in the cache: Redis's job queues agree with the archive
_JUST_DELETED = "removing"  # a flag in the cache: a scrub now would come too early

INCOGNITO_OVER = tr(
    "Your incognito session has ended, and nothing of it is kept. From now on I remember what you "
    "say."
)


@dataclass(frozen=True)
class Cleanup:
    """Keeps Redis and the disk in step with what leaves the archive.

    Attributes:
        under_way: The ids of the removals that this process is carrying out.
    """

    home: Path
    archive: Database
    state: RedisState
    under_way: set[int] = field(default_factory=set)

    async def delete(
        self,
        operation: Callable[[Deletion], T],
        *,
        urgent: bool,
        fence: Fence | None = None,
        payer: AccountId = BACKGROUND,
    ) -> T:
        """Run a deletion and all that it begins, clean up after it, and return its result.

        Args:
            urgent: Scrub the stores' files within seconds, and not within ten minutes.
            payer: Who pays for the summaries that must be written again.
        """

        def run(tx: Tx) -> tuple[T, list[SessionId] | None, list[int]]:
            deletion = Deletion(tx, self.home, payer)
            result = operation(deletion)
            return result, None if deletion.is_empty else deletion.finish(), deletion.removals

        result, stale_sessions, begun = await self.archive.write_fenced(fence, run)
        await self.state.windows.drop(stale_sessions or [])
        if begun:
            await self.finish_removals(begun, urgent=urgent)
        elif stale_sessions is not None:
            await self.schedule_scrub(urgent=urgent)
            await self.state.cache.pop(RECONCILED)  # so that the dropped summaries are queued
        elif urgent:
            # This may repeat a deletion whose worker stopped before it could clean up.
            await self.schedule_scrub(urgent=True)
        return result

    async def finish_removals(self, removal_ids: Sequence[int], *, urgent: bool) -> None:
        """Carry out removals that have begun. If this is cut off, a chore takes them up."""
        self.under_way.update(removal_ids)
        try:
            await removal.trace(self.archive, self.home, removal_ids)
            await self.state.windows.drop_stale(await self.archive.read(epochs.of_open_sessions))
            await self.state.cache.pop(RECONCILED)
            await removal.delete_messages(self.archive, self.home, removal_ids)
            await self.schedule_scrub(urgent=urgent)
            await self.archive.write(removals.end, removal_ids)
        finally:
            self.under_way.difference_update(removal_ids)

    async def erase_chat(self, conversation: ConversationId) -> None:
        """Erase a thread or a channel that has been deleted on its platform."""
        chat = Chat.from_conversation(conversation)
        own = Place.group(chat.platform, chat.workspace, chat.id, chat.thread)
        unanswered = [
            item.key
            for item in await self.state.mailboxes.waiting()
            if chat.includes(item.message.chat) and not item.is_scheduled
        ]
        await self.delete(
            lambda deletion: erasure.erase_chat(deletion, conversation, own, unanswered),
            urgent=False,
        )

    async def drop_windows_showing(
        self, places: Sequence[Place], keys: Iterable[MessageKey]
    ) -> None:
        """Drop the windows that have any of these messages, even as a quote from the platform."""
        open_here = await self.archive.read(epochs.of_open_sessions, places)
        await self.state.windows.drop_stale(open_here, [f'"{key}"' for key in keys])

    async def drop_traces_of(self, person: Person) -> None:
        """Delete what only Redis has of an erased person, such as quotes from the platform."""
        marks = [account_mark(account) for account in person.accounts]
        await self.state.windows.drop_stale(await self.archive.read(epochs.of_open_sessions), marks)
        await self.drop_set_aside(person)
        await self.sign_out(person)

    async def sign_out(self, person: Person) -> None:
        """Void a person's links to the dashboard, and sign them out of every browser."""
        for account in person.accounts:
            await self.state.passes.revoke_all(account)

    async def drop_set_aside(self, person: Person) -> None:
        """Delete a person's unreadable queue entries. They cannot be searched, so all of them."""
        for account in person.accounts:
            await self.state.mailboxes.set_aside.erase_mentioning(Sender.from_account(account).id)

    async def after_close(self, session: Session, *, went_idle: bool = False) -> None:
        """Clear up after a session that the archive has closed, and queue its reflection."""
        await asyncio.to_thread(SessionFiles(self.home, session.place, session.id).drop_all)
        await self.state.reflections.poke(session.place)
        if session.incognito:
            await self.schedule_scrub(urgent=True)
            if went_idle:
                owner = Sender.from_account(session.place.owner)
                await self.state.mailboxes.tell(owner, f"over:{session.id}", INCOGNITO_OVER)
        await self.state.windows.close(session.id)

    async def schedule_scrub(self, *, urgent: bool) -> None:
        """Have the stores scrubbed soon or, if it is not urgent, within ten minutes."""
        if urgent:
            await self.state.cache.set(_JUST_DELETED, "1", SCRUB_SOON / 2)
        await self.state.chores.poke(SCRUB, SCRUB_SOON if urgent else SCRUB_LATER)
        await self.state.home_tabs.note_removal()  # a platform keeps a copy of those

    async def scrub(self) -> None:
        """Wipe deleted words from all the stores' files, now."""
        await self.scrub_logs()
        await self.scrub_indexes()

    async def scrub_logs(self) -> bool:
        """Wipe deleted words from Redis, and from its log and the database's.

        Returns:
            False if it came just after a deletion, whose command may still have been in Redis.
        """
        too_early = await self.state.cache.get(_JUST_DELETED)
        # A turn may have saved its window just after a deletion dropped it.
        await self.state.windows.drop_stale(await self.archive.read(epochs.of_open_sessions))
        await self._drop_windows_of_ended_sessions()
        await self._drop_windows_given_removed_items()
        try:
            await self.state.rewrite_log()
        except ResponseError:
            log.warning("Redis will not rewrite its log, so erased words stay there until it does.")
        await self.archive.scrub()
        return not too_early

    async def scrub_indexes(self) -> None:
        """Wipe the hashes of deleted words from SQLite's search index, which takes longer."""
        if self.archive.dialect == "sqlite":
            await index_scrubbing.scrub_indexes(self.archive)
            await self.archive.scrub()

    async def _drop_windows_of_ended_sessions(self) -> None:
        """A worker may have stopped between a deletion and dropping its windows."""
        with_window = await self.state.windows.sessions()
        await self.state.windows.drop(await self.archive.read(_ended_among, with_window))

    async def _drop_windows_given_removed_items(self) -> None:
        """No turn would use such a window, but its words would stay in Redis meanwhile."""
        for session in await self.archive.read(sessions.all_open):
            window = await self.state.windows.load(session.id)
            if window is None or not provenance.to_check(window.sources):
                continue
            if not await self.archive.read(provenance.none_removed, session.place, window.sources):
                await self.state.windows.drop([session.id])


def _ended_among(tx: Tx, session_ids: set[SessionId]) -> list[SessionId]:
    """Return the sessions that are erased or closed, and so need no window."""
    ended = []
    for session_id in session_ids - {session.id for session in sessions.all_open(tx)}:
        session = sessions.get(tx, session_id)
        # A closed incognito session has a window while it answers a message that waited.
        if session is None or not session.incognito:
            ended.append(session_id)
    return ended
