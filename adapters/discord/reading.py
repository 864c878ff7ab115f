"""Turns Discord's events into ours: where they happened, who spoke, and whether to the bot."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import discord

from adapters.commands import typed_command
from adapters.discord import content
from adapters.discord.content import PLATFORM
from adapters.discord.rest import is_refusal
from adapters.messages import Attachment, Chat, Command, MenuItem, Message, Revision, Sender
from adapters.pastes import Pastes
from adapters.recent import Recent

NEARLY_FULL = 1900  # characters of the 2,000 that a message holds
PASTE_GAP = 5  # seconds
LOOKUP_SECONDS = 300  # how long a fetched channel or member is trusted
SERVERS_ASKED = 10  # for the roles behind a direct message
MODERATING = discord.Permissions(manage_guild=True, manage_messages=True)  # either will do
WITHHELD = Attachment("unsupported", "message that does not mention me by name")

Channel = discord.abc.GuildChannel | discord.abc.PrivateChannel | discord.Thread


def chat_of(channel: Channel) -> Chat:
    if isinstance(channel, discord.abc.PrivateChannel):
        return Chat(PLATFORM, str(channel.id), direct=isinstance(channel, discord.DMChannel))
    thread = channel if isinstance(channel, discord.Thread) else None
    parent = channel.parent if isinstance(channel, discord.Thread) else channel
    private = thread is not None and thread.is_private()
    return Chat(
        PLATFORM,
        str(thread.parent_id if thread else channel.id),
        direct=False,
        thread=str(thread.id) if thread else "",
        workspace=str(channel.guild.id),
        title=f"#{parent.name}" if parent else "",
        private_thread=private,
        public=parent is not None and not private and _open_to_all(parent),
    )


def _open_to_all(channel: discord.abc.GuildChannel) -> bool:
    if any(overwrite.view_channel is False for overwrite in channel.overwrites.values()):
        return False
    everyone = channel.guild.get_role(channel.guild.id)
    return everyone is not None and channel.permissions_for(everyone).view_channel


class Reader:
    def __init__(self, client: discord.Client, threads: bool) -> None:
        self._client = client
        self._threads = threads
        self._channels: Recent[int, Channel] = Recent(LOOKUP_SECONDS)
        self._members: Recent[tuple[int, int], discord.Member | None] = Recent(LOOKUP_SECONDS)
        self._pastes = Pastes(PASTE_GAP)

    async def message(self, raw: discord.Message, menu: Sequence[MenuItem]) -> Message | None:
        """None for the bot's own messages, Discord's notices, and what the bot may not read."""
        if self._is_bot(raw.author.id) or raw.type not in content.SPOKEN:
            return None
        channel = await self._channel(raw.channel.id, raw.channel)
        guild: discord.Guild | None = getattr(channel, "guild", None)
        chat, own = chat_of(channel), self._own_ids(guild)
        answered = raw.reference.resolved if raw.reference else None
        quote = content.quote(answered, own[0]) if isinstance(answered, discord.Message) else None
        to_bot = quote is not None and quote.from_assistant
        mentioned = any(who.id in own for who in [*raw.mentions, *raw.role_mentions])
        in_own_thread = isinstance(channel, discord.Thread) and self._is_bot(channel.owner_id)
        addressed = chat.direct or mentioned or to_bot or in_own_thread

        text, attachments = content.readable(raw, own), tuple(content.attachments(raw))
        if not (raw.content or text or attachments):
            if not addressed or chat.direct or self._client.intents.message_content:
                return None
            attachments = (WITHHELD,)
        if addressed and isinstance(answered, discord.Message) and not (attachments or to_bot):
            # "What is in this picture?"
            attachments = tuple(one for one in content.attachments(answered) if one.kind == "file")
        command = typed_command(content.with_ids(raw.content, own), menu, unknown=addressed)
        opens = mentioned and not to_bot and command is None and self._can_open_thread(channel)
        message = Message(
            replace(chat, thread=str(raw.id)) if opens else chat,
            str(raw.id),
            await self._sender(raw.author, guild),
            text,
            raw.created_at.timestamp(),
            addressed,
            command=command,
            reply_to=quote,
            attachments=attachments,
            expects_more=len(raw.content) >= NEARLY_FULL,
            opens_thread=opens,
        )
        writer = (channel.id, raw.author.id)
        return self._pastes.join(writer, message, stands_alone=command is not None)

    async def command(self, interaction: discord.Interaction) -> Message:
        data: Any = interaction.data
        channel = await self._channel(interaction.channel_id or 0, interaction.channel)
        typed = " ".join(str(option["value"]) for option in data.get("options", ()))
        command = Command(data["name"], content.with_ids(typed))
        return Message(
            chat_of(channel),
            str(interaction.id),
            await self._sender(interaction.user, interaction.guild),
            f"/{command.name} {command.arguments}".strip(),
            interaction.created_at.timestamp(),
            addressed=True,
            command=command,
            reply_token=f"{channel.id} {interaction.token}",
        )

    async def edit(self, raw: discord.Message) -> Revision | None:
        # Link previews, pins and new threads are reported as updates too.
        if raw.edited_at is None or self._is_bot(raw.author.id):
            return None
        chat = chat_of(await self._channel(raw.channel.id, raw.channel))
        return Revision(chat, str(raw.id), content.readable(raw, self._own_ids(raw.guild)))

    async def deletion(self, channel_id: int, message_id: int) -> Revision:
        return Revision(chat_of(await self._channel(channel_id)), str(message_id), None)

    def _is_bot(self, user_id: int) -> bool:
        return user_id == self._own_ids(None)[0]

    def _own_ids(self, guild: discord.Guild | None) -> list[int]:
        """The bot, and the role of the same name that people often pick by mistake."""
        assert self._client.user is not None
        role = guild.self_role if guild else None
        return [self._client.user.id, *([role.id] if role else [])]

    def _can_open_thread(self, channel: Channel) -> bool:
        if not (self._threads and isinstance(channel, discord.TextChannel) and channel.guild.me):
            return False
        allowed = channel.permissions_for(channel.guild.me)
        return allowed.create_public_threads and allowed.send_messages_in_threads

    async def _channel(self, id: int, given: object = None) -> Channel:
        if isinstance(given, Channel):
            return given
        channel = self._client.get_channel(id) or self._channels.get(id)
        if channel is None:
            channel = self._channels[id] = await self._client.fetch_channel(id)
        return channel

    async def _sender(
        self, user: discord.User | discord.Member, guild: discord.Guild | None
    ) -> Sender:
        if user.bot:
            return content.plain_sender(user)
        if guild is None:
            servers = self._client.guilds
            if len(servers) > SERVERS_ASKED:
                servers = [one for one in servers if (one.id, user.id) in self._members]
            members = await asyncio.gather(*(self._member(one, user) for one in servers))
            roles = tuple(str(role.id) for member in members if member for role in member.roles)
            return replace(content.plain_sender(user), roles=roles)
        member = await self._member(guild, user)
        if member is None:
            return content.plain_sender(user)
        return replace(
            content.plain_sender(member),
            roles=tuple(str(role.id) for role in member.roles),
            moderator=bool(member.guild_permissions.value & MODERATING.value),
        )

    async def _member(
        self, guild: discord.Guild, user: discord.User | discord.Member
    ) -> discord.Member | None:
        """Live messages in a server come with their member; history and direct ones do not."""
        key = (guild.id, user.id)
        if isinstance(user, discord.Member):
            self._members[key] = user
        elif key not in self._members:
            try:
                self._members[key] = await guild.fetch_member(user.id)
            except discord.HTTPException as error:
                if not is_refusal(error):
                    raise
                self._members[key] = None
        return self._members.get(key)
