"""Tidying that one worker does for all: scrubs, announcements, removals, retention, old files."""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass

from agent_core.archive import removals
from agent_core.deletion import pruning, retention
from agent_core.durations import HOUR
from agent_core.model.client import Model
from agent_core.model.errors import ModelRejected, ModelUnavailable
from common.backoff import BACKGROUND_BACKOFF
from common.ids import ConversationId
from gateway import outages
from gateway.cleanup import DELETE_FILE, ERASE_CHAT, SCRUB, SCRUB_INDEXES, SCRUB_SOON, Cleanup
from gateway.communities.announcements import ANNOUNCE, announce_changes
from gateway.config.live import LiveConfig
from gateway.queues.home_tabs import EMPTY_HOME_TABS, REFRESH_HOME_TABS
from gateway.queues.leases import Lease, RunAgain
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

_EXPIRE = "expire"
_FINISH_REMOVAL = "finish-removal"
_PRUNE = "prune"
_LEFT_TO_ITS_COMMAND = 5  # seconds, after which a chore helps with a removal
_LAST_SCRUB_SECONDS = 3  # for the indexes, when the bot stops
_MAX_RETENTION_GAP = 6 * HOUR  # between two looks for old messages
_DELETE_TRIES = 60  # about an hour and a half


@dataclass(frozen=True)
class Chores:
    """The jobs of the chores queue, each named by its first word."""

    state: RedisState
    live: LiveConfig
    cleanup: Cleanup
    model: Model

    async def run(self, lease: Lease) -> RunAgain | None:
        """Do the chore that a lease holds."""
        chore, _, argument = lease.name.partition(" ")
        if chore == SCRUB:
            return await self._scrub()
        if chore == EMPTY_HOME_TABS:
            return await self.state.home_tabs.empty_expired()
        if chore == DELETE_FILE:
            return await self._delete_generated_file(argument, lease.tries)

        # The others are finished in one run.
        if chore == SCRUB_INDEXES:
            await self.cleanup.scrub_indexes()
        elif chore == _FINISH_REMOVAL:
            await self.cleanup.finish_removals([int(argument)], urgent=True)
        elif chore == ERASE_CHAT:
            await self.cleanup.erase_chat(ConversationId(argument))
        elif chore == _PRUNE:
            await self._prune()
        elif chore == ANNOUNCE:
            await announce_changes(self.cleanup.archive, self.state.mailboxes)
        elif chore == REFRESH_HOME_TABS:
            await self.state.home_tabs.refresh()
        elif chore == _EXPIRE:
            await self._expire_old_messages()
        else:
            log.warning("The chore %s is unknown to this Rapport, and is dropped.", chore)
        return None

    async def plan(self) -> None:
        """Queue the removals that were cut off and, when it is time, retention and pruning."""
        unfinished = await self.cleanup.archive.read(
            removals.begun_before, time.time() - _LEFT_TO_ITS_COMMAND
        )
        abandoned = set(unfinished) - self.cleanup.under_way
        due = [f"{_FINISH_REMOVAL} {removal_id}" for removal_id in abandoned]
        period = self.live.current.memory.retention
        if period is None:
            if await self.state.cache.set_if_absent("pruned", _MAX_RETENTION_GAP):
                due.append(_PRUNE)
        elif await self.state.cache.set_if_absent("expired", min(period / 10, _MAX_RETENTION_GAP)):
            due += [_EXPIRE, _PRUNE]
        await self.state.chores.ensure(due)

    async def before_stopping(self) -> None:
        """Scrub now if that is due, so that erased words do not wait for the next start."""
        with outages.tolerated():
            if await self.state.chores.has(SCRUB):
                await self.cleanup.scrub_logs()
            elif not await self.state.chores.has(SCRUB_INDEXES):
                return
            with contextlib.suppress(TimeoutError):  # the chore stays queued for the next start
                await asyncio.wait_for(self.cleanup.scrub_indexes(), _LAST_SCRUB_SECONDS)

    async def _scrub(self) -> RunAgain | None:
        if not await self.cleanup.scrub_logs():
            return RunAgain(SCRUB_SOON)
        await self.state.chores.poke(SCRUB_INDEXES)
        return None

    async def _prune(self) -> None:
        if await pruning.prune(self.cleanup.archive, self.cleanup.home, self._expired_before()):
            await self.cleanup.schedule_scrub(urgent=False)

    async def _expire_old_messages(self) -> None:
        if before := self._expired_before():
            await self.cleanup.delete(
                lambda deletion: retention.expire(deletion, before), urgent=True
            )

    def _expired_before(self) -> float | None:
        period = self.live.current.memory.retention
        return None if period is None else time.time() - period

    async def _delete_generated_file(self, file_id: str, tries: int) -> RunAgain | None:
        try:
            await self.model.delete_file(file_id)
        except (ModelRejected, ModelUnavailable) as error:
            log.warning("File %s is still at Anthropic. %s", file_id, error)
            if isinstance(error, ModelUnavailable) and tries < _DELETE_TRIES:
                return RunAgain(BACKGROUND_BACKOFF.delay(tries))
        return None
