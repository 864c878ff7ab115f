"""Makes the Redis client."""

import asyncio
import weakref
from typing import Any, ClassVar

from redis import exceptions as redis_errors
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.connection import AbstractConnection

from common.i18n import tr
from gateway import outages
from gateway.config.errors import ConfigError

_MAX_CONNECTIONS = 24
_CONNECT_TIMEOUT_SECONDS = 3
_REPLICA_REFUSALS = ("READONLY", "MASTERDOWN")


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


class _LeavesReplica(AbstractConnection):
    """Has all of a pool's connections made anew once one of them finds itself on a replica.

    A primary that is demoted keeps its connections open, though its address has moved on.
    """

    siblings: ClassVar[weakref.WeakSet[AbstractConnection]]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.siblings.add(self)

    async def read_response(self, *arguments: Any, **options: Any) -> Any:
        try:
            return await super().read_response(*arguments, **options)
        except redis_errors.ResponseError as error:
            if outages.refusal_code(error) in _REPLICA_REFUSALS:
                for connection in self.siblings:
                    if connection.is_connected:
                        connection.mark_for_reconnect()  # type: ignore[no-untyped-call]
            raise


class _Pool(BlockingConnectionPool):
    """Lends out no connection that is left over from before a failover."""

    async def ensure_connection(self, connection: AbstractConnection) -> None:
        # The library heeds this mark only when a connection is given back.
        if connection.should_reconnect():  # type: ignore[no-untyped-call]
            await connection.disconnect()
        await super().ensure_connection(connection)
        # One that is made before the address moves might never write, and so never be refused.
        greeting: dict[str, Any] = connection.handshake_metadata or {}
        if greeting.get("role") == "replica":
            connection.mark_for_reconnect()  # type: ignore[no-untyped-call]


def create_client(url: str) -> Redis:
    """Return a client that connects when it is first used, and repeats no command by itself."""
    try:
        pool = _Pool.from_url(
            url,
            max_connections=_MAX_CONNECTIONS,
            decode_responses=True,
            socket_connect_timeout=_CONNECT_TIMEOUT_SECONDS,
        )
    except ValueError:
        raise ConfigError(tr("redis.url is not an address such as redis://host:6379/0.")) from None
    # The URL decides the class to extend: TCP, TLS or a Unix socket.
    bases = (_CancellableWrites, _LeavesReplica, pool.connection_class)
    pool.connection_class = type("Connection", bases, {"siblings": weakref.WeakSet()})
    return Redis.from_pool(pool)
