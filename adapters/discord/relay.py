"""Stores one session's live events, each channel in order and after what it had missed."""

import asyncio
import logging
from typing import NamedTuple

import discord

from adapters.base import Intake
from adapters.discord import content
from adapters.discord.advice import find_advice
from adapters.discord.bookmarks import Bookmarks
from adapters.discord.events import EventReader, RawClearing
from adapters.discord.rest import UNKNOWN_CHANNEL, is_refusal
from adapters.messages import Chat
from common.i18n import join

log = logging.getLogger(__name__)

CATCH_UP_MESSAGES = 2000  # in one channel
CATCH_UP_UNLISTED = 1000  # direct chats and archived threads: each costs a request

ListedChannel = discord.TextChannel | discord.VoiceChannel | discord.Thread
RawEvent = (
    discord.Message
    | discord.Interaction
    | discord.RawMessageUpdateEvent
    | discord.RawMessageDeleteEvent
    | discord.RawBulkMessageDeleteEvent
    | discord.RawReactionActionEvent
    | RawClearing
    | Chat  # one that has been deleted
)


class _QueuedEvent(NamedTuple):
    channel_id: int
    raw: RawEvent


class Relay:
    """Hands queued events to the gateway one at a time, and catches up between them."""

    def __init__(
        self, client: discord.Client, reader: EventReader, intake: Intake, bookmarks: Bookmarks
    ) -> None:
        self._client = client
        self._reader = reader
        self._intake = intake
        self._bookmarks = bookmarks
        self._behind: dict[int, None] = {}  # the channels yet to be caught up, as an ordered set
        self._changed_servers: set[int] = set()  # whose readers the gateway has yet to hear of
        # None only wakes `run`, so that it reports those.
        self._queue: asyncio.Queue[_QueuedEvent | None] = asyncio.Queue()

    def add(self, channel_id: int, raw: RawEvent) -> None:
        """Queue a live event."""
        self._queue.put_nowait(_QueuedEvent(channel_id, raw))

    def note_readers_changed(self, server: discord.Guild) -> None:
        """Have a change of readers reported before any event that is not yet stored."""
        self._changed_servers.add(server.id)
        self._queue.put_nowait(None)

    async def run(self, advice: list[str]) -> None:
        """Report the connection, catch up, and then store events for ever."""
        # Nothing replays the changes that were made between two sessions.
        self._changed_servers.update(guild.id for guild in self._client.guilds)
        await self._report_changed_servers()
        self._behind = dict.fromkeys(self._find_channels_to_catch_up())
        self._intake.connected(join(" ", advice + find_advice(self._client)))
        while self._behind:
            if self._queue.empty():
                await self._catch_up(next(iter(self._behind)))
            else:
                await self._store_next_live_event()
        await self._bookmarks.mark_all_caught_up()
        while True:
            await self._store_next_live_event()

    # Storing events

    async def _report_changed_servers(self) -> None:
        while self._changed_servers:
            await self._intake.readers_changed(str(self._changed_servers.pop()))

    async def _store_next_live_event(self) -> None:
        queued = await self._queue.get()
        if queued is None:
            await self._report_changed_servers()
            return
        channel_id, raw = queued
        if channel_id in self._behind or self._may_have_begun_unseen(raw):
            await self._catch_up(channel_id)
        await self._store(channel_id, raw)

    async def _store(self, channel_id: int, raw: RawEvent) -> None:
        # Changes do not wait in the queue, since catching up can reach messages that follow them.
        await self._report_changed_servers()
        if isinstance(raw, discord.Message) and channel_id not in self._bookmarks:
            # Should storing fail, nothing else would lead back to a new direct chat.
            await self._bookmarks.advance(channel_id, raw.id - 1)
        try:
            await self._pass_on(raw)
        except discord.HTTPException as error:
            if not is_refusal(error):
                raise
            log.warning("Skipped an event: channel %s is gone (code %s)", channel_id, error.code)
        if isinstance(raw, discord.Message):
            await self._bookmarks.advance(channel_id, raw.id)

    async def _pass_on(self, raw: RawEvent) -> None:
        match raw:
            case discord.Message():
                if message := await self._reader.read_message(raw, self._intake.menu):
                    await self._intake.accept(message)
            case Chat():
                await self._pass_on_if_gone(raw)
            case discord.Interaction():
                await self._intake.accept(
                    await self._reader.read_interaction(raw, self._intake.menu)
                )
            case discord.RawMessageUpdateEvent() if raw.message.edited_at is None:
                await self._pass_on_previews(raw.message)
            case discord.RawMessageUpdateEvent():
                if revision := await self._reader.read_edit(raw.message, self._intake.menu):
                    await self._intake.accept(revision)
            case discord.RawMessageDeleteEvent():
                await self._pass_on_deletions(raw.channel_id, [raw.message_id])
            case discord.RawBulkMessageDeleteEvent():
                await self._pass_on_deletions(raw.channel_id, sorted(raw.message_ids))
            case discord.RawReactionActionEvent():
                if reaction := await self._reader.read_reaction(raw):
                    await self._intake.accept(reaction)
            case discord.RawReactionClearEvent() | discord.RawReactionClearEmojiEvent():
                if reaction := await self._reader.read_clearing(raw):
                    await self._intake.accept(reaction)

    async def _pass_on_previews(self, raw: discord.Message) -> None:
        """Discord itself updates a message for a link's preview, and for a pin or a new thread."""
        if not raw.author.bot and (raw.embeds or raw.flags.suppress_embeds):
            chat = await self._reader.read_chat(raw)
            await self._intake.previews_changed(chat, content.previews_of(raw))

    async def _pass_on_if_gone(self, chat: Chat) -> None:
        """Erasing cannot be undone, so make sure that the bot has not only lost sight of it."""
        try:
            await self._client.fetch_channel(int(chat.thread or chat.id))
        except discord.HTTPException as error:
            if error.code != UNKNOWN_CHANNEL:
                raise
            await self._intake.chat_deleted(chat)

    async def _pass_on_deletions(self, channel_id: int, message_ids: list[int]) -> None:
        deletions = [await self._reader.read_deletion(channel_id, id) for id in message_ids]
        await self._intake.accept_all(deletions)

    # Catching up

    def _find_channels_to_catch_up(self) -> list[int]:
        """Return the channels that have new messages, and those that can only be asked."""
        # A server says how far each of its channels and open threads has got.
        listed: list[ListedChannel] = []
        for guild in self._client.guilds:
            listed += [*guild.text_channels, *guild.voice_channels, *guild.threads]
        with_news = [
            channel.id for channel in listed if self._has_news(channel) and _may_read(channel)
        ]
        unlisted = [
            channel_id
            for channel_id in self._bookmarks.channel_ids()
            if self._client.get_channel(channel_id) is None
        ]
        return with_news + unlisted[:CATCH_UP_UNLISTED]

    def _has_news(self, channel: ListedChannel) -> bool:
        return (channel.last_message_id or 0) > self._bookmarks.resume_point(channel.id)

    def _may_have_begun_unseen(self, raw: RawEvent) -> bool:
        """Return whether this is in a direct chat that may have begun while the bot was down.

        Discord lists no direct chats, so such a one shows only when it goes on.
        """
        if not isinstance(raw, discord.Message) or raw.guild or raw.channel.id in self._bookmarks:
            return False
        return self._bookmarks.may_have_gap(raw.channel.id)

    async def _catch_up(self, channel_id: int) -> None:
        channel = self._client.get_channel(channel_id)
        source = (
            channel
            if isinstance(channel, discord.abc.Messageable)
            else self._client.get_partial_messageable(channel_id)
        )
        last_read = discord.Object(self._bookmarks.resume_point(channel_id))
        count = 0
        try:
            async for raw in source.history(limit=CATCH_UP_MESSAGES, after=last_read):
                await self._store(channel_id, raw)
                count += 1
        except discord.HTTPException as error:
            if not is_refusal(error):
                raise
            log.info("Channel %s can no longer be read (code %s)", channel_id, error.code)
        if count == CATCH_UP_MESSAGES:
            log.warning("Caught up on only the first %d messages of channel %s", count, channel_id)
        self._behind.pop(channel_id, None)


def _may_read(channel: ListedChannel) -> bool:
    """Return whether the bot may read a channel's history. Refusals count towards a ban."""
    parent = channel.parent if isinstance(channel, discord.Thread) else channel
    if parent is None or channel.guild.me is None:
        return False
    return parent.permissions_for(channel.guild.me).read_message_history
