"""Hands the jobs that fall due together to a thread pool in a few bundles.

Waking a thread, and being woken by it, costs more than a small query does.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any, NamedTuple, TypeVar

from agent_core.batches import in_batches

T = TypeVar("T")

_BUNDLE_FROM = 32  # jobs; fewer go one by one, so that none waits for a slow one
_BUNDLE_SIZE = 100


class _Job(NamedTuple):
    work: Callable[[], Any]
    done: asyncio.Future[Any]


class _Outcome(NamedTuple):
    result: Any = None
    error: Exception | None = None


class Bundler:
    """Runs jobs on some threads."""

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._due: list[_Job] = []

    async def run(self, work: Callable[[], T]) -> T:
        """Call `work` on one of the threads, and return its result."""
        loop = asyncio.get_running_loop()
        if not self._due:
            loop.call_soon(self._hand_over)
        done: asyncio.Future[T] = loop.create_future()
        self._due.append(_Job(work, done))
        return await done

    def _hand_over(self) -> None:
        jobs = self._due
        self._due = []
        size = _BUNDLE_SIZE if len(jobs) >= _BUNDLE_FROM else 1
        for bundle in in_batches(jobs, size):
            try:
                running = asyncio.wrap_future(self._threads.submit(_run_each, bundle))
            except RuntimeError as error:  # the threads have been shut down
                _settle(bundle, [_Outcome(error=error)] * len(bundle))
            else:
                running.add_done_callback(partial(_settle_from, bundle))


def _run_each(bundle: list[_Job]) -> list[_Outcome]:
    outcomes = []
    for job in bundle:
        try:
            outcomes.append(_Outcome(None if job.done.cancelled() else job.work()))
        except Exception as error:  # noqa: BLE001  it is raised where the job was asked for
            outcomes.append(_Outcome(error=error))
    return outcomes


def _settle_from(bundle: list[_Job], running: asyncio.Future[list[_Outcome]]) -> None:
    _settle(bundle, running.result())


def _settle(bundle: list[_Job], outcomes: list[_Outcome]) -> None:
    for job, outcome in zip(bundle, outcomes, strict=True):
        if job.done.cancelled():
            continue
        if outcome.error:
            job.done.set_exception(outcome.error)
        else:
            job.done.set_result(outcome.result)
