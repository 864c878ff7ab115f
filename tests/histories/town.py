"""The one bot that many histories share, with its platform, its restarts and its stores."""

import asyncio
import contextlib
import re
import time
from zoneinfo import available_timezones

from adapters.messages import Revision
from agent_core.archive.transaction import placeholders
from tests.fakes.instant import PLATFORM, Instant
from tests.fakes.loopback import until
from tests.histories.judge import ZONE
from tests.histories.model import WRITING_TOOLS, ScriptedModel

ADMIN = 9  # no history's user, since their ids end in 0, 1 or 2

_HANG_SECONDS = 120
_POLL_SECONDS = 0.05
_IDLE_POLL_SECONDS = 0.6
_ERASURE_SECONDS = 30  # within which removed words have left every store


class RevisingPlatform(Instant):
    """An in-memory platform that also tells of edits and deletions."""

    @property
    def newest_id(self):
        """The id of the message that has just been posted."""
        return self._pending[-1].id

    def revise(self, chat, message_id, text):
        self._pending.append(Revision(chat, message_id, text))
        self._news.set()

    def has_news_in(self, conversation):
        """Say whether the bot has yet to take an event of a conversation."""
        return any(event.chat.conversation == conversation for event in self._pending)


class Town:
    """Runs the bot, and does for the histories what takes more than a message.

    Attributes:
        tools: What the model's calls are drawn from.
        steps_taken: By all histories so far.
    """

    def __init__(self, world, judge):
        self.world = world
        self.judge = judge
        self.chat = RevisingPlatform()
        self.chat.on_send = judge.check_reply
        self.tools = [*WRITING_TOOLS, "reminders", "skills_list", *["session_search"] * 3]
        if world.honcho:
            self.tools.append("ask_memory")
        zones = sorted(available_timezones())
        self.unused_zones = [zone for zone in zones if re.fullmatch(ZONE, zone)]
        self.steps_taken = 0
        self._is_up = asyncio.Event()
        self._visitors = 0

        model = ScriptedModel(judge)
        world.model.script = model.answer_turn
        world.model.writer = model.write_summary
        world.model.keep_requests = False

    async def start(self):
        await self.world.start({PLATFORM: self.chat})
        self._is_up.set()

    async def restart_at(self, step_counts):
        """Restart the bot after so many steps, cutting off whatever is under way."""
        for step_count in sorted(step_counts):
            while self.steps_taken < step_count:
                await asyncio.sleep(_POLL_SECONDS)
            self._is_up.clear()
            await until(lambda: not self._visitors)
            await self.world.stop()
            await self.start()
            self.judge.counts["restarts"] += 1

    async def wait_for(self, awaitable, story):
        """Return an awaitable's result, or fail with the story if it hangs."""
        try:
            return await asyncio.wait_for(awaitable, _HANG_SECONDS)
        except TimeoutError:
            raise AssertionError(story) from None

    async def wait_until_handled(self, conversation):
        """Wait for a conversation's events, including those that get no answer."""
        async with asyncio.timeout(_HANG_SECONDS):
            while self.chat.has_news_in(conversation) or await self._has_work(conversation):
                await asyncio.sleep(_POLL_SECONDS)

    async def set_standing(self, command, user, story):
        """Have the admin block or allow a user."""
        text = f"/{command} {self.chat.account(user)}"
        story.append(f"the admin: {text}")
        reply = await self.wait_for(self.chat.post(ADMIN, text), story)
        assert self.chat.account(user) in reply, reply

    async def are_linked(self, first, second):
        sql = "SELECT person FROM accounts WHERE account IN (?, ?) AND person IS NOT NULL"
        found = await self._rows(sql, self.chat.account(first), self.chat.account(second))
        return len(found) == 2 and found[0] == found[1]

    async def go_idle(self, conversations, await_reflection):
        """Move the conversations' open sessions into the past, and wait for them to close."""
        theirs = f"conversation IN ({placeholders(conversations)})"
        age = (
            f"UPDATE sessions SET active_at = 1e9 WHERE {theirs} AND closed_at IS NULL RETURNING id"
        )
        unsettled = "summary IS NULL" if await_reflection else "closed_at IS NULL"
        while True:
            async with self._visiting() as bot:
                if aged := await bot.archive.write(lambda tx: tx.column(age, *conversations)):
                    await bot.state.redis.zadd(f"{bot.state.prefix}idle", dict.fromkeys(aged, 1))
            await asyncio.sleep(_IDLE_POLL_SECONDS)
            sql = f"SELECT 1 FROM sessions WHERE {theirs} AND {unsettled}"
            if not await self._rows(sql, *conversations):
                return

    async def inspect_stores(self):
        """Have the judge read every file under the home, and all that Honcho has."""
        deadline = time.monotonic() + _ERASURE_SECONDS
        while True:
            await self.world.bot.cleanup.scrub()  # after an edit, it is due only in ten minutes
            faults = self.judge.find_stored_faults(self._read_stores())
            if not faults or time.monotonic() > deadline:
                break
            await asyncio.sleep(_IDLE_POLL_SECONDS)
        self.judge.faults += faults
        if self.world.honcho:
            self.judge.check_sent_to_honcho(str(self.world.honcho.requests))

    def _read_stores(self):
        home = self.world.home.path
        stores = {"Honcho": self.world.honcho.dump()} if self.world.honcho else {}
        for path in home.rglob("*"):
            with contextlib.suppress(FileNotFoundError):  # Redis replaces its files as it runs
                if path.is_file():
                    stores[str(path.relative_to(home))] = path.read_text("latin-1")
        return stores

    async def _has_work(self, conversation):
        async with self._visiting() as bot:
            return await bot.state.mailboxes.has_work(conversation)

    async def _rows(self, sql, *parameters):
        async with self._visiting():
            return await self.world.rows(sql, *parameters)

    @contextlib.asynccontextmanager
    async def _visiting(self):
        """Yield the bot, and hold any restart back meanwhile."""
        while not self._is_up.is_set():
            await self._is_up.wait()
        self._visitors += 1
        try:
            yield self.world.bot
        finally:
            self._visitors -= 1
