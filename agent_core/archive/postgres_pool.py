"""A pool of PostgreSQL connections that says at once why it cannot connect.

`psycopg_pool` connects in the background, and a caller who waits in vain is told only that the
time is up. A wrong password would then look like an outage. So whenever no connection is idle,
this pool first tries one in the caller's own thread, where a failure can be raised with its cause.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import psycopg
import psycopg_pool

from agent_core.archive.transaction import Row

Connection = psycopg.Connection[Row]

# Its lines quote connection errors, which can hold part of a password. The caller gets the same
# errors, and reports them without it.
logging.getLogger("psycopg.pool").setLevel(logging.CRITICAL)

_WAIT_SECONDS = 5  # for a connection, once the server has been seen to accept one


class ConnectFailed(Exception):
    """No connection could be made. `error` is the driver's, and may quote the password."""

    def __init__(self, error: psycopg.Error) -> None:
        super().__init__()
        self.error = error


class _ConnectionDied(psycopg.OperationalError):
    """A connection from the pool turned out to be broken before any work was done on it."""


class ConnectionPool:
    """Lends out up to `size` connections, each made with `options` and set up by `configure`."""

    def __init__(
        self, options: Mapping[str, Any], *, size: int, configure: Callable[[Connection], None]
    ) -> None:
        self._options: dict[str, Any] = {
            **options,
            "autocommit": True,
            "client_encoding": "UTF8",
            # A prepared statement stays on one connection to the server, which a pooler swaps.
            "prepare_threshold": None,
        }
        self._configure = configure
        self._pool = psycopg_pool.ConnectionPool[Connection](
            name="archive",
            kwargs=self._options,
            configure=configure,
            min_size=0,
            max_size=size,
            timeout=_WAIT_SECONDS,
            # Callers do the retrying. The pool's own waits would grow to minutes in an outage,
            # and keep the bot waiting after the server is back.
            reconnect_timeout=0,
            open=True,
        )

    @contextlib.contextmanager
    def borrow(self, first_statement: str = "SELECT 1") -> Iterator[Connection]:
        """Lend a live connection on which `first_statement` has run.

        A transaction that is left open is rolled back.

        Raises:
            ConnectFailed: The server is down, or refuses the connection.
        """
        # The statement doubles as the health check. The pool's own would add a round trip to every
        # transaction, and it sleeps between one dead connection and the next.
        try:
            connection = self._take(first_statement)
        except _ConnectionDied:
            self._pool.check()  # after a restart of the server, the other idle ones are dead too
            connection = self._take(first_statement)
        try:
            yield connection
        finally:
            self._pool.putconn(connection)

    def reconnect(self) -> None:
        """Replace every connection: the idle ones now, and the others when they are given back."""
        self._pool.drain()

    def close(self) -> None:
        """Close every connection, without waiting for one that is still being made."""
        self._pool.close(timeout=0)

    def _take(self, first_statement: str) -> Connection:
        if not self._pool.get_stats()["pool_available"]:
            self._try_connecting()
        connection = self._pool.getconn()
        try:
            connection.execute(first_statement)
        except psycopg.Error as error:
            died = connection.broken
            self._pool.putconn(connection)
            if died:
                raise _ConnectionDied(str(error)) from error
            raise
        return connection

    def _try_connecting(self) -> None:
        """Make and set up a connection as the pool would, only to raise what goes wrong."""
        try:
            connection = psycopg.connect(**self._options)
        except psycopg.Error as error:
            raise ConnectFailed(error) from None
        with connection:
            self._configure(connection)
