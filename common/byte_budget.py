"""Bounds how many bytes concurrent tasks hold in memory."""

import asyncio
import contextlib
from collections.abc import AsyncIterator


class ByteBudget:
    """A semaphore that counts bytes. Small work that fits goes past large work that waits."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._free = total
        self._freed = asyncio.Event()

    @contextlib.asynccontextmanager
    async def holding(self, size: int) -> AsyncIterator[None]:
        """Wait until `size` bytes are free, and hold them. More than the total takes all of it."""
        size = min(size, self._total)
        while size > self._free:
            await self._freed.wait()
        self._free -= size
        try:
            yield
        finally:
            self._free += size
            self._freed.set()
            self._freed = asyncio.Event()
