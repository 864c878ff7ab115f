"""One session on Discord's gateway: live events, in order with those missed before it."""

import asyncio
import logging
import time
from collections import deque
from datetime import timedelta

import discord

from adapters.base import EVERYWHERE_ELSE, Intake
from adapters.discord import slash
from adapters.discord.reading import Reader
from adapters.discord.rest import (
    PERMISSION_NAMES,
    PERMISSIONS,
    TURN_ON_CONTENT,
    is_refusal,
    translated,
)
from adapters.errors import PlatformError, Refused, TryAgain

log = logging.getLogger(__name__)

CATCH_UP_AGE = timedelta(hours=24)
CATCH_UP_MESSAGES = 2000  # in one channel
CATCH_UP_UNLISTED = 1000  # direct chats and archived threads: each costs a request
DROPS_A_MINUTE = 5  # discord.py resumes at once, however often the line drops

Listed = discord.TextChannel | discord.VoiceChannel | discord.Thread
Raw = (
    discord.Message
    | discord.Interaction
    | discord.RawMessageUpdateEvent
    | discord.RawMessageDeleteEvent
    | discord.RawBulkMessageDeleteEvent
)


class Listener(discord.Client):
    """discord.py runs each handler as its own task, so they only queue, and `relay` stores.

    It resumes a dropped line, but never starts a second session: that takes a new catch-up.
    """

    def __init__(
        self, intake: Intake, bookmarks: dict[str, str], *, content: bool, threads: bool
    ) -> None:
        intents = discord.Intents(guilds=True, messages=True, message_content=content)
        super().__init__(intents=intents, max_messages=None, max_ratelimit_timeout=30)
        self._intake = intake
        self._reader = Reader(self, threads)
        self._started = discord.utils.time_snowflake(discord.utils.utcnow())
        self._floor = int(bookmarks.get(EVERYWHERE_ELSE) or min(bookmarks.values(), default=0))
        self._positions = {int(id): int(at) for id, at in bookmarks.items() if id.isdecimal()}
        self._behind: dict[int, None] = {}  # channels yet to be caught up, in order
        self._events: asyncio.Queue[tuple[int, Raw]] = asyncio.Queue()
        self._servers_known = asyncio.Event()
        self._drops: deque[float] = deque(maxlen=DROPS_A_MINUTE)
        self._lost = asyncio.Event()

    async def serve(self, token: str) -> None:
        """Runs until cancelled or the line fails."""
        async with self:
            async with translated():
                await self.login(token)
            jobs = (self.connect(reconnect=False), self.relay(), self._lost.wait())
            tasks = [asyncio.create_task(job) for job in jobs]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                if self.is_closed():  # the connection is failing, and knows the real cause
                    await asyncio.wait(tasks[:1])
                async with translated():
                    for task in tasks:
                        if task.done():
                            task.result()
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
        raise TryAgain("The connection to Discord was lost and could not be resumed")

    async def relay(self) -> None:
        if not self._floor:  # the first start: what was said before it is not for the bot
            self._floor = self._started
            await self._intake.bookmark(EVERYWHERE_ELSE, str(self._floor))
        problems = await self._publish_menu()
        await self._servers_known.wait()
        self._behind = dict.fromkeys(self._channels_with_news())
        self._intake.connected(" ".join([*problems, *self._advice()]))
        while self._behind:
            if self._events.empty():
                await self._catch_up(next(iter(self._behind)))
            else:
                await self._take_live()
        await self._intake.bookmark(EVERYWHERE_ELSE, str(self._started))
        while True:
            await self._take_live()

    def dispatch(self, event: str, /, *args: object, **kwargs: object) -> None:
        if not self.is_closed():  # the library's timer for `ready` outlives a short session
            super().dispatch(event, *args, **kwargs)

    async def on_connect(self) -> None:
        # The library's `ready` comes two seconds after the last server.
        if not any(guild.unavailable for guild in self.guilds):
            self._servers_known.set()

    async def on_guild_available(self, _guild: discord.Guild) -> None:
        await self.on_connect()

    async def on_ready(self) -> None:
        self._servers_known.set()

    async def on_disconnect(self) -> None:
        self._drops.append(time.monotonic())
        flapping = len(self._drops) == DROPS_A_MINUTE and self._drops[-1] - self._drops[0] < 60
        if flapping or self.ws is None or self.ws.session_id is None:
            self._lost.set()

    async def on_message(self, message: discord.Message) -> None:
        self._events.put_nowait((message.channel.id, message))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        self._events.put_nowait((event.channel_id, event))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._events.put_nowait((event.channel_id, event))

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._events.put_nowait((event.channel_id, event))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        """Discord wants an answer within three seconds, so this cannot wait its turn."""
        is_command = interaction.type is discord.InteractionType.application_command
        try:
            async with translated(3):
                if is_command:
                    await interaction.response.defer(thinking=True)
                elif interaction.type is discord.InteractionType.autocomplete:
                    await slash.suggest(interaction, self._intake)
        except PlatformError as error:  # a command's answer then goes to the channel
            log.warning("An interaction was not acknowledged: %s", error)
        if is_command:
            self._events.put_nowait((interaction.channel_id or 0, interaction))

    async def _take_live(self) -> None:
        channel_id, raw = await self._events.get()
        if channel_id in self._behind or self._may_have_begun_unseen(raw):
            await self._catch_up(channel_id)
        await self._store(channel_id, raw)

    def _may_have_begun_unseen(self, raw: Raw) -> bool:
        """Discord lists no direct chats, so one begun during a stop shows only when it goes on."""
        if not isinstance(raw, discord.Message) or raw.guild or raw.channel.id in self._positions:
            return False
        return self._resume_point(raw.channel.id) < self._started

    async def _store(self, channel_id: int, raw: Raw) -> None:
        if isinstance(raw, discord.Message) and channel_id not in self._positions:
            # Should storing fail, nothing else would lead back to a new direct chat.
            await self._advance(channel_id, raw.id - 1)
        try:
            await self._pass_on(raw)
        except discord.HTTPException as error:
            if not is_refusal(error):
                raise
            log.warning("Skipped an event: channel %s is gone (code %s)", channel_id, error.code)
        if isinstance(raw, discord.Message):
            await self._advance(channel_id, raw.id)

    async def _pass_on(self, raw: Raw) -> None:
        reader, accept = self._reader, self._intake.accept
        match raw:
            case discord.Message():
                if message := await reader.message(raw, self._intake.menu):
                    await accept(message)
            case discord.Interaction():
                await accept(await reader.command(raw))
            case discord.RawMessageUpdateEvent():
                if revision := await reader.edit(raw.message):
                    await accept(revision)
            case discord.RawMessageDeleteEvent():
                await accept(await reader.deletion(raw.channel_id, raw.message_id))
            case discord.RawBulkMessageDeleteEvent():
                for id in sorted(raw.message_ids):
                    await accept(await reader.deletion(raw.channel_id, id))

    async def _advance(self, channel_id: int, position: int) -> None:
        if position > self._positions.get(channel_id, 0):
            await self._intake.bookmark(str(channel_id), str(position))
            self._positions[channel_id] = position

    def _resume_point(self, channel_id: int) -> int:
        oldest = discord.utils.time_snowflake(discord.utils.utcnow() - CATCH_UP_AGE)
        return max(self._positions.get(channel_id, self._floor), oldest)

    def _channels_with_news(self) -> list[int]:
        """Servers say how far each channel and open thread has got. The rest must be asked."""
        unlisted = [id for id in self._positions if self.get_channel(id) is None]
        channels: list[Listed] = []
        for guild in self.guilds:
            channels += [*guild.text_channels, *guild.voice_channels, *guild.threads]
        listed = [
            one.id
            for one in channels
            if (one.last_message_id or 0) > self._resume_point(one.id) and _may_read(one)
        ]
        return [*listed, *unlisted[:CATCH_UP_UNLISTED]]

    async def _catch_up(self, channel_id: int) -> None:
        channel = self.get_channel(channel_id)
        source = (
            channel
            if isinstance(channel, discord.abc.Messageable)
            else self.get_partial_messageable(channel_id)
        )
        after, count = discord.Object(self._resume_point(channel_id)), 0
        try:
            async for raw in source.history(limit=CATCH_UP_MESSAGES, after=after):
                await self._store(channel_id, raw)
                count += 1
        except discord.HTTPException as error:
            if not is_refusal(error):
                raise
            log.info("Channel %s can no longer be read (code %s)", channel_id, error.code)
        if count == CATCH_UP_MESSAGES:
            log.warning("Caught up on only the first %d messages of channel %s", count, channel_id)
        self._behind.pop(channel_id, None)

    async def _publish_menu(self) -> list[str]:
        try:
            async with translated():
                await slash.publish(self, self._intake)
        except (Refused, TryAgain) as error:
            return [f"The slash commands were not updated; typed ones such as !new work. {error}."]
        return []

    def _advice(self) -> list[str]:
        advice = []
        if not self.intents.message_content:
            advice.append(
                f"In servers the bot can read only messages that mention it: {TURN_ON_CONTENT}."
            )
        if self.application and self.application.interactions_endpoint_url:
            advice.append(
                "Slash commands go elsewhere: clear Interactions Endpoint URL under General "
                "Information in the Developer Portal."
            )
        if not self.guilds:
            advice.append("The bot is in no server yet: `rapport setup` prints its invite link.")
        lacking = [
            g.name for g in self.guilds if g.me and not g.me.guild_permissions >= PERMISSIONS
        ]
        if lacking:
            advice.append(
                f"In {', '.join(lacking[:5])} the bot's role lacks some of {PERMISSION_NAMES} "
                "(Server Settings > Roles)."
            )
        return advice


def _may_read(channel: Listed) -> bool:
    """Refused requests count towards a ban, so permissions are checked first."""
    parent = channel.parent if isinstance(channel, discord.Thread) else channel
    if parent is None or channel.guild.me is None:
        return False
    return parent.permissions_for(channel.guild.me).read_message_history
