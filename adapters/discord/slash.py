"""Offers the menu as Discord's slash and message commands, and reads what is given through them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import discord
from discord import AppCommandOptionType, AppCommandType
from discord.app_commands import Choice

from adapters.base import Intake
from adapters.commands import ASK_ABOUT_MESSAGE, find_item, is_ephemeral, typed_command
from adapters.discord import internals, mentions
from adapters.discord.localizations import CommandJson, localize
from adapters.messages import Command, MenuItem, Parameter
from common.i18n import tr

MAX_TEXT = 100  # characters in a suggestion
MAX_SUGGESTIONS = 25


# This is Discord's alone, and reaches the gateway as a question and not as a command.
_ASK = MenuItem("ask", tr("Ask me something"), message_action=tr("Ask about this"))
_ARGUMENTS = "arguments"  # the first option takes them as typed, which is how the bot words advice

_CONTEXTS = [0, 1]  # servers, and direct messages with the bot
_INTEGRATION_TYPES = [0]  # only where the bot itself is installed
_OPTION_TYPES = {
    "text": AppCommandOptionType.string,
    "person": AppCommandOptionType.user,
    "role": AppCommandOptionType.role,
    "channel": AppCommandOptionType.channel,
    "flag": AppCommandOptionType.boolean,
}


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


class Invocation(NamedTuple):
    """One use of a slash or message command, as it would have been typed."""

    text: str
    command: Command | None = None  # None for a question
    ephemeral: bool = False


async def publish(client: discord.Client, intake: Intake) -> None:
    """Write the commands, but only if they differ: Discord limits how many are made in a day."""
    wanted = [_ask_command(), *(_slash_command(item, intake) for item in intake.menu)]
    wanted += [_message_command(item) for item in (_ASK, *intake.menu) if item.message_action]
    wanted = localize(wanted)
    published = await internals.fetch_commands(client)
    if _comparable(published) != _comparable(wanted):
        await internals.replace_commands(client, wanted)


def read_invocation(interaction: discord.Interaction, menu: Sequence[MenuItem]) -> Invocation:
    """Return what an interaction asks for. This makes no request."""
    payload: CommandJson = interaction.data or {}
    name = payload["name"]
    values = {option["name"]: option["value"] for option in payload.get("options", ())}
    if name == _ASK.message_action:
        chosen = internals.chosen_message(interaction)
        if chosen and chosen.flags.ephemeral:  # an answer would repeat it to the channel
            return Invocation("/help", Command("help"), ephemeral=True)
        return Invocation(ASK_ABOUT_MESSAGE)
    if name == _ASK.name:
        # Discord hides a command from one of the bot's moderators who lacks the server's
        # permission, and this is their way to give it unseen.
        command = typed_command(mentions.text_with_ids(values["question"]), menu)
        if command is None:
            names = _mentioned_people(payload)
            question = mentions.spell_out(values["question"], interaction, names=names, without=())
            return Invocation(question)
    else:
        name = next((item.name for item in menu if item.message_action == name), name)
        arguments = _join_arguments(values, find_item(name, menu))
        command = Command(name, mentions.text_with_ids(arguments))
    return Invocation(
        text=f"/{command.name} {command.arguments}".strip(),
        command=command,
        ephemeral=interaction.guild_id is not None and is_ephemeral(command, menu),
    )


async def suggest(interaction: discord.Interaction, intake: Intake) -> None:
    """Answer a request for suggestions with the values that hold what is typed so far."""
    payload: CommandJson = interaction.data or {}
    focused = [option for option in payload.get("options", ()) if option.get("focused")]
    typed = "".join(str(option["value"]) for option in focused).strip().casefold()
    choices = [
        Choice(name=value, value=value)
        for value in intake.completions(payload["name"])
        if typed in value.casefold() and len(value) <= MAX_TEXT
    ]
    await interaction.response.autocomplete(choices[:MAX_SUGGESTIONS])


def _mentioned_people(payload: CommandJson) -> mentions.Names:
    """Return the name of each person whom Discord has looked up for the options, by id."""
    resolved = payload.get("resolved", {})
    names = {}
    for user_id, user in resolved.get("users", {}).items():
        nickname = resolved.get("members", {}).get(user_id, {}).get("nick")
        names[int(user_id)] = nickname or user.get("global_name") or user["username"]
    return names


def _join_arguments(values: Mapping[str, object], item: MenuItem | None) -> str:
    """Put the options in the order in which they are typed. Discord keeps that of filling in."""
    parameters = item.parameters if item else ()
    names = [
        *(parameter.name for parameter in parameters if parameter.leads),
        _ARGUMENTS,
        *(parameter.name for parameter in parameters if not parameter.leads),
    ]
    given = [name for name in names if values.get(name)]
    return " ".join(name if values[name] is True else str(values[name]) for name in given)


def _ask_command() -> CommandJson:
    question = _option(Parameter("question", tr("What you want to know"), "text"))
    return {
        **_command(_ASK, AppCommandType.chat_input),
        "name": _ASK.name,
        "description": _ASK.description,
        "options": [{**question, "required": True}],
    }


def _slash_command(item: MenuItem, intake: Intake) -> CommandJson:
    arguments = {
        **_option(Parameter(_ARGUMENTS, item.arguments, "text")),
        "autocomplete": bool(intake.completions(item.name)),
    }
    if item.choices:
        arguments["choices"] = [{"name": choice, "value": choice} for choice in item.choices]
    return {
        **_command(item, AppCommandType.chat_input),
        "name": item.name,
        "description": item.description,
        "options": [arguments, *map(_option, item.parameters)] if item.arguments else [],
    }


def _message_command(item: MenuItem) -> CommandJson:
    return {**_command(item, AppCommandType.message), "name": item.message_action}


def _command(item: MenuItem, kind: AppCommandType) -> CommandJson:
    return {
        "type": kind.value,
        "contexts": _CONTEXTS,
        "integration_types": _INTEGRATION_TYPES,
        "default_member_permissions": _permission_to_see(item),
    }


def _option(parameter: Parameter) -> CommandJson:
    return {
        "type": _OPTION_TYPES[parameter.kind].value,
        "name": parameter.name,
        "description": parameter.description,
    }


def _permission_to_see(item: MenuItem) -> str | None:
    """This only tidies the menu. The gateway goes by the bot's own roles."""
    if item.for_moderators:
        return str(discord.Permissions(manage_messages=True).value)
    if item.admin_only:
        return str(discord.Permissions(manage_guild=True).value)
    return None


def _comparable(commands: Sequence[CommandJson]) -> dict[str, object]:
    """Return only the fields that we set, since Discord adds its own and omits empty ones."""
    by_name: dict[str, object] = {}
    for command in commands:
        options = [_comparable_option(option) for option in command.get("options") or ()]
        by_name[command["name"]] = {
            "description": command.get("description", "").strip(),
            "permissions": command.get("default_member_permissions"),
            "localizations": _localizations_of(command),
            "options": options,
        }
    return by_name


def _comparable_option(option: CommandJson) -> list[object]:
    fields = ("type", "name", "description", "autocomplete", "required")
    choices = [choice["value"] for choice in option.get("choices", ())]
    return [*(option.get(field, False) for field in fields), choices, _localizations_of(option)]


def _localizations_of(entry: CommandJson) -> list[object]:
    return [entry.get(f"{field}_localizations") or {} for field in ("name", "description")]
