"""Opens a bot's stores for one command, whether or not the bot runs."""

import contextlib
from collections.abc import AsyncIterator
from typing import NamedTuple

from agent_core.archive.database import Database
from common.i18n import error_text
from gateway.access import languages
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.schema import Config
from gateway.outages import RedisUnavailable
from gateway.queues.server import connect
from gateway.queues.state import RedisState
from gateway.stores import open_archive


class Stores(NamedTuple):
    """A bot's archive, and what it keeps in Redis."""

    archive: Database
    state: RedisState


@contextlib.asynccontextmanager
async def open_stores(home: Home, config: Config) -> AsyncIterator[Stores]:
    """Open the archive and Redis. A command does not wait for a store that is down."""
    home.prepare()
    try:
        async with (
            open_archive(home, config.database.url) as archive,
            connect(home, config) as redis,
        ):
            state = RedisState(redis, home.profile)
            state.mailboxes.language_of = lambda reader: languages.look_up(archive, config, reader)
            yield Stores(archive, state)
    except RedisUnavailable as error:
        raise ConfigError(error_text(error)) from None
