"""`rapport status`."""

import contextlib
import json
from collections.abc import AsyncIterator

from agent_core.archive.database import Database
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.schema import Config
from gateway.config.secrets import load_secrets
from gateway.health import report
from gateway.outages import RedisUnavailable
from gateway.queues.server import connect
from gateway.queues.state import RedisState
from gateway.stores import archive_of, has_honcho


@contextlib.asynccontextmanager
async def stores(home: Home, config: Config) -> AsyncIterator[tuple[Database, RedisState]]:
    home.prepare()
    try:
        async with archive_of(home, config.database.url) as archive, connect(home, config) as redis:
            yield archive, RedisState(redis, home.profile)
    except RedisUnavailable as error:
        raise ConfigError(str(error)) from None


async def run(home: Home, as_json: bool) -> int:
    config = load_config(home)
    honcho = has_honcho(config, load_secrets(home))
    async with stores(home, config) as (archive, state):
        found = await report.status(state, archive, honcho=honcho)
    print(json.dumps(found, indent=1) if as_json else "\n".join(report.describe(found)))
    return 0
