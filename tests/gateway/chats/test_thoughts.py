"""One thought in several messages, and an edit that adds a forgotten mention."""

import asyncio
import time

import pytest

from gateway.conversation import afterthoughts, scheduling
from gateway.platforms import intake, pieces
from tests.fakes.loopback import until
from tests.fakes.model import acknowledge, tool
from tests.gateway.chats.driving import asked, flush, held, on, spoken

NEWS = "The bridge is closed MSG2X"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A slow machine must not part two messages that are sent one right after the other."""
    monkeypatch.setattr(afterthoughts, "SOON", 30)
    monkeypatch.setattr(pieces, "UNMARKED_GAP", 30)
    monkeypatch.setattr(intake, "_FORWARDING_SECONDS", 30)


async def forward(world, platform, **where):
    chat = world.chat
    if platform == "telegram":
        origin = {"type": "hidden_user", "sender_user_name": "Tobin", "date": 1_700_000_000}
        return await chat.say(101, NEWS, mention=False, forward_origin=origin, **where)
    if platform == "slack":
        card = {"is_share": True, "author_id": chat.user_id(101), "text": NEWS, "ts": "1.000100"}
        return await chat.say(101, "", mention=False, attachments=[card], **where)
    original = {"type": 0, "content": NEWS, "embeds": [], "attachments": [], "mentions": []}
    original |= {"timestamp": "2026-01-01T00:00:00+00:00", "edited_timestamp": None}
    return await chat.say(
        101,
        "",
        mention=False,
        message_reference={"type": 1, "channel_id": chat.group_id(2), "message_id": "1"},
        message_snapshots=[{"message": original}],
        **where,
    )


def thinking(world):
    """Have the model write nothing for its next request."""

    async def think(request):
        await asyncio.Event().wait()

    world.model.queue.append(think)


async def two_are_waiting(world):
    await world.queued(2)
    await asyncio.sleep(0.1)  # in which a turn could start over


async def answers(world, **where):
    await until(lambda: len(world.model.turns) > 1)
    await world.settled()
    return world.chat.texts(user=101, **where)


@pytest.mark.parametrize("group", [None, 1])
async def test_a_question_and_then_a_forward_get_one_answer(bot, platform, group):
    await bot.ask(101, "hello")
    bot.model.requests.clear()
    before = bot.chat.texts(user=101, group=group)
    held(bot, "Is what still true?")
    await bot.chat.say(101, "Is this still true? MSG1X", group=group)
    await until(lambda: bot.model.turns)  # it has waited for nothing
    await asyncio.sleep(0.3)  # and may be shown as a preview by now
    await forward(bot, platform, group=group)

    (answer,) = (await answers(bot, group=group))[len(before) :]
    assert answer.startswith("Noted. MSG1X")
    prompt = bot.model.turns[-1].text
    assert prompt.count("MSG1X") == 1 and "MSG2X" in prompt
    assert len(await bot.rows("SELECT DISTINCT turn FROM messages")) == 2

    if group is None or platform == "telegram":  # elsewhere a mention opens a new thread
        await asked(bot, 101, "thanks", group=group)
        assert bot.model.turns[-1].text.count("Is this still true?") == 1


async def test_a_forward_and_then_a_mention_are_read_together(bot, platform):
    await forward(bot, platform, group=1)
    await asked(bot, 101, "Is this still true? MSG1X", group=1)
    (request,) = bot.model.turns
    assert "MSG2X" in request.newest


async def test_a_file_after_a_mention_is_read_but_chatter_is_not(bot):
    thinking(bot)
    await bot.chat.say(101, "What is in this? MSG1X", group=1)
    await until(lambda: bot.model.turns)
    notes = ("notes.txt", "text/plain", b"quince")
    await bot.chat.say(101, "", group=1, mention=False, files=[notes])
    await bot.chat.say(101, "lunch, anybody?", group=1, mention=False)
    await bot.chat.say(102, "medlar", group=1, mention=False, files=[notes])
    assert await answers(bot, group=1) == ["Noted. MSG1X"]
    prompt = bot.model.turns[-1].text
    assert "quince" in prompt and "lunch" not in prompt and "medlar" not in prompt


async def test_a_link_that_is_shared_with_a_comment_gets_one_answer(bot):
    thinking(bot)
    await bot.chat.say(101, "Is this sound? MSG1X")
    await until(lambda: bot.model.turns)
    await bot.chat.say(101, "https://garden.example/MSG2X")
    assert await answers(bot) == ["Noted. MSG1X MSG2X"]


async def test_a_file_and_then_its_question_get_one_answer(bot):
    thinking(bot)
    await bot.chat.say(101, "", files=[("notes.txt", "text/plain", b"quince")])
    await until(lambda: bot.model.turns)
    await bot.chat.say(101, "What is in this? MSG1X")
    assert await answers(bot) == ["Noted. MSG1X"]
    assert bot.model.turns[-1].text.count("quince") == 1


async def test_many_forwards_cost_one_more_request_and_are_no_flood(world, platform, monkeypatch):
    monkeypatch.setattr(scheduling, "GATHER_SECONDS", 2)
    await world.start(limits={"messages_per_minute": 4})
    thinking(world)
    await world.chat.say(101, "Sum these up. MSG1X")
    await until(lambda: world.model.turns)
    for _ in range(8):
        await forward(world, platform)
        await asyncio.sleep(0.03)
    (answer,) = await answers(world)
    assert answer.startswith("Noted. MSG1X") and len(world.model.turns) == 2
    assert len(await spoken(world)) == 9


async def test_plain_text_does_not_hold_up_the_answer_before_it(bot):
    release = held(bot, "First.")
    await bot.chat.say(101, "MSG1X")
    await until(lambda: bot.model.turns)
    await bot.chat.say(101, "MSG2X")
    await two_are_waiting(bot)
    release.set()
    assert await answers(bot) == ["First.", "Noted. MSG2X"]


async def test_a_turn_that_has_used_a_tool_is_finished_first(bot, platform):
    bot.model.queue.append(tool("session_search", query="bridge"))
    release = held(bot, "First.")
    await bot.chat.say(101, "MSG1X")
    await until(lambda: len(bot.model.turns) == 2)
    await forward(bot, platform)
    await two_are_waiting(bot)
    release.set()
    first, second = await answers(bot)
    assert first == "First." and second == acknowledge(bot.model.turns[-1])


@on("telegram")
@pytest.mark.parametrize("group", [None, 1])
async def test_a_paste_that_is_cut_halfway_is_one_turn(bot, group):
    held(bot, "Half an answer.")
    await bot.chat.say(101, "MSG1X".ljust(2049, "a"), group=group)
    await until(lambda: bot.model.turns)
    await bot.chat.say(101, "the rest MSG2X", group=group, mention=False)
    assert await answers(bot, group=group) == ["Noted. MSG1X MSG2X"]


@on("telegram")
async def test_a_forward_that_comes_much_later_is_not_for_the_bot(bot, platform):
    await asked(bot, 101, "MSG1X", group=1, date=int(time.time()) - 60)
    await forward(bot, platform, group=1)
    await flush(bot)
    assert await spoken(bot) == ["MSG1X"]


@pytest.mark.parametrize("mode", ["mention", "listen"])
async def test_an_edit_that_adds_the_mention_is_answered_once(world, platform, mode):
    chat = world.chat
    await world.start(platforms={platform: {"chats": {chat.group_id(1): mode}}})
    said = await chat.say(101, "When is the harvest? MSG1X", group=1, mention=False)
    await flush(world)
    await chat.edit(said, "When is the harvest? MSG1X", mention=True)
    await until(lambda: "Noted. MSG1X" in chat.texts(group=1))
    await world.settled()

    await chat.edit(said, "When is the plum harvest? MSG1X", mention=True)

    async def revised():
        return await spoken(world) == ["When is the plum harvest? MSG1X"]

    await until(revised)
    await world.settled()
    (request,) = world.model.turns
    assert request.text.count("MSG1X") == 1
