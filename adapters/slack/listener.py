"""Stores what one connection brings, each channel in order and after what it had missed."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable
from weakref import WeakValueDictionary

from adapters.base import EVERYWHERE_ELSE, Intake
from adapters.errors import Misconfigured, TryAgain
from adapters.messages import Event, Message
from adapters.pacing import Rate
from adapters.recent import Recent
from adapters.slack import history
from adapters.slack.api import BAD_BOT_TOKEN, Allowance, Api, Identity, Json, add_scopes
from adapters.slack.line import Line
from adapters.slack.reading import Reader

log = logging.getLogger(__name__)

HISTORY_LIMIT = Rate(50, 60)
FOLLOWED_THREADS = 10  # in each channel, read however long ago they began
ORDER_SECONDS = 2.5  # a new message waits this long for older ones; Slack allows three
NOT_INVITED = "I am not in this channel. Invite me, or use the command in a direct message to me."
ANSWERED_ELSEWHERE = "My answer is in your direct messages with me."


class Listener:
    def __init__(self, api: Api, me: Identity, intake: Intake, bookmarks: dict[str, str]) -> None:
        self._api = api
        self._me = me
        self._intake = intake
        self._reader = Reader(api, me)
        self._started = history.timestamp(time.time())
        self._marks = dict(bookmarks)  # by channel, and by "channel thread"
        self._behind: dict[str, None] = {}  # channels yet to be caught up, in order
        self._listed = asyncio.Event()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._came_as: Recent[tuple[str, str], str] = Recent(600)

    async def serve(self, app_token: str) -> None:
        if EVERYWHERE_ELSE not in self._marks:  # what was said before the first start is left
            await self._mark(EVERYWHERE_ELSE, min(self._marks.values(), default=self._started))
        await Line(self._api, self._me, self._event, self._command).serve(app_token, self._catch_up)

    async def _catch_up(self) -> None:
        if self._marks[EVERYWHERE_ELSE] != self._started:
            channels = await history.channels(self._api)
            channels.sort(key=lambda channel: self._marks.get(channel, ""), reverse=True)
            self._behind = dict.fromkeys(channels)
        self._listed.set()
        lacking = ", ".join(self._me.lacking)
        self._intake.connected(lacking and f"{add_scopes(lacking)}.")
        allowance = Allowance(HISTORY_LIMIT)
        while self._behind:
            if not allowance.take():  # the other half is for channels where somebody is waiting
                await asyncio.sleep(1)
                continue
            channel = next(iter(self._behind))
            missed = await self._missed(channel)
            async with self._turn(channel):
                await self._store_missed(channel, missed)
        await self._mark(EVERYWHERE_ELSE, self._started)

    async def _event(self, event: Json) -> None:
        if event["type"] in ("message", "app_mention"):
            channel = event["channel"]
            deadline = asyncio.get_running_loop().time() + ORDER_SECONDS
            async with self._turn(channel):
                await self._older_first(channel, deadline)
                await self._store(channel, event)
                # Its twin, the `message`, is sure to come in order; an `app_mention` is not.
                if event["type"] == "message" and self._is_caught_up(channel):
                    await self._mark(channel, event["ts"])
        elif event["type"] == "user_change":
            self._reader.user_changed(event["user"])
        elif event["type"] == "app_uninstalled":
            raise Misconfigured(BAD_BOT_TOKEN)

    async def _command(self, raw: Json) -> str:
        """Returns a remark that only the person who typed it sees."""
        async with self._turn(raw["channel_id"]):
            message = await self._reader.command(raw, self._intake.menu)
            if message is None:
                return NOT_INVITED
            await self._intake.accept(message)
        return "" if message.chat.id == raw["channel_id"] else ANSWERED_ELSEWHERE

    async def _older_first(self, channel: str, deadline: float) -> None:
        missed = None
        with contextlib.suppress(TimeoutError, TryAgain):  # `_catch_up` still comes to it
            async with asyncio.timeout_at(deadline):
                await self._listed.wait()
                if channel in self._behind:
                    missed = await self._missed(channel)
        if missed is not None:
            await self._store_missed(channel, missed)

    async def _missed(self, channel: str) -> list[Json]:
        names = [name for name in self._marks if name.startswith(f"{channel} ")]
        latest = sorted(names, key=self._marks.__getitem__)[-FOLLOWED_THREADS:]
        threads = [name.split()[1] for name in latest]
        return await history.missed(self._api, channel, self._since(channel), threads)

    async def _store_missed(self, channel: str, missed: list[Json]) -> None:
        if channel not in self._behind:
            return
        since = self._since(channel)
        for raw in missed:
            if raw["ts"] > since:
                await self._store(channel, raw | {"type": "history"})
            else:
                await self._accept(self._reader.revision(channel, raw))
        if missed:  # not past the start, since threads were read later than their channel
            newest = max(raw.get("edited", raw)["ts"] for raw in missed)
            await self._mark(channel, min(newest, self._started))
        del self._behind[channel]

    async def _store(self, channel: str, raw: Json) -> None:
        before = raw.get("previous_message", {})
        if raw.get("subtype") == "message_deleted":
            gone = before | {"ts": raw["deleted_ts"]}
            await self._accept(self._reader.revision(channel, gone, deleted=True))
        elif raw.get("subtype") == "message_changed":
            if raw["message"].get("text") != before.get("text"):  # else a link preview, say
                await self._accept(self._reader.revision(channel, raw["message"]))
        # One message can come as `message`, as `app_mention` and from history.
        elif self._came_as.get((channel, raw["ts"])) in (None, raw["type"]):
            event = await self._accept(self._reader.message(channel, raw, self._intake.menu))
            if isinstance(event, Message):
                self._came_as[channel, raw["ts"]] = raw["type"]
                if event.addressed and event.chat.thread:
                    await self._mark(f"{channel} {event.chat.thread}", event.id)

    async def _accept(self, reading: Awaitable[Event | None]) -> Event | None:
        try:
            event = await reading
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            # It would come back at every catch-up, and hold up all that follows.
            log.error("A Slack message of an unknown shape was skipped (%s)", type(error).__name__)
            return None
        if event:
            await self._intake.accept(event)
        return event

    def _is_caught_up(self, channel: str) -> bool:
        return self._listed.is_set() and channel not in self._behind

    def _since(self, channel: str) -> str:
        return max(self._marks.get(channel, self._marks[EVERYWHERE_ELSE]), history.horizon())

    def _turn(self, channel: str) -> asyncio.Lock:
        return self._turns.setdefault(channel, asyncio.Lock())

    async def _mark(self, name: str, position: str) -> None:
        if position > self._marks.get(name, ""):
            await self._intake.bookmark(name, position)
            self._marks[name] = position
