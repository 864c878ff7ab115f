"""Connects to a home's Redis: the server at `redis.url`, or else the embedded one."""

import contextlib
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from redis.asyncio import Redis
from redis.exceptions import BusyLoadingError, RedisError, ResponseError

from common.i18n import tr
from gateway import outages
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.schema import Config
from gateway.outages import RedisUnavailable
from gateway.queues import embedded
from gateway.queues.client import create_client
from gateway.queues.requirements import find_obstacle
from gateway.queues.state import key_prefix


@contextlib.asynccontextmanager
async def connect(home: Home, config: Config) -> AsyncIterator[Redis]:
    """Yield a client that has reached its server.

    Raises:
        RedisUnavailable: The server cannot be reached or started now.
        ConfigError: It never will be, as it is set up.
    """
    if url := config.redis.url:
        async with create_client(url) as client:
            await _check_server(client, url, home.profile)
            yield client
        return

    folder = home.path / embedded.FOLDER_NAME
    async with contextlib.AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(embedded.running(folder))
        except OSError as error:
            raise RedisUnavailable(
                tr(
                    "Cannot start the embedded Redis in {folder}: {cause}. "
                    "Check the disk's space and the folder's rights.",
                    folder=folder,
                    cause=error.strerror,
                )
            ) from None
        yield client


async def _check_server(client: Redis, url: str, profile: str) -> None:
    address = _address_without_password(url)
    try:
        obstacle = await find_obstacle(client, key_prefix(profile))
    except RedisError as error:
        if isinstance(error, ResponseError | BusyLoadingError):
            raise RedisUnavailable(outages.explain(error)) from None
        raise RedisUnavailable(
            tr(
                "Cannot reach Redis at {address} ({kind}). Start it, correct redis.url, or remove "
                "that key to use the embedded server.",
                address=address,
                kind=type(error).__name__,
            )
        ) from None
    if obstacle:
        raise ConfigError(
            tr("Cannot use Redis at {address}. {obstacle}", address=address, obstacle=obstacle)
        )


def _address_without_password(url: str) -> str:
    parts = urlsplit(url)
    host_and_port = parts.netloc.rpartition("@")[2]
    return host_and_port or parts.path  # a Unix socket has only a path
