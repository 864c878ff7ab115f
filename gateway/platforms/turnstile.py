"""Keeps few sends unrecorded at once, since a crash can repeat each of those."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

AT_ONCE = 2
PATIENCE = 0.04  # seconds; so 50 sends a second get through, however slow each one is


class Turnstile:
    """A burst that goes all at once waits for the same CPU, and stays unrecorded together."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(AT_ONCE)

    @contextlib.asynccontextmanager
    async def passage(self) -> AsyncIterator[None]:
        await self._places.acquire()
        held = True

        def release() -> None:
            nonlocal held
            if held:
                held = False
                self._places.release()

        timer = asyncio.get_running_loop().call_later(PATIENCE, release)
        try:
            yield
        finally:
            timer.cancel()
            release()
