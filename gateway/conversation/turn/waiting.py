"""Keeps the batches that wait for the model out of the way until its outage is over."""

import time
from dataclasses import dataclass, field, replace

from agent_core.model.errors import ModelUnavailable
from agent_core.model.outages import FORGET_AFTER
from gateway.queues.items import Attempt
from gateway.queues.leases import Queue
from gateway.queues.mailboxes import stored_at

# A held batch takes its checks again this often, since it may have been withdrawn meanwhile.
# That also keeps its outage from being forgotten.
_HOLD_SECONDS = FORGET_AFTER * 2 / 3
_LOOK_SECONDS = 30  # between looks at its conversation, in case this process is killed
_WAKE_GAP = 0.005  # seconds between conversations, which keeps their order and spares the model


@dataclass(frozen=True)
class _Hold:
    error: ModelUnavailable
    since: float = field(default_factory=time.monotonic)

    @property
    def is_over(self) -> bool:
        has_lapsed = time.monotonic() > self.since + _HOLD_SECONDS
        return has_lapsed or any(outage.is_over for outage in self.error.outages)


class WaitingRoom:
    """The held batches of one platform. Only this process knows them: losing them costs one try."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._holds: dict[str, dict[str, _Hold]] = {}  # by conversation, then by first entry

    def hold(self, conversation: str, entry_id: str, error: ModelUnavailable) -> None:
        """Keep a batch from being tried until one of the error's outages is over."""
        self._holds.setdefault(conversation, {})[entry_id] = _Hold(error)

    def release(self, conversation: str) -> None:
        """Let a conversation's batches be tried again."""
        self._holds.pop(conversation, None)

    def cause_of(self, conversation: str, entry_id: str) -> ModelUnavailable | None:
        """Return what a batch is being held for, if it is."""
        hold = self._holds.get(conversation, {}).get(entry_id)
        return hold.error if hold and not hold.is_over else None

    def postponing(self, conversation: str, attempts: dict[str, Attempt]) -> dict[str, Attempt]:
        """Return a conversation's attempts, with those of the held batches not due."""
        postponed = dict(attempts)
        for entry_id, attempt in attempts.items():
            if self.cause_of(conversation, entry_id):
                postponed[entry_id] = replace(attempt, retry_at=time.time() + _LOOK_SECONDS)
            elif attempt.postponed_at > time.time():  # the clock has been set back
                postponed[entry_id] = replace(attempt, retry_at=0)
        return postponed

    async def wake(self, *, everybody: bool = False) -> None:
        """Queue the conversations whose wait is over, with the longest wait first."""
        due = [
            conversation
            for conversation, holds in self._holds.items()
            if everybody or any(hold.is_over for hold in holds.values())
        ]
        due.sort(key=lambda conversation: min(map(stored_at, self._holds[conversation])))
        for conversation in due:
            self.release(conversation)
        for position, conversation in enumerate(due):
            await self._queue.poke(conversation, position * _WAKE_GAP)
