"""One session on Discord's gateway: it acknowledges interactions, and queues every event."""

import asyncio
import logging
import time
from collections import deque

import discord

from adapters.base import Intake
from adapters.discord import PLATFORM, buttons, internals, slash
from adapters.discord.bookmarks import Bookmarks
from adapters.discord.changes import ReaderEvents
from adapters.discord.events import EventReader
from adapters.discord.relay import Relay
from adapters.discord.rest import REQUEST_SECONDS, translate_errors
from adapters.errors import PlatformError, Refused, TryAgain
from adapters.messages import Chat
from common.connector import Connector
from common.i18n import tr

log = logging.getLogger(__name__)

DROPS_A_MINUTE = 5  # that end a session, since discord.py would resume at once every time
INTERACTION_SECONDS = 3  # within which Discord wants an answer

_MINUTE = 60


class Listener(ReaderEvents, discord.Client):
    """A connected client that hands each channel's events to the gateway in order.

    discord.py runs each handler as its own task, so the handlers only queue, and `Relay` stores.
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
        self._relay = Relay(self, self._reader, intake, self._bookmarks)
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
        await self._relay.run(menu_advice)

    def note_readers_changed(self, server: discord.Guild) -> None:
        self._relay.note_readers_changed(server)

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
        self._relay.add(message.channel.id, message)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        self._relay.add(event.channel_id, event)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._relay.add(event.channel_id, event)

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._relay.add(event.channel_id, event)

    async def on_raw_reaction_add(self, event: discord.RawReactionActionEvent) -> None:
        self._relay.add(event.channel_id, event)

    async def on_raw_reaction_remove(self, event: discord.RawReactionActionEvent) -> None:
        self._relay.add(event.channel_id, event)

    async def on_raw_reaction_clear(self, event: discord.RawReactionClearEvent) -> None:
        self._relay.add(event.channel_id, event)

    async def on_raw_reaction_clear_emoji(self, event: discord.RawReactionClearEmojiEvent) -> None:
        self._relay.add(event.channel_id, event)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await super().on_guild_channel_delete(channel)
        chat = Chat(PLATFORM.name, str(channel.id), direct=False, workspace=str(channel.guild.id))
        self._relay.add(channel.id, chat)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        thread = Chat(
            platform=PLATFORM.name,
            id=str(event.parent_id),
            direct=False,
            thread=str(event.thread_id),
            workspace=str(event.guild_id),
        )
        self._relay.add(event.thread_id, thread)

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
            self._relay.add(interaction.channel_id or 0, interaction)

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
