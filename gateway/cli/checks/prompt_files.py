"""Checks that the bot can use the files that its prompt is made of."""

import logging
import sys
from logging.handlers import BufferingHandler
from typing import NamedTuple

from agent_core.prompt import layers, personality
from agent_core.prompt.layers import Layer
from agent_core.skills.library import Skills
from common.i18n import tr
from gateway.cli.checks.finding import Finding
from gateway.config.home import Home
from gateway.config.schema import Config


class SharedPrompt(NamedTuple):
    """The layers that are the same for everybody, and what went wrong in reading them."""

    layers: list[Layer]
    faults: list[str]


def read(home: Home, config: Config) -> SharedPrompt:
    """Read the shared layers as the bot does.

    The bot skips a file that it cannot use, and only logs why, so the faults come from the log.
    """
    handler = BufferingHandler(capacity=sys.maxsize)
    core_log = logging.getLogger("agent_core")
    core_log.addHandler(handler)
    try:
        shared = layers.shared(home.path, config.agent, Skills(home.path).shared())
    finally:
        core_log.removeHandler(handler)
    return SharedPrompt(shared, faults=[record.getMessage() for record in handler.buffer])


def check(home: Home, config: Config, prompt: SharedPrompt) -> list[Finding]:
    """Return each fault of the prompt's files, or one finding that names the overlay."""
    faults = list(prompt.faults)
    folder = config.agent.context_dir
    if folder and not (home.path / folder.expanduser()).is_dir():
        faults.append(tr("There is no folder {folder}. Correct agent.context_dir.", folder=folder))
    if faults:
        return [Finding("prompt", "wrong", fault) for fault in faults]

    overlay = personality.choose(config.agent, None, config.display.personality)
    message = tr("The overlay is: {name}. `rapport prompt` shows all.", name=overlay.name)
    return [Finding("prompt", "ok", message)]
