"""Turns Discord's events into the gateway's: where they happened, who spoke, and to whom."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import discord

from adapters import visible
from adapters.commands import typed_command
from adapters.discord import PLATFORM, content, internals, mentions, slash
from adapters.discord.access import role_ids
from adapters.discord.people import People
from adapters.discord.permissions import can_view, is_moderator, is_public
from adapters.discord.rest import is_refusal
from adapters.messages import (
    Attachment,
    Chat,
    Command,
    MenuItem,
    Message,
    Quote,
    Reaction,
    Revision,
    Sender,
    thumb_in,
)
from adapters.pastes import Pastes
from adapters.recent import Recent

NEARLY_FULL = 1900  # characters of the 2,000 that a message holds
PASTE_GAP = 5  # seconds
LOOKUP_SECONDS = 300  # how long a fetched channel or member is trusted
MAX_SERVERS_ASKED = 10  # for the roles behind a direct message
MAX_NAMED_CHANNELS = 20  # in one direct message; the rest keep their ids

Channel = discord.abc.GuildChannel | discord.abc.PrivateChannel | discord.Thread
ServerChannel = discord.abc.GuildChannel | discord.Thread
Author = discord.User | discord.Member
RawClearing = discord.RawReactionClearEvent | discord.RawReactionClearEmojiEvent

_LOST_ORIGINAL = Quote(
    id="",
    sender=Sender(PLATFORM.name, id="", name="somebody"),
    text="",
    attachments=(Attachment("unsupported", "deleted or hidden message"),),
)


def to_chat(channel: Channel) -> Chat:
    """Return the chat that a channel, thread or direct conversation is."""
    if isinstance(channel, discord.abc.PrivateChannel):
        return Chat(PLATFORM.name, str(channel.id), direct=isinstance(channel, discord.DMChannel))
    if isinstance(channel, discord.Thread):
        return _thread_to_chat(channel)
    return Chat(
        platform=PLATFORM.name,
        id=str(channel.id),
        direct=False,
        workspace=str(channel.guild.id),
        title=f"#{channel.name}",
        public=is_public(channel),
    )


def _thread_to_chat(thread: discord.Thread) -> Chat:
    parent = thread.parent
    return Chat(
        platform=PLATFORM.name,
        id=str(thread.parent_id),
        direct=False,
        thread=str(thread.id),
        workspace=str(thread.guild.id),
        title=f"#{parent.name}" if parent else "",
        private_thread=thread.is_private(),
        public=parent is not None and not thread.is_private() and is_public(parent),
    )


class EventReader:
    """Reads the events of one connection, and looks up the channels and members behind them."""

    def __init__(self, client: discord.Client, *, opens_threads: bool) -> None:
        self._client = client
        self._opens_threads = opens_threads
        self._channels: Recent[int, Channel] = Recent(LOOKUP_SECONDS)
        # By server and user id. It holds None for somebody who is known not to be a member.
        self._members: Recent[tuple[int, int], discord.Member | None] = Recent(LOOKUP_SECONDS)
        self._people = People(client)
        self._pastes = Pastes(PASTE_GAP)

    async def read_message(self, raw: discord.Message, menu: Sequence[MenuItem]) -> Message | None:
        """Return the message, or None for the bot's own, a notice, or one that it may not read."""
        if raw.author.id == self._bot_id or not content.is_spoken(raw):
            return None
        channel = await self._find_channel(raw.channel.id, given=raw.channel)
        chat = to_chat(channel)
        guild: discord.Guild | None = getattr(channel, "guild", None)
        own_ids = mentions.own_ids(self._bot_id, guild)

        replied = await _find_replied_message(raw) if raw.reference else None
        replies_to_bot = replied is not None and replied.author.id == self._bot_id
        mentions_bot = mentions.has_any(raw, own_ids)
        in_own_thread = isinstance(channel, discord.Thread) and channel.owner_id == self._bot_id
        calls_bot = chat.direct or mentions_bot or replies_to_bot
        addressed = calls_bot or in_own_thread

        names = await self._find_channel_names(raw, replied) if chat.direct else {}
        if addressed and not raw.author.bot:
            names = {**names, **await self._people.names_in([raw, replied] if replied else [raw])}
        quote = content.to_quote(replied, self._bot_id, names) if replied else None
        if quote is None and raw.type is discord.MessageType.reply:
            quote = _LOST_ORIGINAL

        text, attachments = content.read(raw, without=own_ids, names=names)
        if not (raw.content or text or attachments):
            if not addressed:
                return None
            # Without the intent, Discord empties a server's messages that do not mention the bot.
            is_withheld = not chat.direct and not self._client.intents.message_content
            attachments = (content.WITHHELD if is_withheld else visible.unknown("message"),)

        typed = mentions.text_with_ids(raw.content, without=own_ids)
        command = typed_command(typed, menu, unknown=addressed)
        if not calls_bot and _is_for_another_bot(typed, command, replied, in_own_thread):
            command = None
        is_new_question = mentions_bot and not replies_to_bot and command is None
        opens_thread = is_new_question and self._can_open_thread(channel)
        message = Message(
            chat=replace(chat, thread=str(raw.id)) if opens_thread else chat,
            id=str(raw.id),
            sender=await self._read_sender(raw.author, guild),
            text=text,
            sent_at=raw.created_at.timestamp(),
            addressed=addressed,
            command=command,
            reply_to=quote,
            attachments=attachments,
            expects_more=len(raw.content) >= NEARLY_FULL,
            opens_thread=opens_thread,
            only_by_thread=in_own_thread and not calls_bot,
            to_somebody_else=raw.content.startswith("<@") and not mentions_bot,
            thread_title=None if content.post_title(raw) else self._read_thread_title(channel),
            forwarded=bool(raw.message_snapshots),
        )
        writer = (channel.id, raw.author.id)
        return self._pastes.join(writer, message, stands_alone=command is not None)

    async def read_interaction(
        self, interaction: discord.Interaction, menu: Sequence[MenuItem]
    ) -> Message:
        """Return a slash or message command as the message that would have been typed for it."""
        channel = await self._find_channel(interaction.channel_id or 0, given=interaction.channel)
        invocation = slash.read_invocation(interaction, menu)
        chosen = internals.chosen_message(interaction)
        names = await self._people.names_in([chosen] if chosen else [])
        return Message(
            chat=to_chat(channel),
            id=str(interaction.id),
            sender=await self.read_user(interaction),
            text=invocation.text,
            sent_at=interaction.created_at.timestamp(),
            addressed=True,
            command=invocation.command,
            reply_to=content.to_quote(chosen, self._bot_id, names) if chosen else None,
            reply_token=str(slash.ReplyToken(str(channel.id), interaction.token)),
            ephemeral=invocation.ephemeral,
            thread_title=self._read_thread_title(channel),
        )

    async def read_user(self, interaction: discord.Interaction) -> Sender:
        """Return who has used a command or a button. Only then does Discord name their language."""
        sender = await self._read_sender(interaction.user, interaction.guild)
        return replace(sender, language=interaction.locale.value)

    async def read_edit(self, raw: discord.Message, menu: Sequence[MenuItem]) -> Revision | None:
        """Return the edit, or None for the bot's own."""
        if raw.author.id == self._bot_id:
            return None
        channel = await self._find_channel(raw.channel.id, given=raw.channel)
        own_ids = mentions.own_ids(self._bot_id, raw.guild)
        names = await self._find_channel_names(raw) if to_chat(channel).direct else {}
        text = content.read(raw, without=own_ids, names=names).text
        whole = await self.read_message(raw, menu) if mentions.has_any(raw, own_ids) else None
        return Revision(to_chat(channel), str(raw.id), text, whole)

    async def read_chat(self, raw: discord.Message) -> Chat:
        return to_chat(await self._find_channel(raw.channel.id, given=raw.channel))

    async def read_deletion(self, channel_id: int, message_id: int) -> Revision:
        channel = await self._find_channel(channel_id)
        return Revision(to_chat(channel), str(message_id), text=None)

    async def read_reaction(self, raw: discord.RawReactionActionEvent) -> Reaction | None:
        """Return the reaction, or None if it is no thumb or is on a person's message."""
        emoji = str(raw.emoji)
        thumb = thumb_in(emoji)
        if thumb is None or raw.message_author_id not in (None, self._bot_id):
            return None
        chat = to_chat(await self._find_channel(raw.channel_id))
        sender = Sender(PLATFORM.name, str(raw.user_id), is_bot=bool(raw.member and raw.member.bot))
        added = raw.event_type == "REACTION_ADD"
        return Reaction(chat, str(raw.message_id), sender, thumb, emoji, added)

    async def read_clearing(self, raw: RawClearing) -> Reaction | None:
        """Return a moderator's removal of all of a message's reactions, or of one thumb."""
        emoji = str(raw.emoji) if isinstance(raw, discord.RawReactionClearEmojiEvent) else ""
        thumb = thumb_in(emoji)
        if emoji and thumb is None:
            return None
        chat = to_chat(await self._find_channel(raw.channel_id))
        return Reaction(chat, str(raw.message_id), None, thumb, emoji, added=False)

    @property
    def _bot_id(self) -> int:
        assert self._client.user is not None
        return self._client.user.id

    def _can_open_thread(self, channel: Channel) -> bool:
        if not (self._opens_threads and isinstance(channel, discord.TextChannel)):
            return False
        if not channel.guild.me:
            return False
        allowed = channel.permissions_for(channel.guild.me)
        return allowed.create_public_threads and allowed.send_messages_in_threads

    def _read_thread_title(self, channel: Channel) -> Quote | None:
        """The bot names its own threads after their question, so those say nothing new."""
        if not isinstance(channel, discord.Thread) or channel.owner_id == self._bot_id:
            return None
        owner = Sender(PLATFORM.name, str(channel.owner_id))
        return Quote(str(channel.id), owner, content.title_of(channel))

    async def _find_channel_names(
        self, raw: discord.Message, replied: discord.Message | None = None
    ) -> mentions.Names:
        """Name the channels in a direct message, but only those that its sender can see."""
        mentioned = content.mentioned_ids([raw, replied] if replied else [raw], "#")
        names = {}
        for channel_id in mentioned[:MAX_NAMED_CHANNELS]:
            channel = self._client.get_channel(channel_id)
            if isinstance(channel, ServerChannel) and await self._can_see(raw.author, channel):
                names[channel_id] = channel.name
        return names

    async def _can_see(self, user: Author, channel: ServerChannel) -> bool:
        if isinstance(channel, discord.Thread):
            parent = None if channel.is_private() else channel.parent
            return parent is not None and await self._can_see(user, parent)
        member = await self._find_member(channel.guild, user)
        return member is not None and can_view(member, channel)

    async def _find_channel(self, channel_id: int, given: object = None) -> Channel:
        """Return the channel that came with an event or, if that is only a stub, look it up."""
        if isinstance(given, Channel):
            return given
        channel = self._client.get_channel(channel_id) or self._channels.get(channel_id)
        if channel is None:
            channel = await self._client.fetch_channel(channel_id)
            self._channels[channel_id] = channel
        return channel

    async def _read_sender(self, user: Author, guild: discord.Guild | None) -> Sender:
        sender = content.sender_without_roles(user)
        if user.bot:
            return sender
        if guild is None:
            return replace(sender, roles=await self._find_roles_in_all_servers(user))
        member = await self._find_member(guild, user)
        if member is None:
            return sender
        return replace(
            content.sender_without_roles(member),  # which has their nickname in this server
            roles=role_ids(member),
            moderator=is_moderator(member),
        )

    async def _find_roles_in_all_servers(self, user: Author) -> tuple[str, ...]:
        guilds = self._client.guilds
        if len(guilds) > MAX_SERVERS_ASKED:  # then only those where they were seen lately count
            guilds = [guild for guild in guilds if (guild.id, user.id) in self._members]
        members = await asyncio.gather(*(self._find_member(guild, user) for guild in guilds))
        roles: list[str] = []
        for member in members:
            if member:
                roles += role_ids(member)
        return tuple(roles)

    async def _find_member(self, guild: discord.Guild, user: Author) -> discord.Member | None:
        """Return a user's membership. A live message in a server has it; others need a request."""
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


def _is_for_another_bot(
    typed: str, command: Command | None, replied: discord.Message | None, in_own_thread: bool
) -> bool:
    """Return whether a command that does not call this bot is most likely another bot's."""
    if replied:
        return replied.author.bot
    is_stop = command is not None and command.name == "stop"
    # Every music bot takes `!stop`, and obeying it by mistake would throw an answer away.
    return is_stop and not in_own_thread and typed.startswith(("!", "！"))


async def _find_replied_message(raw: discord.Message) -> discord.Message | None:
    """Return the message that this one replies to, unless that is deleted or out of reach."""
    reference = raw.reference
    if raw.type is not discord.MessageType.reply or not (reference and reference.message_id):
        return None
    if reference.resolved:
        return reference.resolved if isinstance(reference.resolved, discord.Message) else None
    try:  # Discord does not always send it along
        return await raw.channel.fetch_message(reference.message_id)
    except discord.HTTPException as error:
        if not is_refusal(error):
            raise
        return None
