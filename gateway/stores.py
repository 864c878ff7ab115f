"""Opens a home's archive and its mirror in Honcho. Importing this loads no client library."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING

from agent_core.archive.connect import open_database
from agent_core.archive.database import Database
from gateway.config.home import Home
from gateway.config.schema import Config
from gateway.config.secrets import Secrets

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory
    from agent_core.honcho.reading.reader import Observe


@contextlib.asynccontextmanager
async def open_archive(home: Home, url: str | None) -> AsyncIterator[Database]:
    """Open the archive until the block ends: PostgreSQL at `url`, or else the home's SQLite."""
    archive = await open_database(home.path, url, home.profile)
    try:
        yield archive
    finally:
        await archive.close()


def has_honcho(config: Config, secrets: Secrets) -> bool:
    """Say whether Honcho is on, which takes an address or an API key."""
    return bool(config.honcho.url or secrets.honcho_api_key)


def create_honcho(
    home: Home,
    config: Callable[[], Config],
    secrets: Secrets,
    archive: Database,
    observe: "Observe" = lambda *_: None,
) -> "HonchoMemory | None":
    """Return the archive's mirror in Honcho, which the caller closes, or None if Honcho is off.

    Args:
        config: Gives the settings as they are now.
        observe: Is told how long each read took, and how much it returned.
    """
    if not has_honcho(config(), secrets):
        return None
    from agent_core.honcho.memory import HonchoMemory

    key = secrets.honcho_api_key
    return HonchoMemory(archive, lambda: config().honcho, key, home.profile, observe)
