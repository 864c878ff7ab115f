"""The command menu as Discord's slash commands."""

from typing import Any

import discord
from discord.app_commands import Choice

from adapters.base import Intake

TEXT_LIMIT = 100  # of a description or a suggestion
CHOICE_LIMIT = 25
_OPTION_FIELDS = ("type", "name", "description", "autocomplete")


async def publish(client: discord.Client, intake: Intake) -> None:
    """Write the commands only if they differ: Discord limits how many are created in a day."""
    assert client.application_id is not None
    wanted: list[Any] = [
        {
            "type": 1,
            "name": item.name,
            "description": item.description[:TEXT_LIMIT],
            "contexts": [0, 1],  # servers, and direct messages with the bot
            "integration_types": [0],  # only where the bot itself is installed
            "options": [
                {
                    "type": 3,
                    "name": "arguments",
                    "description": item.arguments[:TEXT_LIMIT],
                    "autocomplete": bool(intake.completions(item.name)),
                }
            ]
            if item.arguments
            else [],
        }
        for item in intake.menu
    ]
    if _outline(await client.http.get_global_commands(client.application_id)) != _outline(wanted):
        await client.http.bulk_upsert_global_commands(client.application_id, wanted)


def _outline(commands: list[Any]) -> dict[str, object]:
    """Discord adds fields of its own, and leaves out those that are false or empty."""
    return {
        command["name"]: (
            command["description"].strip(),
            [
                [option.get(field, False) for field in _OPTION_FIELDS]
                for option in command.get("options") or ()
            ],
        )
        for command in commands
    }


async def suggest(interaction: discord.Interaction, intake: Intake) -> None:
    data: Any = interaction.data
    typed = "".join(str(option["value"]) for option in data.get("options", ())).strip().casefold()
    values = [
        value
        for value in intake.completions(data["name"])
        if typed in value.casefold() and len(value) <= TEXT_LIMIT
    ]
    await interaction.response.autocomplete(
        [Choice(name=value, value=value) for value in values[:CHOICE_LIMIT]]
    )
