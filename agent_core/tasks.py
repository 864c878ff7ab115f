"""Ends tasks that nobody waits for any more."""

import asyncio
from collections.abc import Iterable
from typing import Any


async def cancel_all(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancel some tasks and wait for them to end, whatever they raise."""
    cancelled = list(tasks)  # a task may take itself out of its collection as it ends
    for task in cancelled:
        task.cancel()
    await asyncio.gather(*cancelled, return_exceptions=True)
