"""The order of set-up's steps, and what each outcome means for the exit code."""

import os
import shutil
import sys

from common.console import say
from common.i18n import tr
from gateway.cli.setup.bots import BotSetup
from gateway.cli.setup.budget import ask_for_budget
from gateway.cli.setup.keyboard import Keyboard
from gateway.cli.setup.model import ModelSetup
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.secrets import load_secrets


def run(home: Home) -> int:
    """Ask every question, even about what works. Return the exit status."""
    home.prepare()
    keyboard = Keyboard()
    model = ModelSetup(home, keyboard, bot_is_running=_is_running(home))
    bots = BotSetup(home, keyboard)

    model.run(always_ask=True)
    bots.run(always_ask=True)
    if keyboard.is_attended:  # last, since scripts give the token straight after the key
        ask_for_budget(home, keyboard)
    if model.needs_mending:
        print()
        say(tr("The model does not work yet. Put right what is marked `wrong` above."))
    if model.is_denied or bots.rejected:  # other faults are for `doctor` to fail on
        return os.EX_CONFIG

    bots.offer_community()
    print()
    say(
        tr(
            "The secrets are in {path}. Start the bot with: {command}\n"
            "To try tools, pictures and memory with this model first: {command} doctor --live",
            path=home.env_file,
            command=_start_command(home),
        )
    )
    return 0


def first_run(home: Home, *, with_bots: bool) -> None:
    """Ask only for what is missing. A rejected token does not hold up the other platforms."""
    home.prepare()
    keyboard = Keyboard()
    model = ModelSetup(home, keyboard)
    bots = BotSetup(home, keyboard)
    needs_bot = with_bots and not load_secrets(home).has_bot

    model.run(always_ask=False)
    if not with_bots:
        return
    bots.run(always_ask=False)
    # Somebody who has given everything in the environment expects no question.
    is_being_asked = keyboard.is_attended and (model.has_asked or needs_bot)
    # The terminal's user is an admin, whom no budget stops.
    has_members = load_secrets(home).has_bot
    if is_being_asked and has_members and load_config(home).limits.monthly_budget is None:
        ask_for_budget(home, keyboard)
    if needs_bot:
        bots.offer_community()


def _is_running(home: Home) -> bool:
    try:
        with home.occupied(alone=True):
            return False
    except ConfigError:
        return True


def _start_command(home: Home) -> str:
    program = "rapport" if shutil.which("rapport") else sys.argv[0]  # in a clone it is in .venv
    return f"{program} --profile {home.profile}" if home.profile else program
