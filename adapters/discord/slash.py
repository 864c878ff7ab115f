"""Offers the command menu as Discord's slash commands, and reads what is typed into them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import discord
from discord.app_commands import Choice

from adapters.base import Intake
from adapters.discord import internals
from adapters.messages import Command, MenuItem

MAX_TEXT = 100  # characters in a description or a suggestion
MAX_SUGGESTIONS = 25

CommandJson = Mapping[str, Any]

_CONTEXTS = [0, 1]  # servers, and direct messages with the bot
_INTEGRATION_TYPES = [0]  # only where the bot itself is installed


class ReplyToken(NamedTuple):
    """What `Message.reply_token` holds: the way to answer a slash command in its place."""

    channel_id: str
    interaction_token: str

    def __str__(self) -> str:
        return f"{self.channel_id} {self.interaction_token}"

    @classmethod
    def parse(cls, text: str) -> "ReplyToken":
        channel_id, _, interaction_token = text.partition(" ")
        return cls(channel_id, interaction_token)


async def publish(client: discord.Client, intake: Intake) -> None:
    """Write the commands, but only if they differ: Discord limits how many are made in a day."""
    wanted = [_to_json(item, intake) for item in intake.menu]
    published = await internals.fetch_commands(client)
    if _comparable(published) != _comparable(wanted):
        await internals.replace_commands(client, wanted)


def read_command(interaction: discord.Interaction) -> Command:
    """Return the command in an interaction, with its arguments as they were typed."""
    payload: CommandJson = interaction.data or {}
    values = [str(option["value"]) for option in payload.get("options", ())]
    return Command(payload["name"], arguments=" ".join(values))


async def suggest(interaction: discord.Interaction, intake: Intake) -> None:
    """Answer a request for suggestions with the values that hold what is typed so far."""
    command = read_command(interaction)
    typed = command.arguments.strip().casefold()
    choices = [
        Choice(name=value, value=value)
        for value in intake.completions(command.name)
        if typed in value.casefold() and len(value) <= MAX_TEXT
    ]
    await interaction.response.autocomplete(choices[:MAX_SUGGESTIONS])


def _to_json(item: MenuItem, intake: Intake) -> CommandJson:
    arguments = {
        "type": discord.AppCommandOptionType.string.value,
        "name": "arguments",
        "description": item.arguments[:MAX_TEXT],
        "autocomplete": bool(intake.completions(item.name)),
    }
    return {
        "type": discord.AppCommandType.chat_input.value,
        "name": item.name,
        "description": item.description[:MAX_TEXT],
        "contexts": _CONTEXTS,
        "integration_types": _INTEGRATION_TYPES,
        "options": [arguments] if item.arguments else [],
    }


def _comparable(commands: Sequence[CommandJson]) -> dict[str, object]:
    """Return only the fields that we set, since Discord adds its own and omits empty ones."""
    by_name: dict[str, object] = {}
    for command in commands:
        options = [_comparable_option(option) for option in command.get("options") or ()]
        by_name[command["name"]] = {
            "description": command["description"].strip(),
            "options": options,
        }
    return by_name


def _comparable_option(option: CommandJson) -> list[object]:
    return [option.get(field, False) for field in ("type", "name", "description", "autocomplete")]
