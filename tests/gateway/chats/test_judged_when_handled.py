"""What waits, in an inbox or as a scheduled task, is judged by what holds when it is handled."""

import inspect
import time

import pytest

from adapters import recent
from adapters.errors import TryAgain
from tests.fakes import discord
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.gateway.chats.driving import DAILY, asked, flush, held, on, spoken
from tests.world import ADMIN

MIRA, TOBIN = 101, 102


@pytest.fixture(autouse=True)
def no_cached_access(monkeypatch):
    monkeypatch.setattr(recent, "ACCESS_SECONDS", 0)


async def schedule_task(world, **where):
    call = tool("remind", time_zone="UTC", text="Find the shed word", cron=DAILY, task=True)
    world.model.queue += [call, "Will do."]
    await asked(world, MIRA, "every morning", **where)
    assert world.model.turns[-1].results[0].startswith("Set: ")


async def fire(world, seconds_ago):
    due_at = int(time.time()) - seconds_ago
    await world.bot.archive.write(lambda tx: tx.run("UPDATE reminders SET due_at = ?", due_at))
    await world.bot.reminder_timer.fire_due()
    await world.settled()


@on("telegram")
@pytest.mark.parametrize("mode", ["listen", "all"])
@pytest.mark.parametrize(("who", "command"), [(TOBIN, "listen out"), (ADMIN, "listen off")])
async def test_words_behind_an_opt_out_are_not_kept(world, mode, who, command):
    chat = world.chat
    await world.start(platforms={"telegram": {"chats": {chat.group_id(1): mode}}})
    release = held(world, "Slowly.")
    await chat.say(MIRA, "a hard one", group=1)
    await until(lambda: world.model.turns)
    await chat.command(who, command, group=1)
    await chat.say(TOBIN, "SECRETa", group=1, mention=False)
    await chat.say(TOBIN, "but this is for you MSG1X", group=1)
    await until(lambda: any("MSG1X" in turn.said for turn in world.model.turns))
    release.set()
    await flush(world)
    assert await spoken(world) == ["a hard one", "but this is for you MSG1X"]
    assert not any("SECRETa" in request.text for request in world.model.requests)


@on("discord")
@pytest.mark.parametrize("change", ["take_role", "leave"])
async def test_a_task_ends_with_the_role_that_let_its_owner_in(world, change):
    chat = world.chat
    chat.give_role(MIRA, discord.GARDENERS)
    await world.start(platforms={"discord": {"allow": [], "allow_roles": [discord.GARDENERS]}})
    await schedule_task(world, group=1)
    await fire(world, 100)
    assert len(world.model.turns) == 3

    if change == "leave":
        await chat.leave(MIRA)
    else:
        chat.take_role(MIRA, discord.GARDENERS)
    await fire(world, 200)
    assert len(world.model.turns) == 3


@pytest.mark.parametrize(
    ("platform", "change"),
    [
        ("discord", "make_private"),
        ("slack", "make_private"),
        ("slack", "share_with_another_organisation"),
    ],
)
async def test_a_task_leaves_the_pool_with_its_channel(world, platform, change):
    chat = world.chat
    await world.start(platforms={platform: {"places": {"hall": [*map(chat.group_id, (1, 2))]}}})
    await schedule_task(world, group=1)
    await asked(world, TOBIN, "the shed word is quince", group=2)

    async def finds_the_word(seconds_ago):
        world.model.queue += [tool("session_search", query="shed word"), "Looked."]
        await fire(world, seconds_ago)
        assert not world.model.queue
        return "quince" in world.model.turns[-1].text

    assert await finds_the_word(100)
    if inspect.isawaitable(changing := getattr(chat, change)(1)):
        await changing
    assert not await finds_the_word(200)


@on("discord")
async def test_a_task_waits_while_the_platform_cannot_say_who_may_read(world, monkeypatch):
    await world.start(platforms={"discord": {"places": {"hall": [world.chat.group_id(1)]}}})
    await schedule_task(world, group=1)
    adapter = world.bot.adapters["discord"]
    is_public = adapter.is_public
    failures = [TryAgain("Discord is down.")]

    async def failing_once(chat):
        if failures:
            raise failures.pop()
        return await is_public(chat)

    monkeypatch.setattr(adapter, "is_public", failing_once)
    await fire(world, 100)
    assert failures == [] and len(world.model.turns) == 3


@on("slack")
async def test_the_bot_writes_a_command_as_slack_takes_it(bot):
    await bot.ask(MIRA, "my word is /quince")
    shown = await bot.ask(MIRA, "/forget quince")
    assert "!forget yes" in shown and "my word is /quince" in shown
    assert "!forget WORDS" in await bot.ask(MIRA, "/help")
