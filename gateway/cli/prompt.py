"""`rapport prompt`: the system prompt that a new session would get."""

import json
import os
import sys

from agent_core import tokens
from agent_core.archive import choices, people
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.notes.store import Notes
from agent_core.prompt import layers, personality
from agent_core.skills.library import Skills
from common.files import read_text
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.stores import open_archive


async def run(home: Home, place: str | None, as_json: bool) -> int:
    if place and not (Place(place).is_direct or Place(place).is_group):
        print("Write a place such as dm:telegram:101 or group:telegram:-1001.", file=sys.stderr)
        return os.EX_USAGE
    config, skills, choice = load_config(home), Skills(home.path), None
    read_text(home.path / "SOUL.md")  # the bot would go on without it; here, say why and stop
    shown = layers.shared(home.path, config.agent, skills.shared())
    if place:
        audience = Audience.of_place(Place(place))
        if config.database.url or home.archive_file.exists():
            async with open_archive(home, config.database.url) as archive:
                audience, choice = await archive.read(_as_stored, audience)
        shown += layers.local(
            home.path, audience.place, Notes(home.path).read(audience), skills.local(audience)
        )
    overlay = personality.choose(config.agent, choice, config.display.personality)
    size = tokens.estimate(layers.joined([*shown, overlay]))
    if as_json:
        report = {"layers": [layer._asdict() for layer in shown], "overlay": overlay._asdict()}
        print(json.dumps({**report, "estimated_tokens": size}, indent=2))
        return 0
    for layer in shown:
        print(f"== {layer.name} ({layer.source})\n{layer.text}\n")
    if overlay.text:
        print(f"== overlay: {overlay.name} ({overlay.source})\n{overlay.text}\n")
    else:
        print("== overlay: none\n")
    if config.agent.system_prompt.strip() and overlay.source != "agent.system_prompt":
        print("agent.system_prompt is set, and is not used while a personality is selected.")
    print(f"About {size:,} tokens, without the tools.")
    return 0


def _as_stored(tx: Tx, audience: Audience) -> tuple[Audience, str | None]:
    linked = people.audience_of(tx, audience.place, audience.account)
    return linked, choices.get(tx, audience.place, choices.PERSONALITY)
