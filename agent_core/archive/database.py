"""Runs the archive's query functions on threads, each call as one transaction."""

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Concatenate, ParamSpec, TypeVar

from agent_core.archive import fences
from agent_core.archive.bundling import Bundler
from agent_core.archive.fences import Fence
from agent_core.archive.pacing import PacedTx
from agent_core.archive.transaction import Dialect, Tx

P = ParamSpec("P")
T = TypeVar("T")

# Work that no reply waits for rests for this share of the time that it has worked. SQLite keeps no
# queue of writers, so another process gets the write lock only if it looks during such a rest.
_REST_SHARE = 0.5

_is_unhurried = ContextVar("is_unhurried", default=False)


@contextlib.contextmanager
def unhurried() -> Iterator[None]:
    """Keep a block's reads off the threads that replies read with, however slow they are."""
    token = _is_unhurried.set(True)
    try:
        yield
    finally:
        _is_unhurried.reset(token)


class Database(ABC):
    """An open archive.

    Writes run one at a time, across processes too, so a check and its write never race.
    """

    dialect: Dialect
    READERS = 3
    LONG_READERS = 3
    THREADS = READERS + LONG_READERS + 2  # one writes, and one scrubs

    def __init__(self) -> None:
        self._writer = ThreadPoolExecutor(1, "archive-write")
        self._readers = ThreadPoolExecutor(self.READERS, "archive-read")
        self._reads = Bundler(self._readers)
        self._long_readers = ThreadPoolExecutor(self.LONG_READERS, "archive-long-read")
        self._scrubber = ThreadPoolExecutor(1, "archive-scrub")
        self._long_reads = 0  # under way, or waiting for a thread
        self._is_closing = False
        self._writing_behind = asyncio.Lock()
        self._rested_at = 0.0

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

    async def read_at_length(
        self, query: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `read`, for a query that may take seconds. It holds up no reply. See `PacedTx`."""

        def rest_share() -> float:
            if self._is_closing:
                raise asyncio.CancelledError
            at_once = min(self._long_reads, self.LONG_READERS)
            return at_once - 1 + _REST_SHARE * at_once  # so that together they work as one would

        def run() -> T:
            with contextlib.ExitStack() as held:
                tx = PacedTx(lambda: self.transaction(write=False), held, rest_share)
                return query(tx, *args, **kwargs)

        self._long_reads += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._long_readers, run)
        finally:
            self._long_reads -= 1

    async def write_behind(
        self, change: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `write`, for one of many short writes that no reply waits for.

        They take turns, with a rest after each, so a reply's write waits for one of them at most.
        """
        async with self._writing_behind:
            await asyncio.sleep(self._rested_at - time.monotonic())
            started_at = time.monotonic()
            result = await self.write(change, *args, **kwargs)
            now = time.monotonic()
            self._rested_at = now + (now - started_at) * _REST_SHARE
            return result

    async def ping(self) -> None:
        """Raise ArchiveUnavailable unless the database answers."""
        await self.read(lambda tx: tx.value("SELECT 1"))

    async def scrub(self) -> None:
        """Leave no copy of deleted rows in the database's files."""
        await asyncio.get_running_loop().run_in_executor(self._scrubber, self._scrub)

    async def close(self) -> None:
        """Wait for the transactions under way, then disconnect."""
        self._is_closing = True  # which ends each long read at its next rest
        for threads in (self._long_readers, self._readers, self._scrubber, self._writer):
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

        if write:
            return await asyncio.get_running_loop().run_in_executor(self._writer, transact)
        if _is_unhurried.get():
            return await asyncio.get_running_loop().run_in_executor(self._long_readers, transact)
        return await self._reads.run(transact)
