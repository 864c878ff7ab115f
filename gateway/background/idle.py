"""Closes the sessions that have gone quiet, and refills Redis's job queues from the archive."""

import asyncio
import shutil
import time
from dataclasses import dataclass

from agent_core.archive import community_representations, sessions
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.attachments import store
from common.ids import SessionId
from gateway.cleanup import RECONCILED, Cleanup
from gateway.config.live import LiveConfig
from gateway.queues.state import RedisState

RECONCILE_EVERY = 300  # seconds; and at once after a start, a flush or a deletion
_RECONCILING_SECONDS = 5  # after which another worker takes over, should this one die halfway
_SESSIONS_AT_ONCE = 200
_STRAY_AFTER = 60  # seconds; newer files may be those of a session that has only just opened


@dataclass(frozen=True)
class IdleSessions:
    """Finds idle sessions. Closing one queues its reflection."""

    archive: Database
    state: RedisState
    live: LiveConfig
    cleanup: Cleanup

    async def sweep(self) -> None:
        """Close every session that has been quiet for `session.idle_after`."""
        await self._reconcile()
        windows = self.state.windows
        quiet_since = time.time() - self.live.current.session.idle_after
        busy = 0
        while idle := await windows.idle_since(quiet_since, skip=busy, limit=_SESSIONS_AT_ONCE):
            for session_id in idle:
                session = await self.archive.read(sessions.get, session_id)
                if session is None:
                    await windows.close(session_id)
                elif await self.state.mailboxes.has_work(session.conversation):
                    busy += 1  # a turn may take longer than the idle time
                elif active_at := await self.archive.write(_close, session_id, quiet_since):
                    await windows.mark_active({session_id: active_at})
                else:
                    await self.cleanup.after_close(session, went_idle=session.is_open)

    async def _reconcile(self) -> None:
        """Tell Redis of every open session and every missing reflection, in case it lost some."""
        if not await self.state.cache.set_if_absent(RECONCILED, _RECONCILING_SECONDS):
            return
        open_sessions = await self.archive.read(sessions.all_open)
        last_active = {session.id: session.active_at for session in open_sessions}
        await self.state.windows.mark_active(last_active)
        unreflected = await self.archive.read(sessions.places_awaiting_reflection)
        unreflected += await self.archive.read(community_representations.communities_due)
        await self.state.reflections.ensure(unreflected)
        await self.state.cache.extend(RECONCILED, RECONCILE_EVERY)
        await self._drop_stray_files(still_open=set(last_active))

    async def _drop_stray_files(self, still_open: set[SessionId]) -> None:
        """Delete the files of ended sessions, as a turn may store them just after an erasure."""
        home = self.live.home.path
        long_ago = time.time() - _STRAY_AFTER
        folders = await asyncio.to_thread(store.folders_by_session, home, long_ago)
        if ended := folders.keys() - still_open:
            # An ended incognito session has a window while it answers a message that waited.
            for session_id in ended - await self.state.windows.sessions():
                await asyncio.to_thread(shutil.rmtree, folders[session_id])


def _close(tx: Tx, session_id: SessionId, quiet_since: float) -> float | None:
    """Close a session. If a message has come meanwhile, return its time instead."""
    session = sessions.get(tx, session_id)
    if session and session.is_open and session.active_at > quiet_since:
        return session.active_at
    sessions.close(tx, session_id, "idle", time.time())
    return None
