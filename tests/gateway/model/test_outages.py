"""In an outage everybody shares one back-off, is told once, and is answered afterwards."""

import re

import pytest

from agent_core.model import outages
from agent_core.turn.agent import NOTICES
from common.backoff import Backoff
from gateway.background import model_watch
from gateway.conversation import attempts, runner
from gateway.conversation.turn.held_up import HELD_UP
from tests.fakes.loopback import until
from tests.fakes.model import Answer, Failure, acknowledge, blocks
from tests.gateway.model.recipes import PHOTO
from tests.world import ADMIN

DOWN = Failure(529)
BROKEN = Answer(blocks("Par"), breaks="early")


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    quick = Backoff(first=0.05, longest=0.05)
    monkeypatch.setattr(outages, "OUTAGE_BACKOFF", quick)
    monkeypatch.setattr(outages, "PAID_BACKOFF", quick)
    monkeypatch.setattr(attempts, "PAID_BACKOFF", quick)
    monkeypatch.setattr(attempts, "REPLY_BACKOFF", quick)
    monkeypatch.setattr(runner, "PATIENCE", 0.2)


async def told(bot, user):
    await until(lambda: HELD_UP in bot.chat.texts(user=user))


async def several_probes(bot):
    before = len(bot.model.probes)
    await until(lambda: len(bot.model.probes) > before + 10)


@pytest.mark.parametrize("trouble", [DOWN, Failure(500), BROKEN], ids=["529", "500", "broken"])
async def test_those_who_wait_send_nothing_and_are_answered_oldest_first(bot, trouble):
    people = range(101, 106)
    bot.model.trouble = trouble
    for person in people:
        await bot.chat.say(person, f"MSG{person}X", files=[PHOTO])
        await told(bot, person)
    await several_probes(bot)
    assert len(bot.model.turns) == 2
    assert [name for name, _ in bot.chat.requests].count("getFile") == len(people)

    bot.configure(limits={"concurrent_turns": 1})
    await until(lambda: bot.bot.config.limits.concurrent_turns == 1)
    bot.model.trouble = None
    await bot.settled()
    assert [turn.said for turn in bot.model.turns[2:]] == [f"MSG{person}X" for person in people]
    for person in people:
        assert bot.chat.texts(user=person) == [HELD_UP, f"Noted. MSG{person}X"]


async def test_a_person_is_told_once_in_each_outage(bot):
    for outage in (1, 2):
        bot.model.trouble = DOWN
        await bot.chat.say(101, "MSG1X")
        await until(lambda: bot.chat.texts(user=101)[-1:] == [HELD_UP])
        await bot.chat.say(101, "MSG2X")
        await bot.chat.say(101, "MSG3X", group=1)
        await several_probes(bot)
        bot.model.trouble = None
        await bot.settled()
        assert bot.chat.texts(user=101).count(HELD_UP) == outage
        assert bot.chat.texts(group=1) == ["Noted. MSG3X"] * outage
    assert re.findall(r"MSG\dX", str(bot.chat.texts(user=101))) == ["MSG1X", "MSG2X"] * 2


async def test_members_who_wait_behind_another_are_told_and_strangers_are_not(world):
    await world.start(platforms={"telegram": {"allow": [101, 102]}})
    world.model.trouble = DOWN
    for person in (101, 103, 102, 102, 101):
        await world.chat.say(person, f"MSG{person}X", group=1)
    await until(lambda: len(world.chat.texts(group=1)) == 2)
    await several_probes(world)
    assert world.chat.texts(group=1) == [HELD_UP, HELD_UP]


async def test_retry_after_holds_for_everybody_until_the_settings_change(bot):
    bot.model.queue.append(Failure(429, retry_after=600))
    for person in (101, 102):
        await bot.chat.say(person, "MSG1X")
        await told(bot, person)
    assert bot.model.received == 1
    bot.configure(model={"max_tokens": 1000})
    await bot.settled()
    assert bot.chat.texts(user=102) == [HELD_UP, "Noted. MSG1X"]


@pytest.mark.parametrize("trouble", [DOWN, Failure(401), Failure(500)], ids=str)
async def test_requests_that_always_fail_hold_up_nobody_else(bot, trouble):
    bot.model.script = lambda request: trouble if "jinx" in request.said else acknowledge(request)
    for person in (101, 102, 103):
        await bot.chat.say(person, "jinx")
        await told(bot, person)
    await bot.chat.say(104, "MSG1X")
    assert await until(lambda: bot.chat.texts(user=104)) == ["Noted. MSG1X"]
    assert bot.bot.model.outages.current == []


async def test_a_reply_that_always_breaks_off_is_not_paid_for_ever(bot, monkeypatch):
    monkeypatch.setattr(outages, "_MAX_BREAKS", 2)
    bot.model.script = lambda request: BROKEN if "jinx" in request.said else acknowledge(request)
    await bot.chat.say(101, "jinx")
    await until(lambda: NOTICES["rejected"] in bot.chat.texts(user=101))
    assert len(bot.model.turns) == 4
    assert await bot.ask(101, "MSG1X") == "Noted. MSG1X"


async def test_an_overload_that_lets_the_probe_through_is_shared_too(bot, monkeypatch):
    monkeypatch.setattr(outages, "_CROWD", 3)
    monkeypatch.setattr(outages, "OUTAGE_BACKOFF", Backoff(first=600, longest=600))
    bot.model.script = Failure(429)
    for person in (101, 102, 103):
        await bot.chat.say(person, "hello")
        await told(bot, person)
    await bot.chat.say(104, "MSG1X")
    await told(bot, 104)
    assert not any("MSG1X" in turn.said for turn in bot.model.turns)


async def test_the_admins_hear_once_of_a_long_outage_and_not_of_a_short_one(bot, monkeypatch):
    bot.model.trouble = Failure(503, "Upstream is restarting")
    await bot.chat.say(101, "hello")
    await several_probes(bot)
    assert not bot.chat.texts(user=ADMIN)
    monkeypatch.setattr(model_watch, "LONG_OUTAGE", 0)
    await until(lambda: bot.chat.texts(user=ADMIN))
    await several_probes(bot)
    [news] = bot.chat.texts(user=ADMIN)
    assert "claude-sonnet-5-6" in news and "Upstream is restarting" in news


async def test_undo_takes_back_a_message_that_is_held(bot):
    bot.model.trouble = DOWN
    await bot.chat.say(101, "never mind")
    await told(bot, 101)
    await bot.chat.command(101, "undo")
    await bot.settled()
    assert await bot.rows("SELECT text FROM messages") == []
