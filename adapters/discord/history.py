"""Reads a channel's past: its own messages, then its active threads, then its archived ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import discord

from adapters.commands import typed_command
from adapters.discord import PLATFORM, content, internals, mentions, rest
from adapters.errors import Misconfigured, Refused
from adapters.messages import Chat, MenuItem, Message
from adapters.pacing import Pacer, Rate
from adapters.past import HistoryPage
from adapters.recent import Recent
from common.i18n import tr
from common.stored_json import JsonFormat

PAGE_SIZE = 100  # the most that Discord gives, of messages and of archived threads
PACE = Rate(2, 1)  # of the five a second that replies leave of Discord's fifty
_SERVER_SECONDS = 60  # for which a server's names and permissions are reused

_ALL_CHANNELS = Chat(PLATFORM.name, id="", direct=False)


@dataclass(frozen=True, slots=True)
class _Position:
    """How far a channel has been read.

    Attributes:
        unread: The ids of the channel or threads whose messages come next.
        after: The id of the last message that was read of the first of those.
        archived_before: Where the list of archived threads goes on, or None once it has ended.
    """

    unread: tuple[int, ...] = ()
    after: int = 0
    has_listed_active: bool = False
    archived_before: str | None = ""

    @property
    def is_end(self) -> bool:
        return not self.unread and self.archived_before is None


_POSITION_FORMAT: JsonFormat[_Position] = JsonFormat(_Position)


class _Server(NamedTuple):
    """A server that knows its roles and channels, by which mentions are spelled out."""

    guild: discord.Guild
    bot: discord.Member


class History:
    """Reads the past of one bot's channels, with requests only."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._pacer = Pacer(per_chat=lambda chat: [PACE], overall=None)
        self._servers: Recent[str, _Server] = Recent(_SERVER_SECONDS)

    async def read(self, chat: Chat, position: str, menu: Sequence[MenuItem]) -> HistoryPage:
        """Return the page at a position, which is one list of messages or of threads."""
        await self._pacer.wait(_ALL_CHANNELS)
        async with rest.translate_errors():
            channel = await self._find_readable(chat)
            here = _POSITION_FORMAT.decode(position) if position else _start_of(channel)
            messages: list[Message] = []
            if here.unread:
                found = await self._fetch_messages(channel, here)
                thread = "" if here.unread[0] == channel.id else str(here.unread[0])
                messages = self._to_messages(found, replace(chat, thread=thread), menu)
                following = _past(here, found)
            elif not here.has_listed_active:
                following = await self._list_active(channel, here)
            else:
                following = await self._list_archived(channel, here)
        next_position = "" if following.is_end else _POSITION_FORMAT.encode(following)
        return HistoryPage(tuple(messages), next_position)

    async def _find_readable(self, chat: Chat) -> discord.abc.GuildChannel:
        """Without the permission Discord answers with no messages, as if there were none."""
        server = self._servers.get(chat.workspace)
        if server is None or not _shows_history(server, chat):  # an admin may just have fixed it
            server = await self._fetch_server(chat.workspace)
            self._servers[chat.workspace] = server
        channel = server.guild.get_channel(int(chat.id))
        if channel is None:
            raise Refused(tr("The channel is gone."))
        if not _shows_history(server, chat):
            raise Refused(tr("The bot's role needs View Channels and Read Message History there."))
        return channel

    async def _fetch_server(self, server_id: str) -> _Server:
        assert self._client.user is not None
        if not rest.may_read_content(await self._client.application_info()):
            raise Misconfigured(
                tr("Discord withholds the text of messages: {fix}.", fix=rest.TURN_ON_CONTENT)
            )
        guild = await self._client.fetch_guild(int(server_id), with_counts=False)
        await internals.load_channels(self._client, guild)
        return _Server(guild, await guild.fetch_member(self._client.user.id))

    async def _fetch_messages(
        self, channel: discord.abc.GuildChannel, here: _Position
    ) -> list[discord.Message]:
        source_id = here.unread[0]
        try:
            return await internals.fetch_messages(
                self._client, channel, source_id=source_id, after=here.after, limit=PAGE_SIZE
            )
        except discord.NotFound:
            if source_id == channel.id:
                raise
            return []  # the thread was deleted after it was listed

    async def _list_active(self, channel: discord.abc.GuildChannel, here: _Position) -> _Position:
        """These come first, so that one that is archived meanwhile is in the other list."""
        threads = await channel.guild.active_threads()
        unread = [one.id for one in threads if one.parent_id == channel.id and not one.is_private()]
        return replace(here, unread=tuple(unread), has_listed_active=True)

    async def _list_archived(self, channel: discord.abc.GuildChannel, here: _Position) -> _Position:
        ids, before = await internals.fetch_archived_threads(
            self._client, channel.id, before=here.archived_before, limit=PAGE_SIZE
        )
        return replace(here, unread=tuple(ids), archived_before=before)

    def _to_messages(
        self, found: list[discord.Message], chat: Chat, menu: Sequence[MenuItem]
    ) -> list[Message]:
        assert self._client.user is not None
        bot_id = self._client.user.id
        spoken = [raw for raw in found if content.is_spoken(raw) and raw.author.id != bot_id]
        return [_to_message(raw, chat, menu, bot_id) for raw in spoken]


def _shows_history(server: _Server, chat: Chat) -> bool:
    channel = server.guild.get_channel(int(chat.id))
    return channel is not None and channel.permissions_for(server.bot).read_message_history


def _start_of(channel: discord.abc.GuildChannel) -> _Position:
    if isinstance(channel, discord.ForumChannel):  # it has only threads
        return _Position()
    if isinstance(channel, discord.TextChannel):
        return _Position(unread=(channel.id,))
    return _Position(unread=(channel.id,), has_listed_active=True, archived_before=None)  # voice


def _past(here: _Position, found: list[discord.Message]) -> _Position:
    if len(found) < PAGE_SIZE:
        return replace(here, unread=here.unread[1:], after=0)
    return replace(here, after=max(raw.id for raw in found))


def _to_message(raw: discord.Message, chat: Chat, menu: Sequence[MenuItem], bot_id: int) -> Message:
    own_ids = mentions.own_ids(bot_id, raw.guild)
    return Message(
        chat=chat,
        id=str(raw.id),
        sender=content.sender_without_roles(raw.author),
        text=content.read(raw, without=own_ids).text,
        sent_at=raw.created_at.timestamp(),
        addressed=False,
        command=typed_command(mentions.text_with_ids(raw.content, without=own_ids), menu),
    )
