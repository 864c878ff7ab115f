"""Keeps a platform connected, whatever happens to the others."""

import asyncio
import logging
import time

from adapters.base import Adapter
from adapters.errors import Misconfigured, PlatformError, TryAgain
from gateway import outages
from gateway.bot import Bot
from gateway.platforms.intake import Door
from gateway.queues.leases import Lease

log = logging.getLogger(__name__)

_STEADY = 60  # seconds of connection, after which back-off starts afresh
_LONGEST = 120  # keeps a failing Discord bot under its 1,000 log-ins a day


class Connection:
    def __init__(self, bot: Bot, adapter: Adapter) -> None:
        self._bot, self._adapter, self.platform = bot, adapter, adapter.platform
        self.refused = False  # it has never opened, and the operator must act
        self.ended = False  # the platform has no more to say: the terminal was left
        self._failures = 0
        bot.metrics.platform(self.platform, "starting")

    async def open(self) -> None:
        while True:
            try:
                name = await self._adapter.open()
            except Exception as error:  # noqa: BLE001  logged, and the other platforms go on
                self.refused = isinstance(error, Misconfigured)
                await self._back_off(error)
            else:
                self.refused, self._failures = False, 0
                self._bot.metrics.platform(self.platform, "standby")
                log.info("Signed in to %s as %s.", self.platform, name)
                return

    async def listen(self, lease: Lease) -> float:
        """The job of whichever worker holds the platform's connection."""
        try:
            while True:
                door, began = Door(self._bot, self.platform), time.monotonic()
                try:
                    await self._adapter.listen(door)
                except Exception as error:  # noqa: BLE001  as above
                    if door.was_connected and time.monotonic() > began + _STEADY:
                        self._failures = 0
                    await self._back_off(error)
                else:
                    self.ended = True
                    await asyncio.Event().wait()  # the process stops, and that cancels this
        finally:
            self._bot.metrics.platform(self.platform, "standby")

    async def _back_off(self, error: Exception) -> None:
        foreseen = isinstance(error, PlatformError)
        cause = str(error) if foreseen else f"An unforeseen {type(error).__name__}; see the log."
        log.error("%s: %s", self.platform.title(), cause, exc_info=None if foreseen else error)
        self._bot.metrics.platform(self.platform, "failing", cause)
        self._failures += 1
        asked = error.after if isinstance(error, TryAgain) else None
        await asyncio.sleep(max(asked or 0, outages.backoff(self._failures, 0.5, _LONGEST)))
