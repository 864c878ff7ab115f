"""`rapport demo`: run the dashboard on invented data, and print links to it."""

import asyncio
import logging
import os
from collections.abc import Mapping

from common.console import say
from common.i18n import error_text, tr
from gateway.config.errors import ConfigError
from gateway.config.schema import LogSettings
from gateway.demo.running import Demo, running
from gateway.health import logs
from gateway.outages import RedisUnavailable
from gateway.process import stop_signals
from gateway.queues.passes import LINK_MINUTES

# What Python needs to run, by how the names start. Keys, stores and proxies are not among them.
_KEPT_VARIABLES = ("DYLD_", "LANG", "LC_", "LD_", "PATH", "PYTHON", "TMPDIR", "TZ")
_LOOK_SECONDS = 0.5

_INVITATIONS: Mapping[str, str] = {
    "admin": tr("As an admin, who sees every page:"),
    "moderator": tr("As a moderator:"),
    "member": tr("As a member, who sees only their own memory:"),
}


def run() -> int:
    """Run the demo until it is stopped, and return the exit code."""
    for name in list(os.environ):
        if not name.startswith(_KEPT_VARIABLES):
            del os.environ[name]
    logs.set_up(LogSettings(level="warning"), [], quiet=True, file=None)
    # It would report each summary that cannot be written, which with no model is every one.
    logging.getLogger("agent_core.memory").setLevel(logging.CRITICAL)
    try:
        asyncio.run(_serve())
    except RedisUnavailable as error:
        raise ConfigError(error_text(error)) from None
    say(tr("The demo has stopped, and its data is deleted."))
    return 0


async def _serve() -> None:
    # A signal only sets this, so that it cannot cut short the start or the clearing up.
    stopped = asyncio.Event()
    for stop_signal in stop_signals():
        asyncio.get_running_loop().add_signal_handler(stop_signal, stopped.set)

    say(tr("Starting a demo. Its community, people, messages and figures are all invented."))
    async with running() as demo:
        tasks = [
            asyncio.create_task(stopped.wait()),
            asyncio.create_task(_offer_links(demo)),
            asyncio.create_task(demo.runtime.until_done()),
        ]
        ended, others = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in others:
            task.cancel()
        await asyncio.gather(*ended)  # which raises if a worker has died


async def _offer_links(demo: Demo) -> None:
    """Print a link for each role, and a new one whenever that no longer works."""
    say(
        tr(
            "It uses none of your own settings or data, and connects to nothing. Change whatever "
            "you like: Ctrl-C stops it and deletes it all."
        )
    )
    say(
        tr(
            "Each link works once, within {minutes} minutes, and then a new one appears here.",
            minutes=LINK_MINUTES,
        )
    )
    links: dict[str, str] = {}
    while True:
        for role, visitor in demo.sample.visitors.items():
            if role not in links or not await demo.still_works(links[role]):
                links[role] = await demo.new_link(visitor)
                print()
                say(_INVITATIONS[role])
                print(f"  {links[role]}")
        await asyncio.sleep(_LOOK_SECONDS)
