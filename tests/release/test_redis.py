"""Today's code finishes the work that the release left in Redis when it was killed."""

import json
from collections import Counter

import pytest

from tests import redis_server
from tests.fakes import discord, model
from tests.fakes.loopback import until
from tests.release.driving import export, start
from tests.release.people import ADMIN, GARDEN, INES, KITCHEN, MIRA, NOOR, PIA, STRANGER, TOBIN
from tests.release.program import report


@pytest.fixture
async def killed(upgraded, sample):
    async with redis_server.running() as redis:
        await sample.load_redis(redis.client)
        upgraded.configure(redis={"url": redis.url})
        yield upgraded
        await upgraded.stop()


def answer_as_before(request):
    """A model that is asked Tobin's question afresh makes its tool call again."""
    if "MSG2X" in request.said and not request.results:
        return model.tool("remind", text="Sharpen the shears", at="2070-04-01T09:00+00:00")
    return model.acknowledge(request)


async def test_the_work_in_flight_is_finished_once(killed, home, sample):
    killed.model.script = answer_as_before
    bot = await start(killed)
    chat = bot.chat
    garden = "\n".join(chat.texts(group=GARDEN))
    kitchen = "\n".join(chat.texts(group=KITCHEN))

    # Wren's MSG4X was withdrawn.
    answered = Counter(model.MARKER.findall(garden + kitchen))
    assert answered == dict.fromkeys(["MSG1X", "MSG2X", "MSG3X", "MSG5X", "MSG6X"], 1)
    assert not any("truffles" in request.text for request in bot.model.requests)

    (resumed,) = [turn for turn in bot.model.turns if "MSG2X" in turn.said]
    assert "Sharpen the shears" in resumed.results[0]
    assert garden.count("Shut the gate") == 1
    assert "pruning" in garden, "the /skills that was waiting"
    reply = [turn for turn in bot.model.turns if "MSG3X" in turn.said][-1]
    assert "Bring a ladder" in reply.text and "The fair is on Monday" in reply.newest
    assert "messages in a minute" in kitchen

    assert [text[:10] for text in chat.texts(user=MIRA)] == ["Part two. ", "Part three"]
    ((_, content),) = chat.uploads(user=INES)
    assert "The gate is green" in str(json.loads(content)["messages"])
    assert f"telegram:{STRANGER}" in chat.texts(user=ADMIN)[0]
    queues = (await report(home, "status"))["queues"]
    assert queues["inbox"] == 0 and queues["outbox"] == 0

    assert (await bot.ask(TOBIN, "/reminders")).count("Sharpen the shears") == 1
    overheard = str((await export(bot, PIA))["messages"])
    assert "on Sunday" in overheard and "on Monday" not in overheard
    assert "Recipes" not in overheard

    # Two confirmations that were still open.
    await bot.ask(NOOR, "/forget yes")
    assert "medlar" not in str((await export(bot, NOOR))["messages"])
    assert "/link yes" in await bot.ask(PIA, f"/link {sample.read('facts.json')['link_code']}")


async def test_discord_catches_up_from_its_bookmark_in_a_followed_thread(killed, sample):
    fake = await killed.add_platform("discord")
    opening = discord.Said(sample.read("facts.json")["followed_thread"], fake.group_id(GARDEN))
    await fake.add_thread(GARDEN, 1, starter=opening)
    await fake.say(TOBIN, "While you were away MSG7X", group=GARDEN, thread=1, mention=False)

    bot = await start(killed)

    await until(lambda: fake.texts(group=GARDEN, thread=1) == ["Noted. MSG7X"])
    (turn,) = [turn for turn in bot.model.turns if "MSG7X" in turn.said]
    assert "Let us talk about compost" in turn.text
