"""The archive in one SQLite file."""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from agent_core.archive.database import Database
from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
from agent_core.archive.transaction import Cursor, Tx
from common.i18n import tr

_LOCK_TIMEOUT_SECONDS = 10
_LOCK_POLL_SECONDS = 0.008
_SCRUB_WAIT_SECONDS = 0.1  # for readers to finish, while every write waits too
_OWNER_ONLY = 0o600
_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON", "foreign_keys = ON")

# SQLite's primary result codes. The name of an extended code starts with that of its primary one.
_TEMPORARY_ERRORS = (
    "SQLITE_BUSY",
    "SQLITE_CANTOPEN",
    "SQLITE_FULL",
    "SQLITE_IOERR",
    "SQLITE_LOCKED",
    "SQLITE_NOMEM",
    "SQLITE_PROTOCOL",
    "SQLITE_READONLY",
)
_DAMAGE_ERRORS = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class SqliteTx(Tx):
    """A transaction on a SQLite connection."""

    dialect = "sqlite"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def execute(self, sql: str, parameters: Sequence[object]) -> Cursor:
        return self.connection.execute(sql, parameters)

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self.connection.executemany(sql, rows)


class SqliteDatabase(Database):
    """An archive in a SQLite file, with one connection for each thread that uses it."""

    dialect = "sqlite"

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._connections_by_thread: dict[int, sqlite3.Connection] = {}

    @contextlib.contextmanager
    def transaction(self, *, write: bool) -> Iterator[Tx]:
        with self._translate_errors():
            connection = self._thread_connection()
            if write:
                _begin_writing(connection)
            else:
                connection.execute("BEGIN")
            with connection:  # commits, or rolls back on an error
                yield SqliteTx(connection)

    def _scrub(self) -> None:
        # secure_delete has zeroed the free pages, but the write-ahead log holds their old images.
        deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
        while not self._empty_log():
            if time.monotonic() > deadline:
                raise ArchiveUnavailable(tr("Another program is reading {path}.", path=self.path))
            time.sleep(2 * _SCRUB_WAIT_SECONDS)

    def _empty_log(self) -> bool:
        with self._translate_errors():
            connection = self._thread_connection()  # the scrubbing thread's own
            _wait_at_most(connection, _SCRUB_WAIT_SECONDS)
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")  # most of it, blocking nobody
            was_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not was_blocked

    def _disconnect(self) -> None:
        while self._connections_by_thread:
            _, connection = self._connections_by_thread.popitem()
            connection.close()

    def _thread_connection(self) -> sqlite3.Connection:
        thread = threading.get_ident()
        if thread not in self._connections_by_thread:
            self._connections_by_thread[thread] = self._connect()
        return self._connections_by_thread[thread]

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path,
            timeout=_LOCK_TIMEOUT_SECONDS,
            isolation_level=None,  # `transaction` says when one begins
            check_same_thread=False,  # `_disconnect` runs on another thread
        )
        is_new = self.path.stat().st_size == 0
        if is_new:
            self.path.chmod(_OWNER_ONLY)
        for pragma in _PRAGMAS:
            # Of two that turn a new file to WAL at once, SQLite refuses one without waiting.
            _execute_once_unlocked(connection, f"PRAGMA {pragma}")
        return connection

    @contextlib.contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Raise the archive's own errors for SQLite's. A fault in a query passes unchanged."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "")  # the driver's own errors have none
            if code.startswith(_TEMPORARY_ERRORS):
                message = tr(
                    "Cannot use {path}: {error}. Check the disk's space and the folder's rights.",
                    path=self.path,
                    error=error,
                )
                raise ArchiveUnavailable(message) from error
            if code.startswith(_DAMAGE_ERRORS):
                message = tr(
                    "{path} is damaged: {error}. Restore a backup with `rapport restore`.",
                    path=self.path,
                    error=error,
                )
                raise ArchiveUnusable(message) from error
            raise


def _begin_writing(connection: sqlite3.Connection) -> None:
    """Take the write lock in the first rest that another process's bulk work leaves.

    Left to itself, SQLite soon looks only ten times a second, and so misses most of the rests.
    """
    _wait_at_most(connection, _LOCK_POLL_SECONDS)
    try:
        _execute_once_unlocked(connection, "BEGIN IMMEDIATE")
    finally:
        _wait_at_most(connection, _LOCK_TIMEOUT_SECONDS)


def _execute_once_unlocked(connection: sqlite3.Connection, sql: str) -> None:
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while True:
        try:
            connection.execute(sql)
        except sqlite3.OperationalError as error:
            is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
            if not is_busy or time.monotonic() > deadline:
                raise
        else:
            return


def _wait_at_most(connection: sqlite3.Connection, seconds: float) -> None:
    connection.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
