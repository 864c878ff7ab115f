"""The bot as a process: start-up, signals and the exit code."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from adapters.base import Adapter
from adapters.registry import TERMINAL
from agent_core.archive.errors import ArchiveUnavailable
from gateway import outages
from gateway.access import codes
from gateway.bot import Bot
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.live import LiveConfig
from gateway.config.secrets import Secrets, load_secrets
from gateway.health import endpoints, logs, systemd
from gateway.health.metrics import Metrics
from gateway.outages import RedisUnavailable
from gateway.platforms import catalog
from gateway.queues.server import connect
from gateway.queues.state import RedisState
from gateway.runtime import DRAIN_SECONDS, Runtime
from gateway.stores import open_archive

log = logging.getLogger(__name__)
T = TypeVar("T")

EXIT_WITHIN = DRAIN_SECONDS + 7


def serve(home: Home, *, terminal: bool) -> int:
    live, secrets = LiveConfig(home), load_secrets(home)
    at_keyboard = terminal and sys.stdin.isatty() and sys.stdout.isatty()
    file = home.path / "chat.log" if at_keyboard else None
    logs.set_up(live.current.log, secrets.named().values(), quiet=terminal, file=file)
    adapters: dict[str, Adapter]
    if terminal:
        from adapters.terminal.adapter import TerminalAdapter

        adapters = {TERMINAL: TerminalAdapter()}
    else:
        adapters = catalog.configured(live.current, secrets)
    gc.freeze()  # what the imports made lives for good, and need not be walked again
    gc.enable()
    hurry = asyncio.Event()
    asyncio.run(_until_signal(_run(live, secrets, adapters, hurry), hurry))
    return 0


async def _until_signal(work: Awaitable[None], hurry: asyncio.Event) -> None:
    task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()

    last_resort = threading.Timer(EXIT_WITHIN, _leave_now)
    last_resort.daemon = True

    def stop(number: int) -> None:
        if not last_resort.is_alive():
            log.info("Stopping. Replies under way get a moment to finish.")
            systemd.notify("STOPPING=1")
            last_resort.start()
            task.cancel()
        elif number == signal.SIGINT:
            hurry.set()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            loop.add_signal_handler(number, stop, number)
    with contextlib.suppress(asyncio.CancelledError):
        await task


def _leave_now() -> None:
    log.warning("Something hangs, so the bot stops without waiting. Messages are kept.")
    os._exit(0)


async def _run(
    live: LiveConfig, secrets: Secrets, adapters: dict[str, Adapter], hurry: asyncio.Event
) -> None:
    home, config, metrics = live.home, live.current, Metrics()
    terminal = TERMINAL in adapters
    async with contextlib.AsyncExitStack() as stack:
        if terminal:
            stack.enter_context(home.chatting())
        else:
            stack.enter_context(endpoints.serving(config.health, metrics))
        redis = await _patiently(lambda: stack.enter_async_context(connect(home, config)), terminal)
        archive = await _patiently(
            lambda: stack.enter_async_context(open_archive(home, config.database.url)), terminal
        )
        bot = Bot(live, secrets, archive, RedisState(redis, home.profile), adapters, metrics)
        if not terminal and (
            code := await outages.retry_until_available(
                lambda: archive.write(codes.ensure_admin_code, config)
            )
        ):
            print(
                f"No admin yet. To become one, send the bot this code directly: {code}", flush=True
            )
        runtime = Runtime(bot, hurry)
        async with runtime.running():
            systemd.notify("READY=1")
            await runtime.until_done()


async def _patiently(attempt: Callable[[], Awaitable[T]], terminal: bool) -> T:
    """A service waits for its stores, which may be starting too. A person is told at once."""
    while True:
        try:
            return await attempt()
        except (RedisUnavailable, ArchiveUnavailable) as error:
            if terminal:
                raise ConfigError(str(error)) from None
            log.error("%s Waiting for it.", error)
            await asyncio.sleep(0.5)
