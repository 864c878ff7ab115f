"""Spells out the ids in a Discord message as its readers see them."""

import re
from collections.abc import Collection, Mapping

import discord

from adapters import visible

Names = Mapping[int, str]  # of the channels, roles and people that a message cannot name
Source = discord.Message | discord.Interaction

_MENTION = re.compile(r"<(?P<kind>@!?|@&|#)(?P<id>\d{1,20})>(?P<space> ?)")
_CUSTOM_EMOJI = re.compile(r"<a?(?P<name>:\w+:)\d+>")
_COMMAND = re.compile(r"<(?P<name>/[^<>:]{1,100}):\d+>")
_TIME = re.compile(r"<t:(?P<seconds>-?\d{1,15})(?::[a-zA-Z])?>")


def spell_out(text: str, source: Source, *, names: Names, without: Collection[int]) -> str:
    """Return a text of this source with names in place of ids, less the mentions of `without`."""
    if "<" not in text:
        return text

    def name_of(mention: re.Match[str]) -> str:
        target_id = int(mention["id"])
        if target_id in without:
            return ""
        name = names.get(target_id) or _known_name(source, mention["kind"], target_id)
        return f"{mention['kind'][0]}{name or target_id}{mention['space']}"

    text = _MENTION.sub(name_of, text)
    text = _CUSTOM_EMOJI.sub(r"\g<name>", text)
    text = _COMMAND.sub(r"\g<name>", text)
    return _TIME.sub(lambda time: visible.moment(int(time["seconds"])), text)


def text_with_ids(text: str, *, without: Collection[int] = ()) -> str:
    """Return the text with a bare id for each mention, less the mentions of `without`.

    This is for commands, where `/allow @someone` must name an account and not a display name.
    """

    def bare_id(mention: re.Match[str]) -> str:
        return "" if int(mention["id"]) in without else mention["id"] + mention["space"]

    return _MENTION.sub(bare_id, text).strip()


def ids_in(text: str, *kinds: str) -> list[int]:
    """Return the ids that are mentioned as one of these kinds, such as `#`, once each."""
    found = [int(one["id"]) for one in _MENTION.finditer(text) if one["kind"] in kinds]
    return list(dict.fromkeys(found))


def own_ids(bot_id: int, guild: discord.Guild | None) -> list[int]:
    """Return the bot's id, and that of its role, which people often mention by mistake."""
    if guild and guild.self_role:
        return [bot_id, guild.self_role.id]
    return [bot_id]


def has_any(message: discord.Message, ids: Collection[int]) -> bool:
    """Return whether a message mentions one of these users or roles."""
    return any(target.id in ids for target in [*message.mentions, *message.role_mentions])


def _known_name(source: Source, kind: str, target_id: int) -> str:
    guild = source.guild
    if kind == "#":
        channel = guild.get_channel_or_thread(target_id) if guild else None
        return channel.name if channel else ""
    if guild and (role := guild.get_role(target_id)):
        return role.name
    if isinstance(source, discord.Message):
        people = [*source.mentions, source.author]
    else:
        people = [source.user]
    user = discord.utils.get(people, id=target_id)
    return user.display_name if user else ""
