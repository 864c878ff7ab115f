"""Tidying that one worker does for all: scrubbing, announcements, retention and old files."""

import logging
import time
from dataclasses import dataclass

from agent_core.deletion import retention
from agent_core.model.client import Model
from agent_core.model.errors import ModelRejected, ModelUnavailable
from common.backoff import BACKGROUND_BACKOFF
from gateway import outages
from gateway.cleanup import SCRUB, SCRUB_SOON, Cleanup
from gateway.communities.announcements import ANNOUNCE, announce_changes
from gateway.config.live import LiveConfig
from gateway.queues.leases import Lease, RunAgain
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

_EXPIRE = "expire"
_MAX_RETENTION_GAP = 6 * 3600  # seconds between two looks for old messages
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
            return None if await self.cleanup.scrub() else RunAgain(SCRUB_SOON)
        if chore == ANNOUNCE:
            await announce_changes(self.cleanup.archive, self.state.mailboxes)
            return None
        if chore == _EXPIRE:
            return await self._expire_old_messages()
        if chore == "delete-file":
            return await self._delete_generated_file(argument, lease.tries)
        log.warning("The chore %s is unknown to this Rapport, and is dropped.", chore)
        return None

    async def plan_retention(self) -> None:
        """Queue the deletion of old messages, if `memory.retention` is set and it is time."""
        period = self.live.current.memory.retention
        if period is None:
            return
        if await self.state.cache.set_if_absent("expired", min(period / 10, _MAX_RETENTION_GAP)):
            await self.state.chores.ensure([_EXPIRE])

    async def before_stopping(self) -> None:
        """Scrub now if that is due, so that erased words do not wait for the next start."""
        with outages.tolerated():
            if await self.state.chores.has(SCRUB):
                await self.cleanup.scrub()

    async def _expire_old_messages(self) -> RunAgain | None:
        period = self.live.current.memory.retention
        if period is None:
            return None
        before = time.time() - period
        deleted = await self.cleanup.delete(
            lambda deletion: retention.expire_batch(deletion, before), urgent=True
        )
        return RunAgain(0) if deleted else None

    async def _delete_generated_file(self, file_id: str, tries: int) -> RunAgain | None:
        try:
            await self.model.delete_file(file_id)
        except (ModelRejected, ModelUnavailable) as error:
            log.warning("File %s is still at Anthropic. %s", file_id, error)
            if isinstance(error, ModelUnavailable) and tries < _DELETE_TRIES:
                return RunAgain(BACKGROUND_BACKOFF.delay(tries))
        return None
