"""Asks Discord for a server's channels and for what a member may do in them, and links to them.

This uses only requests, three for each answer, so it works on every worker.
"""

import discord

from adapters.discord import internals, permissions, rest
from adapters.discord.events import to_chat
from adapters.messages import Chat, Sender
from adapters.readers import Channel, Membership

LINK_BASE = "https://discord.com/channels"

# Discord gives either code for a server that the bot is not in.
_BOT_IS_NOT_IN_SERVER = (rest.UNKNOWN_SERVER, rest.MISSING_ACCESS)
_PERSON_IS_NOT_IN_SERVER = (rest.UNKNOWN_MEMBER, rest.UNKNOWN_USER)


class Servers:
    """The servers that one bot is in."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._is_forum: dict[str, bool] = {}  # by channel id; a channel never becomes one

    async def channels(self, server_id: str) -> list[Channel]:
        """Return the channels that hold messages and that the bot can see."""
        assert self._client.user is not None
        async with rest.translate_errors():
            server = await self._fetch_server(server_id)
            if server is None:
                return []
            bot = await server.fetch_member(self._client.user.id)
            channels = await self._fetch_channels(server)
        return [_describe(one, bot) for one in channels if permissions.can_view(bot, one)]

    async def title_of(self, server_id: str) -> str:
        async with rest.translate_errors():
            server = await self._fetch_server(server_id)
        return server.name if server else ""

    async def membership(self, person: Sender, server_id: str) -> Membership:
        """Return what a person may do in a server."""
        async with rest.translate_errors():
            server = await self._fetch_server(server_id)
            if server is None:
                return Membership()
            member = await _fetch_member(server, person.id)
            if member is None or member.pending or member.flags.guest:
                return Membership()
            channels = await self._fetch_channels(server)
        return Membership(
            is_member=True,
            readable=tuple(str(one.id) for one in channels if permissions.can_read(member, one)),
            writable=tuple(str(one.id) for one in channels if permissions.can_write(member, one)),
        )

    async def is_moderated_by(self, person: Sender, server_id: str) -> bool:
        async with rest.translate_errors():
            server = await self._fetch_server(server_id)
            member = await _fetch_member(server, person.id) if server else None
        return member is not None and permissions.is_moderator(member)

    def is_forum(self, channel_id: str) -> bool | None:
        """Return whether a channel is a forum, or None if this worker has never listed it."""
        return self._is_forum.get(channel_id)

    async def _fetch_server(self, server_id: str) -> discord.Guild | None:
        """Return the server with its roles, or None if the bot is not in it."""
        if not server_id.isdecimal():
            return None
        try:
            return await self._client.fetch_guild(int(server_id), with_counts=False)
        except discord.HTTPException as error:
            if error.code not in _BOT_IS_NOT_IN_SERVER:
                raise
            return None

    async def _fetch_channels(self, server: discord.Guild) -> list[discord.abc.GuildChannel]:
        listed = await internals.fetch_channels(self._client, server)
        channels = [one for one in listed if not isinstance(one, discord.CategoryChannel)]
        for channel in channels:
            self._is_forum[str(channel.id)] = isinstance(channel, discord.ForumChannel)
        return channels


def message_link(chat: Chat, message_id: str, *, in_forum: bool | None) -> str:
    """Return the address of a message in a server. `in_forum` is None if that is not known."""
    if not (chat.workspace and message_id):
        return ""
    server = f"{LINK_BASE}/{chat.workspace}"
    if message_id != chat.thread or in_forum:
        return f"{server}/{chat.thread or chat.id}/{message_id}"
    # The message that a thread starts from has the thread's id, and is in the channel above it.
    # Only a forum keeps it inside. Either way, the thread itself shows it at the top.
    if in_forum is None:
        return f"{server}/{chat.thread}"
    return f"{server}/{chat.id}/{message_id}"


async def _fetch_member(server: discord.Guild, user_id: str) -> discord.Member | None:
    try:
        return await server.fetch_member(int(user_id))
    except discord.HTTPException as error:
        if error.code not in _PERSON_IS_NOT_IN_SERVER:
            raise
        return None


def _describe(channel: discord.abc.GuildChannel, bot: discord.Member) -> Channel:
    grants, bars = permissions.grants_and_bars(channel, bot_id=bot.id)
    takes_only_threads = isinstance(channel, discord.ForumChannel)
    return Channel(
        chat=to_chat(channel),
        restriction=permissions.restriction_of(channel),
        grants=grants,
        bars=bars,
        takes_posts=not takes_only_threads and permissions.can_write(bot, channel),
    )
