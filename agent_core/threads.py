"""A way to await blocking work that may take minutes, such as a model's download."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


async def detached(name: str, work: Callable[[], Result]) -> Result:
    """Run `work` on a new daemon thread called `name`, and return its result.

    `asyncio.to_thread` would tie up a thread of the shared pool, and the process could not exit
    until the work was done. Cancelling the caller does not stop the work.
    """
    future: Future[Result] = Future()
    # A running future cannot be cancelled, so the thread can always set its outcome.
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # noqa: BLE001 (the await below raises it again)
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return await asyncio.wrap_future(future)
