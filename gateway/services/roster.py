"""To be written."""

from dataclasses import dataclass

from agent_core.archive.database import Database
from gateway.communities.directory import Directory
from gateway.config.live import LiveConfig


@dataclass(frozen=True)
class RosterService:
    """To be written."""

    archive: Database
    live: LiveConfig
    directory: Directory
