import asyncio

import pytest

from gateway.background import summaries
from tests.fakes.loopback import until
from tests.fakes.model import Answer, Failure, blocks, summarise, tool

FILLER = "some words about the garden " * 12  # about 100 tokens


@pytest.fixture
async def bot(world):
    yield await world.start(session={"compress_at_tokens": 1000})
    assert world.model.refusals == []


async def talk_until_a_summary_is_asked(bot, first=0):
    asked = len(bot.model.writings)
    for number in range(first, first + 30):
        await bot.ask(101, f"SECRET{number}w {FILLER}")
        if len(bot.model.writings) > asked or await bot.bot.state.compressions.depth():
            await until(lambda: len(bot.model.writings) > asked)
            return number
    raise AssertionError("never compressed")


async def test_older_turns_become_a_summary_that_the_next_builds_on(bot):
    gate = asyncio.Event()
    bot.model.writer = lambda request: Answer(blocks(summarise(request)), pause=gate)
    bot.model.queue += [tool("skills_list"), "looked"]
    last = await talk_until_a_summary_is_asked(bot)
    assert await bot.ask(101, "meanwhile MSG1X") == "Noted. MSG1X"
    gate.set()
    await bot.settled()
    await bot.ask(101, "next")
    prompt = bot.model.turns[-1].text
    assert "In short. SECRET0w" in prompt and f"SECRET0w {FILLER[:20]}" not in prompt
    assert f"SECRET{last}w {FILLER.strip()}" in prompt and "meanwhile MSG1X" in prompt

    for _ in range(5):
        await bot.ask(101, "short")
    await bot.settled()
    assert len(bot.model.writings) == 1
    await talk_until_a_summary_is_asked(bot, 100)
    assert "In short. SECRET0w" in bot.model.writings[1].newest
    bot.model.queue += [tool("session_search", query="SECRET0w"), "found"]
    await bot.ask(101, "search")
    assert FILLER[:40] in bot.model.turns[-1].results[0]


@pytest.mark.parametrize("outcome", [Failure(400, "no"), Answer([]), "long " * 3000])
async def test_a_summary_that_fails_loses_nothing_and_is_not_tried_on_every_turn(bot, outcome):
    bot.model.writer = lambda request: outcome
    await talk_until_a_summary_is_asked(bot)
    await bot.settled()
    for _ in range(3):
        assert await bot.ask(101, "MSG1X") == "Noted. MSG1X"
    await bot.settled()
    assert len(bot.model.writings) == summaries.COMPRESSION_TRIES
    assert f"SECRET0w {FILLER.strip()}" in bot.model.turns[-1].text


async def test_one_huge_message_is_compressed_once_it_is_no_longer_the_newest(bot):
    await bot.ask(101, "hello")
    await bot.ask(101, "word " * 790)
    await bot.settled()
    assert bot.model.writings == []
    for _ in range(4):
        await bot.ask(101, "short")
        await bot.settled()
    assert len(bot.model.writings) == 1


async def test_a_turn_succeeds_if_the_window_overflows_first(world):
    await world.start()
    for number in range(8):
        await world.ask(101, f"SECRET{number}w {FILLER * 3}")
    world.model.window = len(world.model.turns[-1].text) // 4
    assert await world.ask(101, f"{FILLER} MSG1X") == "Noted. MSG1X"
    await world.settled()
    await world.ask(101, "next")
    assert "In short. SECRET0w" in world.model.turns[-1].text
    assert world.model.refusals == []


async def test_a_reply_that_overflows_is_asked_for_again_with_less(bot):
    await bot.ask(101, "one")
    bot.model.queue += [Answer(blocks("cut"), "model_context_window_exceeded"), "whole"]
    assert await bot.ask(101, "two") == "whole"


async def test_a_message_longer_than_the_window_is_clipped(world):
    await world.start()
    await world.ask(101, "measure")
    world.model.window = len(world.model.turns[0].text) // 4 + 600
    world.model.queue.append("I read the start.")
    assert await world.ask(102, "word " * 780) == "I read the start."
    assert "did not fit" in world.model.turns[-1].newest


async def test_compress_does_it_now(bot):
    assert "nothing to compress" in await bot.ask(101, "/compress")
    await bot.ask(101, f"SECRET1w {FILLER}")
    await bot.ask(101, "the newest")
    assert "summary" in await bot.ask(101, "/compress")
    await bot.ask(101, "next")
    prompt = bot.model.turns[-1].text
    assert "In short. SECRET1w" in prompt and "the newest" in prompt and FILLER[:30] not in prompt
