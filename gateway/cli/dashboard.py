"""`rapport dashboard`: print a link that signs the operator in."""

import sys

from common.console import say
from common.i18n import tr
from gateway.cli.stores import open_stores
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.health import workers
from gateway.queues.passes import LINK_MINUTES
from gateway.services.sign_in import OPERATORS_PASS, link_for


async def run(home: Home) -> int:
    """Print the link alone on standard output, and return the exit code."""
    config = load_config(home)
    async with open_stores(home, config) as stores:
        if not await workers.find_alive(stores.state):
            raise ConfigError(tr("The bot is not running. Start it with `rapport` first."))
        link = await link_for(OPERATORS_PASS, stores.state.passes, config.dashboard)
    advice = tr("Open this link within {minutes} minutes. It works once.", minutes=LINK_MINUTES)
    say(advice, file=sys.stderr)
    print(link)
    return 0
