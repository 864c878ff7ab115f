"""To be written."""

from dataclasses import dataclass

from agent_core.archive.database import Database
from agent_core.memory.view import Memory
from gateway.background.indexing import Indexing
from gateway.communities.directory import Directory
from gateway.config.live import LiveConfig


@dataclass(frozen=True)
class DocumentService:
    """To be written."""

    archive: Database
    live: LiveConfig
    directory: Directory
    indexing: Indexing
    memory: Memory
