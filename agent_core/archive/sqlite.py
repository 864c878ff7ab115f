"""The archive in one SQLite file."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from agent_core.archive.database import Database
from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
from agent_core.archive.transaction import Cursor, Tx

_PASSING = ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "READONLY", "NOMEM", "PROTOCOL")
_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON", "foreign_keys = ON")


class SqliteTx(Tx):
    dialect = "sqlite"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def execute(self, sql: str, parameters: Sequence[object]) -> Cursor:
        return self.connection.execute(sql, parameters)

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self.connection.executemany(sql, rows)


class SqliteDatabase(Database):
    dialect = "sqlite"

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._connections: dict[int, sqlite3.Connection] = {}

    @contextlib.contextmanager
    def transaction(self, *, write: bool) -> Iterator[Tx]:
        with self._translated():
            connection = self._connection()
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with connection:
                yield SqliteTx(connection)

    def _scrub(self) -> None:
        # secure_delete has zeroed the free pages; the log still holds their old images.
        with self._translated():
            busy, *_ = self._connection().execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise ArchiveUnavailable(f"Another program is reading {self.path}.")

    def _disconnect(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _connection(self) -> sqlite3.Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            connection = sqlite3.connect(
                self.path, timeout=10, isolation_level=None, check_same_thread=False
            )
            if self.path.stat().st_size == 0:
                self.path.chmod(0o600)
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
            self._connections[thread] = connection
        return self._connections[thread]

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            kind = getattr(error, "sqlite_errorname", "SQLITE_").split("_")[1]
            if kind in _PASSING:
                advice = "Check the disk's space and the folder's rights."
                raise ArchiveUnavailable(f"Cannot use {self.path}: {error}. {advice}") from error
            if kind in ("CORRUPT", "NOTADB"):
                advice = "Restore a backup with `rapport restore`."
                raise ArchiveUnusable(f"{self.path} is damaged: {error}. {advice}") from error
            raise
