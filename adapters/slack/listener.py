"""Stores what one connection brings, each channel in order and after what it had missed."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable
from functools import partial
from typing import cast
from weakref import WeakValueDictionary

from adapters.base import Intake
from adapters.errors import Misconfigured, PlatformError, TryAgain
from adapters.messages import Event, Message, Sender
from adapters.pacing import Rate
from adapters.recent import Recent
from adapters.slack import PLATFORM, buttons, changes, content, history
from adapters.slack.access import ROSTER_SECONDS, AccessLookup, bare_chat
from adapters.slack.api import Allowance, BotIdentity, WebApi
from adapters.slack.bookmarks import Bookmarks
from adapters.slack.errors import BAD_BOT_TOKEN
from adapters.slack.events import EventReader
from adapters.slack.interactions import InteractionReader
from adapters.slack.payloads import Json, RawCommand, RawMessage, RawReaction, RawShortcut, RawUser
from adapters.slack.scopes import missing_scopes_message
from adapters.slack.socket_mode import FollowUp, SocketConnection
from common.i18n import Reader, compose, render, tr

log = logging.getLogger(__name__)

HISTORY_LIMIT = Rate(50, 60)
# A new message waits this long for older ones. After three seconds Slack sends it again, and the
# inbox drops that repeat.
ORDER_SECONDS = 15
REMEMBER_SOURCE_SECONDS = 600
NOT_INVITED = tr(
    "I am not in this channel. Invite me, or use the command in a direct message to me."
)
ANSWERED_ELSEWHERE = tr("My answer is in your direct messages with me.")


class Listener:
    """Hands the events of one connection to the gateway, and catches up beside them."""

    def __init__(
        self,
        api: WebApi,
        bot: BotIdentity,
        *,
        access: AccessLookup,
        intake: Intake,
        bookmarks: dict[str, str],
    ) -> None:
        self._api = api
        self._bot = bot
        self._intake = intake
        self._access = access
        self._reader = EventReader(api, bot, access, on_outsider_found=self._report_change)
        self._interactions = InteractionReader(self._reader, bot, access)
        self._reporting = asyncio.Lock()  # held while a change of readers is being reported
        self._bookmarks = Bookmarks(intake, bookmarks)
        self._behind: dict[str, None] = {}  # the channels yet to be caught up, as an ordered set
        self._channels_listed = asyncio.Event()
        self._channel_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        # The type of event that first brought each message, by channel and time.
        self._sources: Recent[tuple[str, str], str] = Recent(REMEMBER_SOURCE_SECONDS)

    async def serve(self, app_token: str) -> None:
        """Store events until Slack asks for a fresh connection."""
        await self._bookmarks.begin()
        connection = SocketConnection(
            self._api,
            self._bot,
            on_open=self._on_open,
            on_event=self._on_event,
            on_command=self._on_command,
            on_shortcut=self._on_shortcut,
            on_press=self._on_press,
        )
        await connection.serve(app_token)

    async def _on_open(self) -> None:
        self._access.forget_all()  # no change of readers is heard of between two connections
        await self._report_change()
        refreshing = asyncio.create_task(self._access.roster.keep_fresh())
        try:
            await self._catch_up()
            await refreshing
        finally:
            refreshing.cancel()

    # Changes of readers

    async def _on_user_changed(self, user: RawUser) -> None:
        self._reader.update_user(user)
        # Most of these events are about a status or a picture, and change no channel.
        if self._access.roster.update(user):
            await self._report_change()
        else:
            workspace = user.get("team_id", self._bot.team_id)
            await self._report_change(Sender(PLATFORM.name, user["id"], workspace=workspace))

    async def _report_change(self, person: Sender | None = None) -> None:
        async with self._reporting:
            await self._intake.readers_changed(self._bot.team_id, person)

    async def _accept(self, event: Event) -> None:
        """Hand an event to the gateway, after every change of readers that came before it."""
        async with self._reporting:
            pass
        await self._intake.accept(event)

    # Live events

    async def _on_event(self, event: Json) -> None:
        if channel_id := changes.changed_channel(event):
            self._access.forget(channel_id)
            await self._report_change()
            await changes.report_chat_change(event, self._intake, self._bot)
        match event["type"]:
            case "message" | "app_mention":
                await self._on_message(cast(RawMessage, event))
            case "reaction_added" | "reaction_removed":
                await self._on_reaction(cast(RawReaction, event))
            case kind if kind in changes.USER_EVENTS:
                await self._on_user_changed(event["user"])
            case "app_home_opened":
                await self._pass_on(self._interactions.read_home_opening(event))
            case "app_uninstalled":
                raise Misconfigured(BAD_BOT_TOKEN)

    async def _on_message(self, raw: RawMessage) -> None:
        channel_id = raw["channel"]
        deadline = asyncio.get_running_loop().time() + ORDER_SECONDS
        async with self._lock_for(channel_id):
            await self._try_to_catch_up_first(channel_id, deadline)
            await self._store(channel_id, raw)
            # An `app_mention` has a `message` as its twin, and only that is sure to come in order.
            if raw["type"] == "message" and self._is_caught_up(channel_id):
                await self._bookmarks.advance_channel(channel_id, raw["ts"])

    async def _on_reaction(self, raw: RawReaction) -> None:
        if channel_id := raw.get("item", {}).get("channel"):  # a file has none
            async with self._lock_for(channel_id):
                await self._pass_on(self._reader.read_reaction(raw))

    async def _on_command(self, raw: RawCommand) -> Json:
        """Store a use of `/rapport`, and return what to acknowledge it with."""
        async with self._lock_for(raw["channel_id"]):
            message = await self._interactions.read_slash_command(raw, self._intake.menu)
            if message is None:
                return await self._remark(NOT_INVITED, raw)
            await self._accept(message)
        if message.chat.id != raw["channel_id"]:
            return await self._remark(ANSWERED_ELSEWHERE, raw)
        # Everybody there sees a question's answer, so Slack is told to show the question too.
        return {} if message.command else {"response_type": "in_channel"}

    async def _remark(self, text: str, raw: RawCommand) -> Json:
        """Return an acknowledgement that shows a text to whoever gave a command."""
        sender = await self._interactions.read_command_sender(raw)
        language = await self._intake.language_of(sender)
        return {"text": render(text, Reader(language))}

    async def _on_shortcut(self, raw: RawShortcut) -> None:
        async with self._lock_for(raw["channel"]["id"]):
            await self._pass_on(self._interactions.read_shortcut(raw, self._intake.menu))

    async def _on_press(self, payload: Json) -> FollowUp:
        """A press names what it answers, so it need not wait for its channel's earlier events."""
        sender = await self._interactions.read_presser(payload["user"])
        outcome = await self._intake.press(buttons.read_press(payload, sender))
        return partial(buttons.follow_up, self._api, payload, outcome)

    def _lock_for(self, channel_id: str) -> asyncio.Lock:
        return self._channel_locks.setdefault(channel_id, asyncio.Lock())

    # Catching up

    async def _catch_up(self) -> None:
        """List the channels, report the connection, and then read what each has missed."""
        if self._bookmarks.may_have_gap:
            channel_ids = await history.fetch_channel_ids(self._api)
            channel_ids.sort(key=self._bookmarks.last_read, reverse=True)
            self._behind = dict.fromkeys(channel_ids)
        self._channels_listed.set()
        self._intake.connected(self._advice())

        # Missed messages can wait to learn whether their channels have guests. If that fails,
        # `keep_fresh` logs why.
        with contextlib.suppress(PlatformError):
            await self._access.roster.load(ROSTER_SECONDS)

        # The other half of the limit is left for channels where somebody is waiting.
        allowance = Allowance(HISTORY_LIMIT)
        while self._behind:
            if not allowance.take():
                await asyncio.sleep(HISTORY_LIMIT.seconds / HISTORY_LIMIT.count)
                continue
            channel_id = next(iter(self._behind))
            missed = await self._fetch_missed(channel_id)
            async with self._lock_for(channel_id):
                await self._store_missed(channel_id, missed)
        await self._bookmarks.mark_all_caught_up()

    def _advice(self) -> str:
        if not self._bot.missing_scopes:
            return ""
        return compose("{advice}.", advice=missing_scopes_message(self._bot.missing_scopes))

    async def _try_to_catch_up_first(self, channel_id: str, deadline: float) -> None:
        """Store what a channel has missed, if that can be read by the deadline.

        Otherwise the live message goes first, and `_catch_up` still comes to the channel.
        """
        missed = None
        with contextlib.suppress(TimeoutError, TryAgain):
            async with asyncio.timeout_at(deadline):
                await self._channels_listed.wait()
                if channel_id in self._behind:
                    missed = await self._fetch_missed(channel_id)
        if missed is not None:
            await self._store_missed(channel_id, missed)

    async def _fetch_missed(self, channel_id: str) -> list[RawMessage]:
        return await history.fetch_missed(
            self._api,
            channel_id,
            since=self._bookmarks.resume_point(channel_id),
            followed_threads=self._bookmarks.followed_threads(channel_id),
        )

    async def _store_missed(self, channel_id: str, missed: list[RawMessage]) -> None:
        if channel_id not in self._behind:  # a live message has had it caught up meanwhile
            return
        since = self._bookmarks.resume_point(channel_id)
        for raw in missed:
            if raw["ts"] > since:
                await self._store(channel_id, {**raw, "type": "history"})
            else:  # it is an older message that was edited during the gap
                await self._pass_on(self._reader.read_edit(channel_id, raw, self._intake.menu))
        if missed:
            # The bookmark stops at the session's start, as threads were read after their channel.
            newest = max(history.last_changed(raw) for raw in missed)
            position = min(newest, self._bookmarks.session_start)
            await self._bookmarks.advance_channel(channel_id, position)
        del self._behind[channel_id]

    def _is_caught_up(self, channel_id: str) -> bool:
        return self._channels_listed.is_set() and channel_id not in self._behind

    # Storing

    async def _store(self, channel_id: str, raw: RawMessage) -> None:
        previous = raw.get("previous_message", {})
        menu = self._intake.menu
        match raw.get("subtype"):
            case "message_deleted":
                gone: RawMessage = {**previous, "ts": raw["deleted_ts"]}
                await self._pass_on(self._reader.read_revision(channel_id, gone, deleted=True))
            case "message_changed":
                if content.was_edited(raw["message"], previous):
                    await self._pass_on(self._reader.read_edit(channel_id, raw["message"], menu))
                elif content.previews_changed(raw["message"], previous):
                    previews = await self._reader.read_previews(raw["message"])
                    chat = bare_chat(channel_id, self._bot.team_id)
                    await self._intake.previews_changed(chat, previews)
            case _:
                await self._store_new_message(channel_id, raw)

    async def _store_new_message(self, channel_id: str, raw: RawMessage) -> None:
        # One message can come as `message`, as `app_mention` and from history.
        first_source = self._sources.get((channel_id, raw["ts"]))
        if first_source is not None and first_source != raw["type"]:
            return
        event = await self._pass_on(self._reader.read_message(channel_id, raw, self._intake.menu))
        if isinstance(event, Message):
            self._sources[channel_id, raw["ts"]] = raw["type"]
            if event.addressed and event.chat.thread:
                await self._bookmarks.advance_thread(channel_id, event.chat.thread, event.id)

    async def _pass_on(self, reading: Awaitable[Event | None]) -> Event | None:
        """Hand the event that is being read to the gateway, and return it if there is one."""
        try:
            event = await reading
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            # Unless it is skipped, it comes back at every catch-up and holds up all that follows.
            log.error("A Slack message of an unknown shape was skipped (%s)", type(error).__name__)
            return None
        if event:
            await self._accept(event)
        return event
