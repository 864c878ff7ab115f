"""Makes the Redis client."""

import asyncio
from typing import Any

from redis import exceptions as redis_errors
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.connection import AbstractConnection

from common.i18n import tr
from gateway.config.errors import ConfigError

_MAX_CONNECTIONS = 24
_CONNECT_TIMEOUT_SECONDS = 3


class _CancellableWrites(AbstractConnection):
    """Times a connection's writes in a way that lets a cancellation through.

    The library uses `wait_for`, which on Python 3.11 can swallow one. The work of a lost lease
    would then go on, and a shutdown would hang.
    """

    async def send_packed_command(self, command: Any, check_health: bool = True) -> None:
        timeout = self.socket_timeout
        self.socket_timeout = None
        try:
            async with asyncio.timeout(timeout):
                await super().send_packed_command(command, check_health)
        except TimeoutError:
            raise redis_errors.TimeoutError("Timeout writing to socket") from None
        finally:
            self.socket_timeout = timeout


def create_client(url: str) -> Redis:
    """Return a client that connects when it is first used, and repeats no command by itself."""
    try:
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=_MAX_CONNECTIONS,
            decode_responses=True,
            socket_connect_timeout=_CONNECT_TIMEOUT_SECONDS,
        )
    except ValueError:
        raise ConfigError(tr("redis.url is not an address such as redis://host:6379/0.")) from None
    # The URL decides the class to extend: TCP, TLS or a Unix socket.
    pool.connection_class = type("Connection", (_CancellableWrites, pool.connection_class), {})
    return Redis.from_pool(pool)
