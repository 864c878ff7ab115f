"""What the dashboard is given by the bot."""

from dataclasses import dataclass

from gateway.access.alerts import Alerts
from gateway.config.live import LiveConfig
from gateway.queues.state import RedisState
from gateway.services.bundle import Services


@dataclass(frozen=True)
class Backend:
    """A page gets only the services. The rest is for signing in and for answering a request."""

    services: Services
    live: LiveConfig
    state: RedisState
    alerts: Alerts
    banner: str = ""  # stands at the top of every page
