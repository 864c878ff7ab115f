"""One session on Discord's gateway: live events, in order with those missed before it."""

import asyncio
import logging
import time
from collections import deque
from typing import NamedTuple

import discord

from adapters.base import Intake
from adapters.discord import PLATFORM, buttons, internals, slash
from adapters.discord.advice import find_advice
from adapters.discord.bookmarks import Bookmarks
from adapters.discord.changes import ReaderEvents
from adapters.discord.events import EventReader, RawClearing
from adapters.discord.rest import REQUEST_SECONDS, UNKNOWN_CHANNEL, is_refusal, translate_errors
from adapters.errors import PlatformError, Refused, TryAgain
from adapters.messages import Chat
from common.connector import Connector
from common.i18n import join, tr

log = logging.getLogger(__name__)

CATCH_UP_MESSAGES = 2000  # in one channel
CATCH_UP_UNLISTED = 1000  # direct chats and archived threads: each costs a request
DROPS_A_MINUTE = 5  # that end a session, since discord.py would resume at once every time
INTERACTION_SECONDS = 3  # within which Discord wants an answer

_MINUTE = 60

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


class Listener(ReaderEvents, discord.Client):
    """A connected client that hands each channel's events to the gateway in order.

    discord.py runs each handler as its own task, so the handlers only queue, and `relay` stores.
    A dropped connection is resumed, but a second session is never started, since that takes a
    new catch-up.
    """

    def __init__(
        self, intake: Intake, bookmarks: dict[str, str], *, content: bool, threads: bool
    ) -> None:
        """`content` asks for the Message Content intent, and `threads` answers in new threads."""
        intents = discord.Intents(
            guilds=True, messages=True, reactions=True, message_content=content
        )
        super().__init__(
            intents=intents,
            max_messages=None,
            max_ratelimit_timeout=REQUEST_SECONDS,
            connector=Connector(limit=0),
        )
        self._intake = intake
        self._reader = EventReader(self, opens_threads=threads)
        self._bookmarks = Bookmarks(intake, bookmarks)
        self._behind: dict[int, None] = {}  # the channels yet to be caught up, as an ordered set
        self._changed_servers: set[int] = set()  # whose readers the gateway has yet to hear of
        # None only wakes `relay`, so that it reports those.
        self._queue: asyncio.Queue[_QueuedEvent | None] = asyncio.Queue()
        self._servers_known = asyncio.Event()
        self._drop_times: deque[float] = deque(maxlen=DROPS_A_MINUTE)
        self._session_lost = asyncio.Event()

    async def serve(self, token: str) -> None:
        """Connect and relay events until cancelled or the session is lost."""
        async with self:
            async with translate_errors():
                await self.login(token)
            connection = asyncio.create_task(self.connect(reconnect=False))
            tasks = [
                connection,
                asyncio.create_task(self.relay()),
                asyncio.create_task(self._session_lost.wait()),
            ]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                if self.is_closed():  # the connection is failing, and knows the real cause
                    await asyncio.wait([connection])
                async with translate_errors():
                    for task in tasks:
                        if task.done():
                            task.result()  # raises what ended it
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
        raise TryAgain(tr("The connection to Discord was lost and could not be resumed"))

    async def relay(self) -> None:
        """Publish the menu, catch up between live events, and then store events for ever."""
        await self._bookmarks.begin()
        menu_advice = await self._publish_menu()
        await self._servers_known.wait()
        # Nothing replays the changes that were made between two sessions.
        self._changed_servers.update(guild.id for guild in self.guilds)
        await self._report_changed_servers()
        self._behind = dict.fromkeys(self._find_channels_to_catch_up())
        self._intake.connected(join(" ", menu_advice + find_advice(self)))
        while self._behind:
            if self._queue.empty():
                await self._catch_up(next(iter(self._behind)))
            else:
                await self._store_next_live_event()
        await self._bookmarks.mark_all_caught_up()
        while True:
            await self._store_next_live_event()

    def note_readers_changed(self, server: discord.Guild) -> None:
        self._changed_servers.add(server.id)
        self._queue.put_nowait(None)

    # What discord.py calls

    def dispatch(self, event: str, /, *args: object, **kwargs: object) -> None:
        if not self.is_closed():  # the library's timer for `ready` outlives a short session
            super().dispatch(event, *args, **kwargs)

    async def on_connect(self) -> None:
        self._note_if_servers_known()

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self.note_readers_changed(guild)  # it may be back from an outage
        self._note_if_servers_known()

    async def on_ready(self) -> None:
        self._servers_known.set()

    async def on_disconnect(self) -> None:
        self._drop_times.append(time.monotonic())
        if self._is_flapping() or not internals.can_resume(self):
            self._session_lost.set()

    async def on_message(self, message: discord.Message) -> None:
        self._queue.put_nowait(_QueuedEvent(message.channel.id, message))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        self._queue.put_nowait(_QueuedEvent(event.channel_id, event))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._queue.put_nowait(_QueuedEvent(event.channel_id, event))

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._queue.put_nowait(_QueuedEvent(event.channel_id, event))

    async def on_raw_reaction_add(self, event: discord.RawReactionActionEvent) -> None:
        self._queue.put_nowait(_QueuedEvent(event.channel_id, event))

    async def on_raw_reaction_remove(self, event: discord.RawReactionActionEvent) -> None:
        self._queue.put_nowait(_QueuedEvent(event.channel_id, event))

    async def on_raw_reaction_clear(self, event: discord.RawReactionClearEvent) -> None:
        self._queue.put_nowait(_QueuedEvent(event.channel_id, event))

    async def on_raw_reaction_clear_emoji(self, event: discord.RawReactionClearEmojiEvent) -> None:
        self._queue.put_nowait(_QueuedEvent(event.channel_id, event))

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await super().on_guild_channel_delete(channel)
        chat = Chat(PLATFORM.name, str(channel.id), direct=False, workspace=str(channel.guild.id))
        self._queue.put_nowait(_QueuedEvent(channel.id, chat))

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        thread = Chat(
            platform=PLATFORM.name,
            id=str(event.parent_id),
            direct=False,
            thread=str(event.thread_id),
            workspace=str(event.guild_id),
        )
        self._queue.put_nowait(_QueuedEvent(event.thread_id, thread))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        """Acknowledge an interaction at once, since Discord will not wait for the queue."""
        if interaction.type is discord.InteractionType.component:
            await self._on_press(interaction)
            return
        is_command = interaction.type is discord.InteractionType.application_command
        try:
            async with translate_errors(timeout=INTERACTION_SECONDS):
                if is_command:
                    # Whoever can see the response can see the command's arguments too.
                    ephemeral = slash.read_invocation(interaction, self._intake.menu).ephemeral
                    await interaction.response.defer(thinking=True, ephemeral=ephemeral)
                elif interaction.type is discord.InteractionType.autocomplete:
                    await slash.suggest(interaction, self._intake)
        except PlatformError as error:  # the answer then goes to the channel or the direct chat
            log.warning("An interaction was not acknowledged: %s", error)
        if is_command:
            self._queue.put_nowait(_QueuedEvent(interaction.channel_id or 0, interaction))

    async def _on_press(self, interaction: discord.Interaction) -> None:
        """A press names what it answers, so it need not wait for its channel's earlier events."""
        try:
            async with translate_errors(timeout=INTERACTION_SECONDS):
                await interaction.response.defer()
        except PlatformError as error:  # the press counts all the same
            log.warning("An interaction was not acknowledged: %s", error)
        async with translate_errors():
            sender = await self._reader.read_user(interaction)
        outcome = await self._intake.press(buttons.read_press(interaction, sender))
        await buttons.follow_up(interaction, outcome)

    # The session

    def _note_if_servers_known(self) -> None:
        # This saves the two seconds by which the library's `ready` follows the last server.
        if not any(guild.unavailable for guild in self.guilds):
            self._servers_known.set()

    def _is_flapping(self) -> bool:
        if len(self._drop_times) < DROPS_A_MINUTE:
            return False
        return self._drop_times[-1] - self._drop_times[0] < _MINUTE

    async def _publish_menu(self) -> list[str]:
        """Publish the slash commands, and return advice if that fails."""
        try:
            async with translate_errors():
                await slash.publish(self, self._intake)
        except (Refused, TryAgain) as error:
            advice = tr(
                "The slash commands were not updated. Typed ones work, such as !new. {cause}.",
                cause=error,
            )
            return [advice]
        return []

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

    async def _pass_on_if_gone(self, chat: Chat) -> None:
        """Erasing cannot be undone, so make sure that the bot has not only lost sight of it."""
        try:
            await self.fetch_channel(int(chat.thread or chat.id))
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
        for guild in self.guilds:
            listed += [*guild.text_channels, *guild.voice_channels, *guild.threads]
        with_news = [
            channel.id for channel in listed if self._has_news(channel) and _may_read(channel)
        ]
        unlisted = [
            channel_id
            for channel_id in self._bookmarks.channel_ids()
            if self.get_channel(channel_id) is None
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
        channel = self.get_channel(channel_id)
        source = (
            channel
            if isinstance(channel, discord.abc.Messageable)
            else self.get_partial_messageable(channel_id)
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
