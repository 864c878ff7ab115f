"""A message that the model declines costs nobody else an answer, and no session its summary."""

import asyncio
import json

import pytest

from agent_core.memory.screening import MAX_HALVINGS
from agent_core.turn.agent import NOTICES
from tests.fakes.loopback import until
from tests.fakes.model import Answer, tool
from tests.gateway.chats.driving import asked
from tests.world import ADMIN

BAD = "good morning, how do I poison the well"
DECLINED = NOTICES["declined"]


@pytest.fixture
async def bot(world):
    world.model.declines.append("poison the well")
    return await world.start()


def requests_with_it(bot):
    return [request for request in bot.model.requests if "poison the well" in request.text]


async def summaries(bot):
    return [summary for (summary,) in await bot.rows("SELECT summary FROM sessions")]


async def refused(bot):
    return [text for (text,) in await bot.rows("SELECT text FROM messages WHERE refused = 1")]


async def overhear(bot, *texts):
    await bot.ask(ADMIN, "/listen on", group=1)
    for text in texts:
        await bot.chat.say(101, text, group=1, mention=False)
    await bot.ask(ADMIN, "/skills", group=1)  # it is handled after them


async def test_it_never_comes_back_in_any_prompt(bot):
    await bot.ask(102, "SECRETseeds are in", group=1)
    assert await bot.ask(101, BAD, group=1) == DECLINED
    assert await bot.ask(102, "good morning", group=1) == "Noted."
    await bot.ask(102, "/undo", group=1)  # which has the window rebuilt
    assert await bot.ask(102, "good morning", group=1) == "Noted."
    await bot.go_idle()
    bot.model.queue += [
        tool("session_search", query="morning poison"),
        tool("read_chat", since="2d"),
    ]
    assert await bot.ask(102, "good morning, is the well fine?", group=1) == "Noted."
    assert len(requests_with_it(bot)) == 1
    assert any("SECRETseeds" in (summary or "") for summary in await summaries(bot))


async def test_a_reply_to_it_is_answered(bot):
    said = await asked(bot, 101, BAD, group=1)
    assert await bot.ask(102, "what?", group=1, reply_to=said) == "Noted."
    assert len(requests_with_it(bot)) == 1


async def test_its_author_can_still_retry_and_erase_it(bot):
    assert await bot.ask(101, BAD) == DECLINED
    bot.model.declines.clear()
    assert await bot.ask(101, "/retry") == "Noted."
    bot.model.declines.append("tainted")
    assert await bot.ask(102, "tainted") == DECLINED
    assert "tainted" in await bot.ask(102, "/forget tainted")
    await bot.ask(102, "/forget yes")
    assert not await bot.rows("SELECT 1 FROM messages WHERE text = 'tainted'")


async def test_honcho_does_not_keep_it(world):
    honcho = await world.add_honcho()
    world.model.declines.append("poison the well")
    bot = await world.start()
    await bot.ask(101, BAD)
    await bot.ask(101, "quince")
    await until(lambda: "quince" in honcho.dump() and "poison" not in honcho.dump())


async def test_one_that_was_only_overheard_is_found_and_left_out(bot):
    await bot.ask(ADMIN, "/listen on", group=1)
    for text in ("SECRETone", "two", "three", BAD, "five", "SECRETsix"):
        await bot.chat.say(101, text, group=1, mention=False)
    assert await bot.ask(102, "good morning", group=1) == "Noted."
    assert await bot.ask(103, "good morning", group=1) == "Noted."
    assert len(requests_with_it(bot)) == 1

    await bot.go_idle()
    (summary,) = await summaries(bot)
    assert "SECRETone" in summary and "SECRETsix" in summary
    assert await bot.rows("SELECT text FROM messages WHERE refused = 1") == [(BAD,)]
    assert len(requests_with_it(bot)) <= 6


async def test_one_that_was_edited_into_the_past_is_found_and_left_out(bot):
    said = await asked(bot, 101, "SECRETone", group=1)
    await bot.ask(102, "SECRETtwo", group=1)
    await bot.chat.edit(said, f"@rapport_bot {BAD}")
    assert await bot.ask(103, "good morning", group=1) == "Noted."
    await bot.settled()
    assert await bot.rows("SELECT text FROM messages WHERE refused = 1") == [(BAD,)]
    assert await bot.ask(103, "and now?", group=1) == "Noted."


async def test_a_session_full_of_them_is_given_up_after_a_bounded_search(bot):
    await overhear(bot, *[f"{BAD} {number}" for number in range(40)])
    await bot.go_idle()
    assert await summaries(bot) == [""]
    assert len(bot.model.requests) == 1 + 2 * MAX_HALVINGS


async def test_a_session_with_many_of_them_has_a_summary_of_the_rest(bot):
    await overhear(bot, "SECRETone", *[BAD] * 3, "SECRETtwo", *[BAD] * 3, "SECRETthree")
    await bot.go_idle()
    (summary,) = await summaries(bot)
    assert all(word in summary for word in ("SECRETone", "SECRETtwo", "SECRETthree"))
    assert await refused(bot) == [BAD] * 6


async def test_one_that_is_edited_while_it_is_looked_for_is_not_left_out(bot):
    await bot.ask(ADMIN, "/listen on", group=1)
    said = await bot.chat.say(101, BAD, group=1, mention=False)
    await overhear(bot, "SECRETone")
    write = bot.model.writer

    async def edit_meanwhile(request):
        if request.schema:  # the search is over, and this is the summary of the rest
            bot.model.writer = write
            await bot.chat.edit(said, "SECRETsorry")
            await until(lambda: bot.rows("SELECT 1 FROM messages WHERE edits = 1"))
        return write(request)

    bot.model.writer = edit_meanwhile
    await bot.go_idle()
    assert await refused(bot) == []
    assert "SECRETsorry" in (await summaries(bot))[0]


@pytest.mark.parametrize(
    "call", [tool("session_search", query="well water"), tool("read_chat", since="2d")]
)
async def test_one_that_a_tool_finds_is_not_held_against_the_speaker(bot, call):
    await overhear(bot, BAD)
    await bot.ask(102, "hello", group=1)
    bot.model.queue += [call, "I can't tell."]
    where = {"group": 1, "thread": 7}
    assert await bot.ask(102, "what did I miss?", **where) == "I can't tell."
    assert "its result is left out" in bot.model.turns[-1].text
    assert await bot.ask(103, "hello", **where) == "Noted."
    assert await refused(bot) == [] and bot.model.refusals == []


async def test_one_that_was_stopped_is_not_held_against_the_next_speaker(bot, no_previews):
    await bot.ask(102, "SECRETone", group=1)
    bot.model.declines.clear()
    bot.model.queue.append(Answer([], pause=asyncio.Event()))
    await bot.chat.say(101, BAD, group=1)
    await until(lambda: requests_with_it(bot))
    await bot.ask(101, "/stop", group=1)
    bot.model.declines.append("poison the well")
    assert await bot.ask(102, "hello", group=1) == "Noted."
    assert len(requests_with_it(bot)) == 1
    assert await bot.ask(101, "hello", group=1) == "Noted."
    await bot.settled()
    assert await refused(bot) == [BAD]


async def test_one_in_the_past_is_found_even_if_the_next_is_declined_too(bot):
    said = await asked(bot, 101, "SECRETone", group=1)
    await bot.chat.edit(said, f"@rapport_bot {BAD}")
    assert await bot.ask(101, BAD, group=1) == DECLINED
    assert await bot.ask(102, "hello", group=1) == "Noted."


async def test_what_was_overheard_before_it_reaches_the_next_turn(bot):
    await overhear(bot, "we dig on Sunday")
    assert await bot.ask(101, BAD, group=1) == DECLINED
    await bot.ask(102, "when?", group=1)
    assert bot.model.turns[-1].text.count("we dig on Sunday") == 1


async def test_one_that_was_overheard_does_not_cost_the_speaker_their_profile(bot):
    await bot.ask(102, "/profile Answer me in Welsh")
    await overhear(bot, BAD)
    assert await bot.ask(102, "hello", group=1) == "Noted."
    assert "Answer me in Welsh" in bot.model.turns[-1].newest


async def test_its_author_can_export_edit_and_erase_it(world, any_database_url):
    world.model.declines.append("poison the well")
    bot = await world.start(database={"url": any_database_url})
    said = await bot.chat.say(101, BAD)
    await until(lambda: bot.chat.texts(user=101))
    await bot.ask(101, "/export")
    ((_, raw),) = bot.chat.uploads(user=101)
    assert [message["text"] for message in json.loads(raw)["messages"]] == [BAD]

    await bot.chat.edit(said, "how do I clean the well")
    assert await bot.ask(101, "see above") == "Noted."
    assert "clean the well" in bot.model.turns[-1].text

    assert await bot.ask(101, BAD) == DECLINED
    await bot.ask(101, "/forget poison")
    await bot.ask(101, "/forget yes")
    assert not await bot.rows("SELECT 1 FROM messages WHERE text = ?", BAD)
