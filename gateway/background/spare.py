"""Works out what live replies leave over for reminders, tasks and background jobs.

Each kind of work always gets a little, so that it is finished however busy the bot stays.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from adapters.base import Adapter
from adapters.messages import Chat
from adapters.recent import Recent
from agent_core.model.outages import Outages
from common.ids import ConversationId, MessageKey
from gateway.queues.items import Incoming
from gateway.queues.mailboxes import Mailboxes

BACKGROUND_JOBS = 8  # at once, of each kind, in each worker
TASK_SHARE = 0.25  # of `limits.concurrent_turns`
BUSY_CHAT_SECONDS = 30  # between two firings in a chat that has no room
_STUCK_SECONDS = 300  # after which a task that still waits no longer keeps others from starting


def jobs_allowed(busy_share: float, model: Outages) -> int:
    """Return how many reflections, or jobs of another kind that can wait, may run at once.

    Args:
        busy_share: How much of `limits.concurrent_turns` is in use, from 0 to 1.
    """
    if model.is_strained:
        return 1
    return max(math.ceil(BACKGROUND_JOBS * (1 - busy_share)), 1)


class SpareRoom:
    """Says which of one platform's reminders and tasks this worker may fire now.

    Args:
        concurrent_turns: Gives that limit as it is now.
    """

    def __init__(
        self,
        adapter: Adapter,
        mailboxes: Mailboxes,
        model: Outages,
        concurrent_turns: Callable[[], int],
    ) -> None:
        self._adapter = adapter
        self._mailboxes = mailboxes
        self._model = model
        self._concurrent_turns = concurrent_turns
        self._tasks: dict[MessageKey, float] = {}  # those under way, with when each was fired
        self._latest: Recent[tuple[ConversationId, bool], MessageKey] = Recent(BUSY_CHAT_SECONDS)
        self._may_go_without_room = True

    async def begin_round(self) -> None:
        """Forget the tasks that have finished, and let one firing go even if there is no room."""
        self._may_go_without_room = True
        for key, fired_at in list(self._tasks.items()):
            if time.monotonic() > fired_at + _STUCK_SECONDS or not await self._is_waiting(key):
                del self._tasks[key]

    def has_room_for_task(self) -> bool:
        """Say whether the model and the worker's slots have room for one more task."""
        if self._model.is_strained:
            return not self._tasks
        return len(self._tasks) < self._concurrent_turns() * TASK_SHARE

    async def admits(self, chat: Chat, *, is_task: bool) -> bool:
        """Say whether a firing may go to a chat now."""
        if previous := self._latest.get(_line_of(chat, is_task)):
            # The rate limits know nothing of one that is still in the inbox.
            return self._adapter.has_room(chat) and not await self._is_waiting(previous)
        if self._adapter.has_room(chat):
            return True
        may_go = self._may_go_without_room
        self._may_go_without_room = False
        return may_go

    def record(self, fired: Incoming) -> None:
        """Count a firing that has gone into its inbox."""
        is_task = fired.kind == "task"
        self._latest[_line_of(fired.message.chat, is_task)] = fired.key
        if is_task:
            self._tasks[fired.key] = time.monotonic()

    async def _is_waiting(self, key: MessageKey) -> bool:
        return await self._mailboxes.conversation_of(key) is not None


def _line_of(chat: Chat, is_task: bool) -> tuple[ConversationId, bool]:
    """A chat's threads may share its rate limit. A reminder never waits for a task."""
    return replace(chat, thread="").conversation, is_task
