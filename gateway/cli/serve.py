"""`rapport`, `rapport run` and `rapport chat`: the commands that start the bot."""

import contextlib
import gc
import signal
import sys

from common.console import say
from common.i18n import tr
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import has_model, require_model
from gateway.config.secrets import load_secrets


def run_default(home: Home) -> int:
    """Set the bot up if need be, and run it. With no bot token, chat in the terminal."""
    with home.occupied():
        if _needs_setup(home):
            _run_first_setup(home, with_bots=True)
        secrets = load_secrets(home)
        require_model(home, secrets)
        if not secrets.has_bot:
            say(
                tr("There is no bot token, so this is the terminal chat. `rapport setup` adds one.")
            )
        return _start(home, terminal=not secrets.has_bot)


def run_service(home: Home) -> int:
    """Run the bot on its platforms, asking nothing."""
    with home.occupied():
        secrets = load_secrets(home)
        require_model(home, secrets)
        if not secrets.has_bot:
            raise ConfigError(
                tr(
                    "No platform is on. Give a bot token with `rapport setup` or in the "
                    "environment, such as TELEGRAM_BOT_TOKEN. `rapport chat` needs none."
                )
            )
        return _start(home, terminal=False)


def run_chat(home: Home) -> int:
    """Set the model up if need be, and chat in the terminal."""
    with home.occupied():
        if _needs_setup(home):
            with contextlib.redirect_stdout(sys.stderr):  # a piped chat prints its replies alone
                _run_first_setup(home, with_bots=False)
        require_model(home, load_secrets(home))
        return _start(home, terminal=True)


def _needs_setup(home: Home) -> bool:
    secrets = load_secrets(home)
    return not home.env_file.exists() or not has_model(home, secrets)


def _run_first_setup(home: Home, *, with_bots: bool) -> None:
    from gateway.cli import setup

    setup.first_run(home, with_bots=with_bots)


def _start(home: Home, *, terminal: bool) -> int:
    # A container's first process ignores SIGTERM unless it has a handler. The bot's own comes late.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # The imports make no garbage, and looking for it would slow the start. `serve` turns it on.
    gc.disable()
    from gateway.process import serve

    return serve(home, terminal=terminal)
