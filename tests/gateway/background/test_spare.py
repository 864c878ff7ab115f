"""Reminders, tasks and background jobs use what live replies leave, and are never starved."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from adapters.pacing import Rate
from adapters.telegram import adapter as telegram
from gateway.background import spare
from tests.fakes.loopback import until
from tests.fakes.model import Answer, Failure, blocks
from tests.scheduled import add_reminders


async def left(world):
    ((count,),) = await world.rows("SELECT COUNT(*) FROM reminders")
    return count


async def fire_rounds(world, rounds):
    for _ in range(rounds):
        await world.bot.reminder_timer.fire_due()
        await world.settled()


async def test_a_groups_reminders_leave_half_its_limit_and_hold_up_no_other_chat(bot, monkeypatch):
    monkeypatch.setattr(telegram, "ONE_GROUP", Rate(6, 600))
    now = int(time.time())
    await bot.bot.archive.write(add_reminders, range(1000, 1300), now - 2, bot.chat.group_id(1))
    await bot.bot.archive.write(add_reminders, [101], now)
    await fire_rounds(bot, 6)
    assert len(bot.chat.texts(group=1)) == 3
    assert bot.chat.texts(user=101) == ["Reminder: Water the beds"]
    assert await bot.ask(102, "MSG1X", group=1) == "Noted. MSG1X"


async def test_a_chat_that_never_has_room_still_gets_its_reminders(world, monkeypatch):
    monkeypatch.setattr(telegram.TelegramAdapter, "has_room", lambda self, chat: False)
    monkeypatch.setattr(spare, "BUSY_CHAT_SECONDS", 0.01)
    await world.start()
    group = world.chat.group_id(1)
    await world.bot.archive.write(add_reminders, range(1000, 1003), int(time.time()), group)
    await fire_rounds(world, 3)
    await until(lambda: len(world.chat.texts(group=1)) == 3)


async def test_tasks_take_a_quarter_of_the_slots_and_hold_up_no_reminder(world):
    await world.start(limits={"concurrent_turns": 8})
    release = asyncio.Event()
    world.model.queue += [Answer(blocks("Done."), pause=release) for _ in range(2)]
    now = int(time.time())
    await world.bot.archive.write(lambda tx: add_reminders(tx, range(1000, 1005), now - 1, task=1))
    await world.bot.archive.write(add_reminders, [101], now)
    await until(lambda: world.chat.texts(user=101) and len(world.model.turns) == 2)
    await world.bot.reminder_timer.fire_due()
    assert await left(world) == 3

    await world.chat.say(102, "MSG1X")
    await until(lambda: world.chat.texts(user=102))
    release.set()
    await until(lambda: all(world.chat.texts(user=user) for user in range(1000, 1005)))


async def test_a_rate_limit_at_the_model_leaves_one_job_of_each_kind(bot):
    outages = bot.bot.model.outages
    assert spare.jobs_allowed(0, outages) == spare.BACKGROUND_JOBS
    bot.model.queue.append(Failure(429, retry_after=0))
    assert await bot.ask(101, "MSG1X") == "Noted. MSG1X"
    assert spare.jobs_allowed(0, outages) == 1


@pytest.mark.parametrize(("busy_share", "jobs"), [(0.1, 8), (0.5, 4), (0.95, 1), (1, 1)])
def test_background_jobs_shrink_as_conversations_fill_the_slots(busy_share, jobs):
    assert spare.jobs_allowed(busy_share, SimpleNamespace(is_strained=False)) == jobs
