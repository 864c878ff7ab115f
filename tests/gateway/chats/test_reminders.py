"""Reminders and tasks, from the asking to the firing."""

import asyncio
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from agent_core.reminders import store
from gateway.conversation.steps import limits
from tests import world as worlds
from tests.fakes.loopback import until
from tests.fakes.model import Failure, tool
from tests.gateway.chats.driving import DAILY, DAILY_HOUR, asked, on
from tests.world import ADMIN

FAR = "2060-03-05T09:00"


async def remind(world, user=101, where=None, **arguments):
    call = tool("remind", time_zone="Asia/Kolkata", **arguments)
    world.model.queue += [call, "Will do."]
    said = await asked(world, user, "remind me", name="Mira", **where or {})
    assert world.model.turns[-1].results[0].startswith("Set: ")
    return said


def fall_due(tx, ago=0):
    tx.run("UPDATE reminders SET due_at = ?", int(time.time() - ago))


async def test_a_reminder_comes_once_where_it_was_asked_for(bot):
    await remind(bot, text="Call the dentist", at=FAR)
    said = await remind(bot, where={"group": 1}, text="Water the *beds*", at=FAR)
    due = datetime(2060, 3, 5, 3, 30, tzinfo=UTC).timestamp()
    assert await bot.rows("SELECT due_at FROM reminders") == [(due,), (due,)]
    assert "Asia/Kolkata" not in bot.model.turns[-1].text.partition("remind me")[0]

    await bot.bot.archive.write(fall_due)
    await asyncio.gather(bot.bot.reminder_timer.fire_due(), bot.bot.reminder_timer.fire_due())
    await bot.settled()
    assert bot.chat.texts(user=101) == ["Will do.", "Reminder: Call the dentist"]
    _, fired = bot.chat.texts(group=1, thread=said)
    assert "Mira" in fired and "Water the" in fired
    assert len(bot.model.turns) == 4 and not await bot.rows("SELECT * FROM reminders")


@on("telegram")
async def test_what_was_missed_fires_once_and_late_with_two_workers(bot, monkeypatch):
    await remind(bot, text="Stretch", cron=DAILY)
    await remind(bot, 102, text="Brief me MSG1X", cron=DAILY, task=True)

    def die(tx, reminder, now):
        raise asyncio.CancelledError

    with monkeypatch.context() as patched:  # a crash between the inbox and the archive
        patched.setattr(store, "advance", die)
        await bot.bot.archive.write(fall_due, 3 * 86400)
        await until(lambda: len(bot.chat.texts(user=101) + bot.chat.texts(user=102)) > 2)
        await bot.stop()
    second = worlds.World(bot.home.path, None)
    second.env = bot.env
    bot.bot = None
    starting = asyncio.gather(bot.start(), second.start())  # the one on standby never returns
    try:
        await until(lambda: bot.bot and second.bot)
        await until(lambda: len(bot.chat.texts(user=102)) > 1 < len(bot.chat.texts(user=101)))
        await bot.bot.reminder_timer.fire_due()
        await bot.settled()
    finally:
        starting.cancel()
        await asyncio.gather(starting, return_exceptions=True)
        await second.stop()
    _, late = bot.chat.texts(user=101)
    assert late.startswith("Reminder: Stretch") and "Late: this was due" in late
    assert bot.chat.texts(user=102) == ["Will do.", "Noted. MSG1X"]
    assert "Late" in bot.model.turns[-1].said
    rows = await bot.rows("SELECT due_at FROM reminders")
    next_times = {datetime.fromtimestamp(due, ZoneInfo("Asia/Kolkata")) for (due,) in rows}
    assert {(at.hour, at.minute, at.second) for at in next_times} == {(DAILY_HOUR, 0, 0)}


@on("telegram")
async def test_a_task_has_its_owners_audience_rights_and_budget(bot):
    await bot.ask(101, "my locker word is quince")
    await remind(bot, where={"group": 1}, text="Find my locker word", cron=DAILY, task=True)

    async def fired():
        await bot.bot.archive.write(fall_due, next(firings))
        await bot.bot.reminder_timer.fire_due()
        await bot.settled()
        return bot.chat.texts(group=1)[-1]

    firings = iter(range(100, 1000, 100))
    await bot.ask(ADMIN, "/memory lock", group=1)
    bot.model.queue += [tool("session_search", query="locker word")]
    bot.model.queue += [tool("memory", action="add", content="x"), "Done."]
    assert await fired() == "Done."
    request = bot.model.turns[-1]
    assert "quince" not in request.text and "Only admins" in request.results[0]
    assert '<message by="Mira#' in bot.model.turns[-3].newest

    turns = len(bot.model.turns)
    bot.configure(limits={"daily_spend_per_person": 1e-9})
    assert (await fired()).startswith(limits.TASK_SKIPPED)
    await bot.ask(ADMIN, "/block 101")
    bot.configure(limits={"daily_spend_per_person": 5})
    before = bot.chat.texts(group=1)
    await fired()
    assert bot.chat.texts(group=1) == before and len(bot.model.turns) == turns


@on("telegram")
async def test_a_reminder_waits_for_its_platform_but_not_for_the_model(bot):
    await remind(bot, text="Stretch", at=FAR)
    elsewhere = {"account": "terminal:local", "place": "dm:terminal:local", "origin": ""}
    await bot.bot.archive.write(
        lambda tx: store.create(tx, key="k", text="Later", now=0, at=1, **elsewhere)
    )
    bot.model.script = lambda request: Failure(401)
    await bot.chat.say(101, "are you there?")
    await until(lambda: len(bot.chat.texts(user=101)) == 2)
    await bot.bot.archive.write(fall_due)
    await until(lambda: "Reminder: Stretch" in bot.chat.texts(user=101))
    await bot.bot.reminder_timer.fire_due()
    assert await bot.rows("SELECT text FROM reminders") == [("Later",)]


@on("telegram")
async def test_a_reminder_in_a_group_uses_the_name_that_its_owner_has_there(bot):
    await remind(bot, where={"group": 1}, text="Water the beds", at=FAR)
    await asked(bot, 101, "hello", name="NightOwl", group=2)
    await bot.bot.archive.write(fall_due)
    await until(lambda: len(bot.chat.texts(group=1)) == 2)
    assert "Mira" in bot.chat.texts(group=1)[-1]
