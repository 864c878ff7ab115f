"""One way to talk to SQLite and PostgreSQL.

A store is plain functions that take a `Tx` and write SQL that both understand, with `?` marks.
`Database.read` and `Database.write` run one on a thread, as one transaction.
"""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Row = tuple[Any, ...]
Dialect = Literal["sqlite", "postgres"]


class ArchiveUnavailable(Exception):
    """The database is down, full or locked. Worth trying again."""


class ArchiveUnusable(Exception):
    """The operator must act. The message says how."""


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchall(self) -> list[Any]: ...


class Tx(ABC):
    dialect: Dialect

    @abstractmethod
    def execute(self, sql: str, parameters: Sequence[object]) -> Cursor: ...

    @abstractmethod
    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def run(self, sql: str, *parameters: object) -> int:
        """Returns the number of rows changed."""
        return self.execute(sql, parameters).rowcount

    def all(self, sql: str, *parameters: object) -> list[Row]:
        return self.execute(sql, parameters).fetchall()

    def one(self, sql: str, *parameters: object) -> Row | None:
        return next(iter(self.all(sql, *parameters)), None)

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.one(sql, *parameters)
        return row[0] if row else None

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.all(sql, *parameters)]


class Database(ABC):
    """Writes run one at a time, across processes too, so a check and its write never race."""

    dialect: Dialect
    READERS = 3

    def __init__(self) -> None:
        self._writer = ThreadPoolExecutor(1, "archive-write")
        self._readers = ThreadPoolExecutor(self.READERS, "archive-read")

    @abstractmethod
    def transaction(self, *, write: bool) -> contextlib.AbstractContextManager[Tx]:
        """Blocks. A read sees one snapshot. Raises ArchiveUnavailable."""

    @abstractmethod
    def _scrub(self) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    async def read(
        self, query: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(lambda tx: query(tx, *args, **kwargs), write=False)

    async def write(
        self, change: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(lambda tx: change(tx, *args, **kwargs), write=True)

    async def scrub(self) -> None:
        """Leave no copy of deleted rows in the database's files."""
        await asyncio.get_running_loop().run_in_executor(self._writer, self._scrub)

    async def close(self) -> None:
        for pool in (self._readers, self._writer):
            await asyncio.to_thread(pool.shutdown)
        self._disconnect()

    async def _run(self, work: Callable[[Tx], T], *, write: bool) -> T:
        def transact() -> T:
            with self.transaction(write=write) as tx:
                return work(tx)

        pool = self._writer if write else self._readers
        return await asyncio.get_running_loop().run_in_executor(pool, transact)


async def open_database(home: Path, url: str | None = None, profile: str = "") -> Database:
    """The archive, migrated: `archive.db` in the home, or PostgreSQL at `url`."""
    from agent_core.archive.migrations import migrate

    database: Database
    if url:
        try:
            from agent_core.archive.postgres import PostgresDatabase
        except ModuleNotFoundError:
            raise ArchiveUnusable(
                'database.url needs the `postgres` extra: pip install ".[postgres]"'
            ) from None
        database = PostgresDatabase(url, profile)
    else:
        from agent_core.archive.sqlite import SqliteDatabase

        database = SqliteDatabase(home / "archive.db")
    try:
        await database.write(migrate)
    except BaseException:
        await database.close()
        raise
    return database
