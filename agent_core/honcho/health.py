"""Keeps track of whether Honcho is working, for the status report and for recall."""

import contextlib
import logging
import time
from collections.abc import Iterator

from agent_core.honcho.api.errors import HonchoUnavailable
from common.i18n import error_text

log = logging.getLogger(__name__)

# After this many failed recalls in a row, replies stop waiting for Honcho for a while.
_FAILED_RECALLS_BEFORE_PAUSE = 3
_RECALL_PAUSE_SECONDS = 10.0


class HonchoHealth:
    """What this process has lately seen of Honcho.

    Attributes:
        problem: The message of the last failure. It is empty once something has worked again.
    """

    def __init__(self) -> None:
        self.problem = ""
        self._failed_recalls = 0
        self._recall_failed_at = 0.0

    @property
    def is_recall_paused(self) -> bool:
        """Whether replies should go without Honcho for now, rather than wait for it in vain."""
        if self._failed_recalls < _FAILED_RECALLS_BEFORE_PAUSE:
            return False
        return time.monotonic() < self._recall_failed_at + _RECALL_PAUSE_SECONDS

    def record_success(self) -> None:
        """Clear the problem, and let recall go on."""
        self.problem = ""
        self._failed_recalls = 0

    def resume_recall(self) -> None:
        """Let recall go on, since Honcho is slow and not down."""
        self._failed_recalls = 0

    def record_failure(self, error: Exception) -> None:
        """Keep a failure as the current problem, and log it unless it is the same as the last."""
        problem = error_text(error)
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem

    def count_failed_recall(self) -> None:
        """Count a recall that failed and gave no facts at all."""
        self._failed_recalls += 1
        self._recall_failed_at = time.monotonic()

    @contextlib.contextmanager
    def record_outcome(self) -> Iterator[None]:
        """Record whether the block worked or raised `HonchoUnavailable`, which is passed on."""
        try:
            yield
        except HonchoUnavailable as error:
            self.record_failure(error)
            raise
        self.record_success()
