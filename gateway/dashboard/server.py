"""Listens on the dashboard's port, and loads the pages when the first browser comes."""

import asyncio
import importlib
import logging
import socket

from gateway.config.schema import DashboardSettings
from gateway.dashboard.backend import Backend

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5
_SHUTDOWN_SECONDS = 2


async def serve(backend: Backend) -> None:
    """Serve the dashboard until cancelled."""
    settings = backend.live.current.dashboard
    if settings.port is None:
        return
    with await _listen(settings) as listener:
        await _until_called(listener)
        # Most bots are seldom visited, so none pays for the pages and their libraries at start.
        await asyncio.to_thread(importlib.import_module, "gateway.dashboard.app")
        await _answer(listener, backend)


async def _listen(settings: DashboardSettings) -> socket.socket:
    """Wait until the port is free. Of several workers on one host, one serves at a time."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    has_warned = False
    while True:
        try:
            return socket.create_server((settings.host, settings.port), family=family)
        except OSError as error:
            if not has_warned:
                log.warning(
                    "This worker serves no dashboard on %s:%s: %s. That is fine if another worker "
                    "of this bot does. Otherwise, change dashboard.host or dashboard.port.",
                    settings.host,
                    settings.port,
                    error.strerror,
                )
            has_warned = True
        await asyncio.sleep(_RETRY_SECONDS)


async def _until_called(listener: socket.socket) -> None:
    """Return when a connection is waiting, and leave it waiting."""
    loop = asyncio.get_running_loop()
    called = asyncio.Event()
    loop.add_reader(listener, called.set)
    try:
        await called.wait()
    finally:
        loop.remove_reader(listener)


async def _answer(listener: socket.socket, backend: Backend) -> None:
    from aiohttp import web

    from gateway.dashboard.app import create_app

    # An access log would hold the sign-in links.
    runner = web.AppRunner(create_app(backend), access_log=None, shutdown_timeout=_SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()
