"""Finds the settings on Discord's side that limit the bot, and says how to change each."""

import discord

from adapters.discord.rest import PERMISSION_NAMES, PERMISSIONS, TURN_ON_CONTENT
from common.i18n import tr

MAX_SERVERS_NAMED = 5


def find_advice(client: discord.Client) -> list[str]:
    """Return a sentence for each problem that a connected client can see."""
    advice: list[str] = []
    if not client.intents.message_content:
        advice.append(
            tr(
                "In servers the bot can read only messages that mention it: {fix}.",
                fix=TURN_ON_CONTENT,
            )
        )
    if client.application and client.application.interactions_endpoint_url:
        advice.append(
            tr(
                "Slash commands go elsewhere: clear Interactions Endpoint URL under General "
                "Information in the Developer Portal."
            )
        )
    if not client.guilds:
        advice.append(tr("The bot is in no server yet: `rapport setup` prints its invite link."))
    limited = [guild.name for guild in client.guilds if _lacks_permissions(guild)]
    if limited:
        advice.append(
            tr(
                "In {servers} the bot's role lacks some of {permissions} "
                "(Server Settings > Roles).",
                servers=", ".join(limited[:MAX_SERVERS_NAMED]),
                permissions=PERMISSION_NAMES,
            )
        )
    return advice


def _lacks_permissions(guild: discord.Guild) -> bool:
    return guild.me is not None and not guild.me.guild_permissions.is_superset(PERMISSIONS)
