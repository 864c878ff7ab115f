"""What a person's phone shows: a new message notifies them, and an edit does not."""

import asyncio

import pytest

from adapters.slack import replies as slack
from adapters.telegram.adapter import TelegramAdapter
from agent_core.tools.memory import MemoryTool
from gateway.conversation.turn import preview
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.gateway.chats.driving import DAILY, held, on
from tests.gateway.chats.test_reminders import FAR, fall_due, remind
from tests.gateway.chats.test_tools import ASKING, question


@pytest.mark.parametrize("padding", ["", "and the beds " * 75], ids=["short", "long"])
async def test_a_group_reminder_pings_its_owner_and_nobody_else(bot, padding):
    others = f"<@{bot.chat.user_id(102)}> [Tobin](tg://user?id=102) <!channel>"
    await remind(bot, where={"group": 1}, text=f"Water {padding}{others}", at=FAR)
    await remind(bot, 102, text="Stretch", at=FAR)
    await bot.bot.archive.write(fall_due)
    await until(lambda: "Water" in str(bot.chat.texts(group=1)))
    await until(lambda: "Reminder: Stretch" in bot.chat.texts(user=102))
    assert bot.chat.pinged() == [bot.chat.user_id(101)]


async def test_a_request_for_approval_is_a_new_message(world):
    await world.start(mcp={"s": ASKING})
    calling = held(world, [{"type": "text", "text": "Let me see."}, tool("s__echo", bed=4)])
    await world.chat.say(101, "go", group=1)
    await until(lambda: "Let me see" in str(world.chat.texts(group=1)))
    shown = world.chat.last_reply()
    calling.set()
    asked = await question(world, 1, group=1)
    assert world.chat.texts(group=1) == [asked] and world.chat.last_reply().id != shown.id
    assert '"bed": 4' in world.chat.notifications[-1]
    assert set(world.chat.pinged()) == {world.chat.user_id(101)}


@on("telegram")
async def test_an_adapter_without_clear_leaves_no_preview_behind(world, monkeypatch):
    await world.start(mcp={"s": ASKING})
    monkeypatch.delattr(TelegramAdapter, "clear")
    calling = held(world, [{"type": "text", "text": "Let me see."}, tool("s__echo", bed=4)])
    await world.chat.say(101, "go", group=1)
    await until(lambda: "Let me see" in str(world.chat.texts(group=1)))
    calling.set()
    asked = await question(world, 1, group=1)
    assert world.chat.texts(group=1) == [asked]


@on("slack")
async def test_a_briefing_notifies_with_its_own_words(bot):
    await remind(bot, text="Brief me", cron=DAILY, task=True)
    bot.chat.notifications.clear()
    release = held(bot, "Rain at noon.")
    await bot.bot.archive.write(fall_due)
    await until(lambda: not bot.model.queue)
    # By the time that a later turn has its draft, the briefing would have had one too.
    held(bot, "Never ending")
    await bot.chat.say(102, "go")
    await until(lambda: bot.chat.texts(user=102))
    release.set()
    await until(lambda: "Rain at noon." in bot.chat.notifications)
    assert len(bot.chat.notifications) == 2


def saving():
    return tool("memory", action="add", target="memory", content="Beds")


async def test_a_slow_answer_notifies_with_its_own_words(bot, monkeypatch):
    monkeypatch.setattr(preview, "WATCHED_SECONDS", -60)
    saved = asyncio.Event()

    async def slowly(self, call):
        await saved.wait()
        return "Saved."

    monkeypatch.setattr(MemoryTool, "run", slowly)
    bot.model.queue.append(saving())
    written = held(bot, "At last.")
    await bot.chat.say(101, "go", group=1)
    await until(lambda: bot.chat.keyboard(group=1))
    saved.set()
    await until(lambda: "At last." in str(bot.chat.texts(group=1)))
    written.set()
    await bot.settled()
    assert bot.chat.texts(group=1) == ["At last."] and bot.chat.notifications[-1] == "At last."
    if bot.chat.platform != "slack":  # which cannot post a message silently
        assert len(bot.chat.notifications) == 1
    assert await bot.rows("SELECT COUNT(*) FROM deliveries") == [(1,)]


async def test_words_before_a_tool_do_not_count_as_news_of_the_answer(bot, monkeypatch):
    monkeypatch.setattr(preview, "WATCHED_SECONDS", -60)
    calling = held(bot, [{"type": "text", "text": "Let me see."}, saving()])
    bot.model.queue.append("At last.")
    await bot.chat.say(101, "go", group=1)
    await until(lambda: "Let me see" in str(bot.chat.texts(group=1)))
    calling.set()
    await bot.settled()
    [answer] = bot.chat.texts(group=1)
    assert answer.endswith("At last.") and bot.chat.notifications[-1] == answer


@on("telegram", "discord")
async def test_an_answer_whose_preview_showed_its_start_notifies_once(bot, monkeypatch):
    monkeypatch.setattr(preview, "WATCHED_SECONDS", -60)
    release = held(bot, "At last.")
    await bot.chat.say(101, "go", group=1)
    await until(lambda: bot.chat.texts(group=1))
    release.set()
    await bot.settled()
    [notification] = bot.chat.notifications
    assert notification.startswith("At last.") and bot.chat.texts(group=1) == ["At last."]


@on("slack")
async def test_somebody_who_asked_a_while_ago_is_not_notified_of_working(bot, monkeypatch):
    monkeypatch.setattr(slack, "WATCHED_SECONDS", -60)
    held(bot, [saving()])
    await bot.chat.say(102, "go")
    await until(lambda: not bot.model.queue)
    # By the time that a later turn has its draft, this one would have had one too.
    held(bot, "Never ending")
    await bot.chat.say(103, "go")
    await until(lambda: bot.chat.texts(user=103))
    assert bot.chat.sent(user=102) == []


@on("discord")
async def test_a_slash_commands_request_for_approval_is_a_new_message_too(world):
    await world.start(mcp={"s": ASKING})
    world.model.queue.append(tool("s__echo", bed=4))
    await world.chat.command(101, "ask go", group=1)
    asked = await question(world, 1, group=1)
    assert world.chat.notifications == [asked]
    assert world.chat.texts(group=1) == ["I need your approval first.", asked]
