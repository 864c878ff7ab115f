"""Acts on the model's outages: tells the admins, and wakes those who wait when one is over."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from agent_core.durations import HOUR
from agent_core.model.errors import ModelError, ModelMisconfigured
from agent_core.model.outages import Outage, Outages
from common.i18n import error_text, join, tr
from gateway import outages as store_outages
from gateway.access.alerts import Alerts
from gateway.config.live import LiveConfig

LONG_OUTAGE = 60  # seconds, after which the admins hear of an outage that they cannot mend
_LOOK_SECONDS = 0.25


class ModelWatch:
    """Sees every outage, also one that a background job met or that the fallback hides.

    Args:
        wake: Queues the conversations whose wait is over.
    """

    def __init__(
        self,
        outages: Outages,
        live: LiveConfig,
        alerts: Alerts,
        wake: Callable[[], Awaitable[None]],
    ) -> None:
        self._outages = outages
        self._live = live
        self._alerts = alerts
        self._wake = wake
        self._config = live.current

    async def run(self) -> None:
        """Keep watch until cancelled."""
        while True:
            self._notice_new_settings()
            with store_outages.tolerated():
                await self._wake()
                for outage in self._outages.current:
                    await self._report(outage)
            await asyncio.sleep(_LOOK_SECONDS)

    def _notice_new_settings(self) -> None:
        """They may be the cure, so they are tried at once."""
        old = self._config
        new = self._live.current
        self._config = new
        if new is not old and (new.model != old.model or new.tools != old.tools):
            self._outages.forget()

    async def _report(self, outage: Outage) -> None:
        if isinstance(outage.error, ModelMisconfigured):
            await report_if_misconfigured(self._alerts, outage.error)
        elif time.monotonic() > outage.began_at + LONG_OUTAGE:
            news = tr("`{model}` has been failing for a while.", model=outage.model)
            text = join(" ", [news, error_text(outage.error), self._say_what_happens()])
            await self._alerts.send(f"model-down:{outage.model}", text, quiet_for=HOUR)

    def _say_what_happens(self) -> str:
        fallback = self._config.model.fallback
        if fallback and all(other.model != fallback for other in self._outages.current):
            return tr("`{model}` answers in its place.", model=fallback)
        return tr("Its work is kept, and will be done when it is back.")


async def report_if_misconfigured(alerts: Alerts, error: ModelError) -> None:
    """Tell the admins of an error that only they can mend, once an hour."""
    if isinstance(error, ModelMisconfigured):
        await alerts.send(f"model:{error}", error_text(error), quiet_for=HOUR)
