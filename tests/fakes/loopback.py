"""What every loopback server shares."""

import asyncio
import contextlib
import inspect
import time

from aiohttp import web


@contextlib.asynccontextmanager
async def serving(app, port=0):
    """Serve an aiohttp app on loopback, and yield its URL."""
    runner = web.AppRunner(app, shutdown_timeout=0.05, handler_cancellation=True, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=2048).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def until(condition, seconds=30):
    """Wait for a condition, plain or async, and return its value. The limit only ends a hang."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.005)
