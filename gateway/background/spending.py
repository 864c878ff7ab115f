"""Tells the admins when a budget runs low, or when a model's cost cannot be counted."""

from dataclasses import dataclass

from agent_core.durations import DAY
from agent_core.model import pricing
from agent_core.model.meter import Meter
from gateway.access.alerts import Alerts
from gateway.access.budgets import Budgets

_UNPRICED_QUIET_SECONDS = 365 * DAY  # /usage and /status go on showing it


@dataclass(frozen=True)
class SpendWatch:
    """Runs on a timer, so that it sees every worker's spending and holds up no reply."""

    budgets: Budgets
    meter: Meter
    alerts: Alerts

    async def warn_admins(self) -> None:
        """Send each warning that is due, once."""
        await self.budgets.warn_admins()
        # Before a model's first answer there may be no admin yet, and the notice would be lost.
        for model in self.meter.unpriced_models(only_used=True):
            notice = pricing.describe_unknown(model)
            await self.alerts.send(f"unpriced:{model}", notice, quiet_for=_UNPRICED_QUIET_SECONDS)
