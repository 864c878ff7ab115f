"""To be written."""

from dataclasses import dataclass

from agent_core.archive.database import Database
from gateway.access.alerts import Alerts
from gateway.config.live import LiveConfig


@dataclass(frozen=True)
class VoiceService:
    """To be written."""

    archive: Database
    live: LiveConfig
    alerts: Alerts
