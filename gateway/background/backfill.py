"""Reads the past of a space's open chats from its platform, a page at a time.

One worker holds a space. The position is saved after each page is stored, so a worker that is
killed costs one page, which the writer then finds stored already.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from adapters.errors import PlatformError, TryAgain
from adapters.messages import MenuItem
from agent_core.archive import backfills, chats
from agent_core.archive.backfills import Backfill
from agent_core.archive.chats import KnownChat
from agent_core.archive.database import Database
from common.backoff import BACKGROUND_BACKOFF
from common.i18n import error_text, join, tr
from gateway.access.alerts import Alerts
from gateway.communities import announcements
from gateway.communities.spaces import Space, chat_of, community_of
from gateway.communities.surveys import Surveys
from gateway.config.live import LiveConfig
from gateway.history import progress
from gateway.history.writer import store_history
from gateway.queues.leases import Lease, RunAgain
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

MAX_FAILURES = 20  # in a row, which takes over twenty minutes. Then the next chat has its turn.
GIVE_WAY_SECONDS = 10.0  # before each page at most, or a bot that is never idle would never finish
_BUSY_POLL_SECONDS = 0.2
_NOT_SIGNED_IN_SECONDS = 2  # another worker may be

ANNOUNCEMENT = tr(
    "An admin has asked me to read this chat's earlier messages, threads included, so that I can "
    "recall them in the community. If you send `/listen out`, I skip those of yours that I "
    "haven't read yet. /forget erases those that I have read."
)


@dataclass(frozen=True)
class Backfills:
    """The job of the backfill queue, whose names are those of spaces.

    Attributes:
        menu: The commands, which are never stored.
    """

    archive: Database
    state: RedisState
    live: LiveConfig
    alerts: Alerts
    surveys: Surveys
    menu: Sequence[MenuItem]

    async def queue_unfinished(self) -> None:
        """Queue the spaces that the archive says have work left, since Redis may be flushed."""
        await self.state.backfills.ensure(await self.archive.read(backfills.unreported_spaces))

    async def run(self, lease: Lease) -> RunAgain | None:
        """Read the waiting chats of the space that a lease holds, and then tell the admins."""
        space = Space.parse(lease.name)
        while backfill := await self.archive.read(backfills.next_in, space.name):
            if space.platform not in self.surveys.adapters:
                return RunAgain(_NOT_SIGNED_IN_SECONDS)
            await self._give_way()
            pause = None
            try:
                after = await self._read_page(lease, space, backfill)
            except PlatformError as error:
                log.warning("A backfill could not read %s. %s", backfill.place, error)
                after, pause = _after_failure(backfill, error)
            await self.archive.write_fenced(lease.fence, backfills.advance, backfill, after)
            if pause is not None:
                return RunAgain(pause)
        await self._report(lease, space)
        return None

    async def _give_way(self) -> None:
        """Wait while any message is unanswered, or any reply unsent."""
        mailboxes = self.state.mailboxes
        deadline = time.monotonic() + GIVE_WAY_SECONDS
        while time.monotonic() < deadline:
            unanswered, _ = await mailboxes.backlog()
            if not unanswered and not await mailboxes.count_unsent():
                return
            await asyncio.sleep(_BUSY_POLL_SECONDS)

    async def _read_page(self, lease: Lease, space: Space, backfill: Backfill) -> Backfill:
        """Read and store a chat's next page, and return its backfill as it then is."""
        known = await self._chat_if_open(space, backfill)
        if known is None:
            return backfill._replace(state="closed")
        chat = replace(chat_of(known), public=not known.restriction)
        adapter = self.surveys.adapters[space.platform]
        page = await adapter.history(chat, backfill.position, self.menu)

        # A page can take minutes, in which the chat may have closed or an admin said stop.
        if await self._chat_if_open(space, backfill) is None:
            return backfill._replace(state="closed")
        if await self.archive.read(backfills.get, backfill.place) != backfill:
            return backfill
        if page.messages and not backfill.seen and known.takes_posts:
            await announcements.post(self.state.mailboxes, known, ANNOUNCEMENT)
        config = self.live.current
        outcome = await store_history(self.archive, config, page.messages, fence=lease.fence)
        return backfill._replace(
            state="waiting" if page.next_position else "done",
            position=page.next_position,
            seen=backfill.seen + len(page.messages),
            stored=backfill.stored + outcome.stored,
            failures=0,
            problem="",
        )

    async def _chat_if_open(self, space: Space, backfill: Backfill) -> KnownChat | None:
        """Return a chat if it is open by a fresh answer. Raises TryAgain if there is none."""
        community = community_of(space, self.live.current)
        if community is None:
            return None
        if not await self.surveys.is_fresh(space):
            raise TryAgain(tr("The platform isn't telling me who can read its chats."))
        known = await self.archive.read(chats.get, backfill.place)
        return known if known and known.open_to == community else None

    async def _report(self, lease: Lease, space: Space) -> None:
        found = await self.archive.read(progress.read_progress, [space.name])
        if found.having("waiting") or all(chat.backfill.reported for chat in found.chats):
            return  # an admin has just started it again, or has stopped it
        ended = tr("The backfill of `{space}` has ended.", space=space.name)
        retry = tr("`/community backfill` goes on with the chats that are left, if they are open.")
        is_whole = len(found.having("done")) == len(found.chats)
        news = join("\n\n", [ended, progress.describe(found), "" if is_whole else retry])
        await self.alerts.tell(news)
        await self.archive.write_fenced(lease.fence, backfills.mark_reported, space.name)


def _after_failure(backfill: Backfill, error: PlatformError) -> tuple[Backfill, float | None]:
    """Return a backfill after a request has failed, and the seconds to wait if it may pass."""
    after = backfill._replace(problem=str(error_text(error)))
    if error.after is not None:  # a rate limit is no failure, however often it is met
        return after, error.after
    failures = backfill.failures + 1
    if isinstance(error, TryAgain) and failures < MAX_FAILURES:
        return after._replace(failures=failures), BACKGROUND_BACKOFF.delay(failures)
    return after._replace(state="failed"), None
