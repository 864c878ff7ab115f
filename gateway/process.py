"""Runs the bot as a process: start-up, signals and the exit code."""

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

import uvloop

from adapters.base import Adapter
from adapters.registry import TERMINAL
from agent_core.archive.database import Database
from agent_core.archive.errors import ArchiveUnusable
from common.backoff import STORE_BACKOFF
from common.console import choose_language, say
from common.i18n import tr
from gateway import outages
from gateway.access import codes
from gateway.bot import Bot
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.live import LiveConfig
from gateway.config.schema import Config
from gateway.config.secrets import Secrets, load_secrets
from gateway.health import endpoints, logs, systemd
from gateway.health.metrics import Metrics
from gateway.platforms import catalog
from gateway.queues.server import connect
from gateway.queues.state import RedisState
from gateway.runtime import DRAIN_SECONDS, Runtime
from gateway.stores import open_archive

log = logging.getLogger(__name__)
T = TypeVar("T")

EXIT_WITHIN = DRAIN_SECONDS + 7  # seconds after a stop signal, even if something hangs
# How long a thread that computes may keep Python's lock from a reply, which needs it very often.
_SWITCH_SECONDS = 0.001


def serve(home: Home, *, terminal: bool) -> int:
    """Run the bot until it is stopped, and return the exit code.

    Args:
        terminal: Chat in this terminal, in place of the configured platforms.
    """
    live = LiveConfig(home)
    choose_language(live.current.display.language)
    secrets = load_secrets(home)
    # At a keyboard, log lines would break into the chat.
    at_keyboard = terminal and sys.stdin.isatty() and sys.stdout.isatty()
    log_file = home.path / "chat.log" if at_keyboard else None
    logs.set_up(live.current.log, secrets.named().values(), quiet=terminal, file=log_file)
    adapters = _terminal_adapters() if terminal else catalog.configured(live.current, secrets)

    gc.freeze()  # what the imports made lives for good, and need not be walked again
    gc.enable()
    sys.setswitchinterval(_SWITCH_SECONDS)

    hurry = asyncio.Event()
    run = asyncio.run if terminal else uvloop.run  # with it, a turn takes a sixth less CPU
    run(_run_until_signal(_run_bot(live, secrets, adapters, hurry), hurry))
    return 0


def _terminal_adapters() -> dict[str, Adapter]:
    from adapters.terminal.adapter import TerminalAdapter

    return {TERMINAL: TerminalAdapter()}


async def _run_until_signal(work: Awaitable[None], hurry: asyncio.Event) -> None:
    """Cancel the work at the first stop signal. After that, Ctrl-C sets `hurry`."""
    task = asyncio.ensure_future(work)
    exit_timer = threading.Timer(EXIT_WITHIN, _exit_now)
    exit_timer.daemon = True

    def on_signal(received: signal.Signals) -> None:
        is_stopping = exit_timer.is_alive()
        if not is_stopping:
            log.info("Stopping. Replies under way get a moment to finish.")
            systemd.notify("STOPPING=1")
            exit_timer.start()
            task.cancel()
        elif received == signal.SIGINT:
            hurry.set()

    loop = asyncio.get_running_loop()
    for stop_signal in stop_signals():
        loop.add_signal_handler(stop_signal, on_signal, stop_signal)
    with contextlib.suppress(asyncio.CancelledError):
        await task


def stop_signals() -> list[signal.Signals]:
    """Return the signals on which a running bot stops."""
    signals = [signal.SIGTERM, signal.SIGINT]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup, it stays ignored
        signals.append(signal.SIGHUP)
    return signals


def _exit_now() -> None:
    log.warning("Something hangs, so the bot stops without waiting. Messages are kept.")
    os._exit(0)


async def _run_bot(
    live: LiveConfig, secrets: Secrets, adapters: dict[str, Adapter], hurry: asyncio.Event
) -> None:
    home = live.home
    config = live.current
    metrics = Metrics()
    terminal = TERMINAL in adapters
    async with contextlib.AsyncExitStack() as stack:
        if terminal:
            stack.enter_context(home.chatting())
        else:
            stack.enter_context(endpoints.serving(config.health, metrics))

        # A service waits for its stores, which may be starting too. A person is told at once.
        redis = await _open_store(stack, lambda: connect(home, config), wait=not terminal)
        archive = await _open_store(
            stack, lambda: open_archive(home, config.database.url), wait=not terminal
        )
        bot = Bot(live, secrets, archive, RedisState(redis, home.profile), adapters, metrics)
        if not terminal:
            await _show_admin_code(archive, config)

        runtime = Runtime(bot, hurry)
        async with runtime.running():
            systemd.notify("READY=1")
            await runtime.until_done()


async def _open_store(
    stack: contextlib.AsyncExitStack,
    opener: Callable[[], contextlib.AbstractAsyncContextManager[T]],
    *,
    wait: bool,
) -> T:
    """Open a store until the stack closes. In an outage, either wait or raise ConfigError."""
    failures = 0
    while True:
        try:
            return await stack.enter_async_context(opener())
        except ArchiveUnusable:
            raise  # a running bot waits for a repair, but none starts on such an archive
        except Exception as error:
            if not outages.is_outage(error):
                raise
            if not wait:
                raise ConfigError(outages.explain(error)) from None
            log.error("%s Waiting for it.", outages.explain(error))
        failures += 1
        await asyncio.sleep(STORE_BACKOFF.delay(failures))


async def _show_admin_code(archive: Database, config: Config) -> None:
    """Print the code that makes its sender an admin, if the bot has none."""
    code = await outages.retry_until_available(
        lambda: archive.write(codes.ensure_admin_code, config)
    )
    if code:
        invitation = tr(
            "No admin yet. To become one, send the bot this code directly: {code}", code=code
        )
        say(invitation, flush=True)
