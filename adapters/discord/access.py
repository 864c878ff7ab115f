"""Asks Discord who holds which roles, and who can see a channel.

This uses only requests, and not the connection's cache, so it works on every worker.
"""

import discord

from adapters import recent
from adapters.discord import permissions, rest
from adapters.errors import Refused
from adapters.messages import Chat, Sender
from adapters.recent import Recent

MAX_SERVERS_ASKED = 50  # for the roles behind a direct chat; each costs two requests


def role_ids(member: discord.Member) -> tuple[str, ...]:
    """Return the ids of a member's roles, `@everyone` included."""
    return tuple(str(role.id) for role in member.roles)


class AccessLookup:
    """Looks up roles and channel visibility, and remembers each answer briefly."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        # Roles go by server and user id, and visibility by channel id.
        self._roles: Recent[tuple[str, str], tuple[str, ...]] = Recent(recent.ACCESS_SECONDS)
        self._is_public: Recent[str, bool] = Recent(recent.ACCESS_SECONDS)

    async def current_roles(self, person: Sender, chat: Chat) -> tuple[str, ...]:
        """Return a person's roles in the chat's server or, outside one, in all the bot is in."""
        server_ids = [chat.workspace] if chat.workspace else await self._fetch_server_ids()
        roles: list[str] = []
        for server_id in server_ids:
            held = self._roles.get((server_id, person.id))
            if held is None:
                held = await self._fetch_roles(server_id, person.id)
                self._roles[server_id, person.id] = held
            roles += held
        return tuple(roles)

    async def is_public(self, chat: Chat) -> bool:
        """Return whether every member of the chat's server can read it."""
        if chat.direct or chat.private_thread or not chat.workspace:
            return False
        is_public = self._is_public.get(chat.id)
        if is_public is None:
            is_public = await self._fetch_is_public(chat)
            self._is_public[chat.id] = is_public
        return is_public

    async def _fetch_server_ids(self) -> list[str]:
        try:
            async with rest.translate_errors():
                servers = self._client.fetch_guilds(limit=MAX_SERVERS_ASKED, with_counts=False)
                return [str(server.id) async for server in servers]
        except Refused:
            return []

    async def _fetch_roles(self, server_id: str, user_id: str) -> tuple[str, ...]:
        try:
            async with rest.translate_errors():
                server = await self._client.fetch_guild(int(server_id), with_counts=False)
                member = await server.fetch_member(int(user_id))
        except Refused:  # they have left the server, or the bot has
            return ()
        return role_ids(member)

    async def _fetch_is_public(self, chat: Chat) -> bool:
        try:
            async with rest.translate_errors():
                server = await self._client.fetch_guild(int(chat.workspace), with_counts=False)
                channel = await server.fetch_channel(int(chat.id))
        except Refused:  # the channel is gone, or hidden from the bot
            return False
        return isinstance(channel, discord.abc.GuildChannel) and permissions.is_public(channel)
