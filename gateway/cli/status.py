"""`rapport status`: show the platforms, workers and queues, and where the dashboard is."""

import json

from common.console import say
from common.i18n import join, tr
from gateway.cli.stores import open_stores
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.secrets import load_secrets
from gateway.health import report
from gateway.stores import has_honcho


async def run(home: Home, *, as_json: bool) -> int:
    """Print the status report, and return the exit code."""
    config = load_config(home)
    honcho_is_on = has_honcho(config, load_secrets(home))
    async with open_stores(home, config) as stores:
        status = await report.gather(stores.state, stores.archive, honcho=honcho_is_on)
    address = config.dashboard.address if config.dashboard.port else None
    if as_json:
        print(json.dumps({**status, "dashboard": address}, indent=1))
    else:
        say(join("\n", [*report.describe(status), _describe_dashboard(address)]))
    return 0


def _describe_dashboard(address: str | None) -> str:
    if address is None:
        return tr("Dashboard: off")
    return tr("Dashboard: {address} (`rapport dashboard` signs you in)", address=address)
