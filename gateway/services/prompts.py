"""Puts together the system prompt that a new session would get, from the parts that a turn uses."""

from pathlib import Path
from typing import NamedTuple

from agent_core import tokens
from agent_core.audience import Audience
from agent_core.notes.store import Notes
from agent_core.prompt import layers, personality, situation
from agent_core.prompt.layers import Layer
from agent_core.prompt.situation import Situation
from agent_core.skills.library import Skills
from gateway.config.schema import Config


class Prompt(NamedTuple):
    """A system prompt: its layers in order, and then one overlay."""

    layers: list[Layer]
    overlay: Layer

    def estimate_tokens(self) -> int:
        return tokens.estimate(layers.joined([*self.layers, self.overlay]))


def of_every_chat(home: Path, config: Config) -> Prompt:
    """Return what all chats share."""
    shared = layers.shared(home, config.agent, Skills(home).shared())
    return Prompt(shared, personality.choose(config.agent, None, config.display.personality))


def of_chat(
    home: Path, config: Config, audience: Audience, known: Situation, place_choice: str | None
) -> Prompt:
    """Return one chat's prompt, given the personality that it has chosen, if any."""
    skills = Skills(home)
    shared = layers.shared(home, config.agent, skills.shared(), known.command_prefix)
    local = layers.local(home, audience.place, Notes(home).read(audience), skills.local(audience))
    setting = Layer(
        "setting", layers.BUILT_IN, situation.describe(known, audience, incognito=False)
    )
    overlay = personality.choose(config.agent, place_choice, config.display.personality)
    return Prompt([*shared, *local, setting], overlay)
