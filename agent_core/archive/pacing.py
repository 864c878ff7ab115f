"""A long read that leaves the interpreter, and the database's log, to other work.

A thread that computes without a break makes a reply wait for Python's lock, which it needs
hundreds of times. An open transaction also keeps deleted rows from being scrubbed.
"""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from agent_core.archive.transaction import Cursor, Tx

T = TypeVar("T")

_WORK_SECONDS = 0.02  # between two rests


class PacedTx(Tx):
    """A series of read transactions with rests between them. So it sees no single snapshot.

    Args:
        held: Holds the transaction that is open now.
        rest_share: Gives how long to rest, for each second of the processor's time.
    """

    def __init__(
        self,
        begin: Callable[[], contextlib.AbstractContextManager[Tx]],
        held: contextlib.ExitStack,
        rest_share: Callable[[], float],
    ) -> None:
        self._begin = begin
        self._held = held
        self._rest_share = rest_share
        self._resume()
        self.dialect = self._tx.dialect

    def execute(self, sql: str, parameters: Sequence[object]) -> Cursor:
        self._rest_if_due()
        return self._tx.execute(sql, parameters)

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._tx.many(sql, rows)

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self._rest_if_due()
            yield item

    def _rest_if_due(self) -> None:
        if time.monotonic() - self._resumed_at < _WORK_SECONDS:
            return
        self._held.close()
        time.sleep((time.thread_time() - self._used_before) * self._rest_share())
        self._resume()

    def _resume(self) -> None:
        self._tx = self._held.enter_context(self._begin())
        self._resumed_at = time.monotonic()
        self._used_before = time.thread_time()
