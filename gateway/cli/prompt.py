"""`rapport prompt`: show the system prompt that a new session would get."""

import json
import os
import sys
from typing import NamedTuple

from adapters import registry
from agent_core.archive import choices, people
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.prompt import layers, personality
from agent_core.prompt.situation import Situation
from common.console import localize, say
from common.files import read_text
from common.i18n import tr
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.schema import Config
from gateway.services import prompts
from gateway.services.prompts import Prompt
from gateway.stores import open_archive


class _PlaceRecord(NamedTuple):
    audience: Audience  # with its linked accounts
    personality: str | None  # if the place has chosen its own


async def run(home: Home, typed_place: str | None, *, as_json: bool) -> int:
    """Print the prompt of one place, or what all places share, and return the exit code."""
    place = Place(typed_place) if typed_place else None
    if place and not (place.is_direct or place.is_group):
        say(tr("Write a place such as dm:telegram:101 or group:telegram:-1001."), file=sys.stderr)
        return os.EX_USAGE

    config = load_config(home)
    # The bot would go on without a SOUL.md that cannot be read. Here, say why and stop.
    read_text(home.path / layers.SOUL_FILE)
    prompt = await _build_prompt(home, config, place)
    if as_json:
        _print_json(prompt)
    else:
        _print_text(prompt, config)
    return 0


async def _build_prompt(home: Home, config: Config, place: Place | None) -> Prompt:
    if place is None:
        return prompts.of_every_chat(home.path, config)
    record = await _look_up_place(home, config, place)
    platform = registry.describe(place.split(":")[1])
    # The chat's title and the speaker's role come with a message, so they are not known here.
    known = Situation(platform.title, command_prefix=platform.command_prefix)
    return prompts.of_chat(home.path, config, record.audience, known, record.personality)


async def _look_up_place(home: Home, config: Config, place: Place) -> _PlaceRecord:
    audience = Audience.of_place(place)
    has_archive = config.database.url or home.archive_file.exists()
    if not has_archive:  # opening it would create one
        return _PlaceRecord(audience, personality=None)

    def read(tx: Tx) -> _PlaceRecord:
        return _PlaceRecord(
            audience=people.audience_of(tx, audience.place, audience.account),
            personality=choices.get(tx, audience.place, choices.PERSONALITY),
        )

    async with open_archive(home, config.database.url) as archive:
        return await archive.read(read)


def _print_json(prompt: Prompt) -> None:
    report = {
        "layers": [layer._asdict() for layer in prompt.layers],
        "overlay": prompt.overlay._asdict(),
        "estimated_tokens": prompt.estimate_tokens(),
    }
    print(json.dumps(report, indent=2))


def _print_text(prompt: Prompt, config: Config) -> None:
    for layer in prompt.layers:
        print(f"== {layer.name} ({layer.source})\n{layer.text}\n")

    overlay = prompt.overlay
    if overlay.text:
        heading = tr("overlay: {name} ({source})", name=overlay.name, source=overlay.source)
        print(f"== {localize(heading)}\n{overlay.text}\n")
    else:
        heading = tr("overlay: none")
        print(f"== {localize(heading)}\n")

    if config.agent.system_prompt.strip() and overlay.source != personality.FROM_MANUAL:
        say(tr("agent.system_prompt is set, and is not used while a personality is selected."))
    say(tr("About {count:,} tokens, without the tools.", count=prompt.estimate_tokens()))
