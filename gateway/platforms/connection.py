"""Keeps one platform connected, whatever happens to the others."""

import asyncio
import logging
import time
from collections.abc import Callable

from adapters import registry
from adapters.base import Adapter
from adapters.errors import Misconfigured, PlatformError
from common.backoff import BACKGROUND_BACKOFF
from common.i18n import error_text, tr
from gateway.health.metrics import Metrics
from gateway.platforms.intake import InboxIntake
from gateway.queues.leases import Lease

log = logging.getLogger(__name__)

_STEADY_SECONDS = 60  # of connection, after which the back-off starts afresh


class Connection:
    """Signs an adapter in and listens through it, trying again after any failure.

    Attributes:
        refused: It has never signed in, and the operator must act.
        ended: The platform has no more to say, as when the terminal is left.
    """

    def __init__(
        self, adapter: Adapter, metrics: Metrics, new_intake: Callable[[str], InboxIntake]
    ) -> None:
        self.platform = adapter.platform
        self.refused = False
        self.ended = False
        self._adapter = adapter
        self._metrics = metrics
        self._new_intake = new_intake
        self._failures = 0
        metrics.set_platform_state(self.platform, "starting")

    async def open(self) -> None:
        """Sign in, and keep trying until that works."""
        while True:
            try:
                name = await self._adapter.open()
            except Exception as error:  # noqa: BLE001  it is logged, and the other platforms go on
                self.refused = isinstance(error, Misconfigured)
                await self._back_off(error)
            else:
                self.refused = False
                self._failures = 0
                self._metrics.set_platform_state(self.platform, "standby")
                log.info("Signed in to %s as %s.", self.platform, name)
                return

    async def listen(self, lease: Lease) -> None:
        """Pass on the platform's events until cancelled. One worker at a time holds this job."""
        try:
            while True:
                intake = self._new_intake(self.platform)
                began = time.monotonic()
                try:
                    await self._adapter.listen(intake)
                except Exception as error:  # noqa: BLE001  as in `open`
                    if intake.was_connected and time.monotonic() > began + _STEADY_SECONDS:
                        self._failures = 0
                    await self._back_off(error)
                else:
                    self.ended = True
                    await asyncio.Event().wait()  # the process now stops, and that cancels this
        finally:
            self._metrics.set_platform_state(self.platform, "standby")

    async def _back_off(self, error: Exception) -> None:
        title = registry.describe(self.platform).title
        if isinstance(error, PlatformError):
            cause = error_text(error)
            asked_wait = error.after or 0
            log.error("%s: %s", title, cause)
        else:
            cause = tr("An unforeseen {kind}; see the log.", kind=type(error).__name__)
            asked_wait = 0
            log.error("%s: %s", title, cause, exc_info=error)
        self._metrics.set_platform_state(self.platform, "failing", cause)
        self._failures += 1
        await asyncio.sleep(max(asked_wait, BACKGROUND_BACKOFF.delay(self._failures)))
