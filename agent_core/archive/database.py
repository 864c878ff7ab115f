"""Runs the archive's query functions on threads, each call as one transaction."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

from agent_core.archive import fences
from agent_core.archive.fences import Fence
from agent_core.archive.transaction import Dialect, Tx

P = ParamSpec("P")
T = TypeVar("T")


class Database(ABC):
    """An open archive.

    Writes run one at a time, across processes too, so a check and its write never race.
    """

    dialect: Dialect
    READERS = 3

    def __init__(self) -> None:
        self._writer = ThreadPoolExecutor(1, "archive-write")
        self._readers = ThreadPoolExecutor(self.READERS, "archive-read")

    @abstractmethod
    def transaction(self, *, write: bool) -> contextlib.AbstractContextManager[Tx]:
        """Open a transaction on the calling thread. A read sees one snapshot throughout.

        Raises:
            ArchiveUnavailable: The database is down, full or locked.
        """

    async def read(
        self, query: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `query(tx, ...)` in a read-only transaction, and return its result."""
        return await self._run(lambda tx: query(tx, *args, **kwargs), write=False)

    async def write(
        self, change: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `change(tx, ...)` in a transaction, which is rolled back if it raises."""
        return await self._run(lambda tx: change(tx, *args, **kwargs), write=True)

    async def write_fenced(
        self,
        fence: Fence | None,
        change: Callable[Concatenate[Tx, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Write on behalf of a lease. Work that holds none, such as the CLI's, passes None.

        Raises:
            Superseded: A later lease on the same work has written since.
        """

        def fenced(tx: Tx) -> T:
            if fence is not None:
                fences.hold(tx, fence)
            return change(tx, *args, **kwargs)

        return await self._run(fenced, write=True)

    async def ping(self) -> None:
        """Raise ArchiveUnavailable unless the database answers."""
        await self.read(lambda tx: tx.value("SELECT 1"))

    async def scrub(self) -> None:
        """Leave no copy of deleted rows in the database's files."""
        await asyncio.get_running_loop().run_in_executor(self._writer, self._scrub)

    async def close(self) -> None:
        """Wait for the transactions under way, then disconnect."""
        for threads in (self._readers, self._writer):
            await asyncio.to_thread(threads.shutdown)
        self._disconnect()

    @abstractmethod
    def _scrub(self) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    async def _run(self, work: Callable[[Tx], T], *, write: bool) -> T:
        def transact() -> T:
            with self.transaction(write=write) as tx:
                return work(tx)

        threads = self._writer if write else self._readers
        return await asyncio.get_running_loop().run_in_executor(threads, transact)
