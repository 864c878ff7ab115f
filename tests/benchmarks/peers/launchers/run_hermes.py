"""The `hermes` program, less its search for Telegram's addresses, which has no switch."""

import sys

import loopback_only


async def find_no_addresses():
    return []


def run():
    loopback_only.enforce()
    from hermes_cli.main import main
    from plugins.platforms.telegram import adapter, telegram_network

    telegram_network.discover_fallback_ips = find_no_addresses
    adapter.discover_fallback_ips = find_no_addresses
    return main()


if __name__ == "__main__":
    sys.exit(run())
