"""A question leaves a direct chat only on its asker's yes, in words that they have seen."""

import asyncio

import pytest

from agent_core.memory.questions import asking
from tests.fakes.instant import SPACE
from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks, tool
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.questions.desk import KILN

PRIVATE = "my SECRETdivorce has me distracted, and the kiln is stuck"
NOT_OFFERED = "waiting for your yes"


def tools_offered(desk):
    return [tool["name"] for tool in desk.model.turns[-1].body["tools"]]


@pytest.mark.parametrize("yes", ["Yes!", "/questions yes"])
async def test_a_yes_lists_the_words_that_were_shown_and_nothing_else(desk, yes):
    offer = await desk.stump(MIRA, PRIVATE, name="SECRETname")
    assert f"```\n{KILN}\n```" in offer and "moderators of `garden`" in offer
    assert await desk.listed() == []
    assert "passed it on" in await desk.say(MIRA, yes)
    [line] = await desk.listed()
    assert line.endswith(f"`{KILN}` (1 person, a direct chat)")
    assert "SECRET" not in await desk.moderate(f"/questions show {await desk.first_id()}")


@pytest.mark.parametrize("instead", ["no", "/questions no", "something else", "/undo"])
async def test_anything_else_ends_the_offer(desk, instead):
    await desk.stump(MIRA, PRIVATE)
    await desk.say(MIRA, instead)
    assert NOT_OFFERED in await desk.say(MIRA, "/questions yes")
    assert await desk.world.rows("SELECT * FROM questions") == []


async def test_an_offer_expires_and_is_nobody_elses(desk, monkeypatch):
    await desk.stump(MIRA, PRIVATE)
    assert NOT_OFFERED in await desk.say(TOBIN, "/questions yes")
    monkeypatch.setattr(asking, "OFFER_SECONDS", 0)
    assert NOT_OFFERED in await desk.say(MIRA, "/questions yes")


@pytest.mark.parametrize("early", [["yes"], ["/questions yes"], ["/stop", "/questions yes"]])
async def test_a_yes_from_before_the_offer_was_shown_does_not_count(desk, early):
    release = asyncio.Event()
    held = Answer(blocks("I don't know."), pause=release)
    desk.model.queue += [tool("ask_moderators", question=KILN), held]
    desk.chat.post(MIRA, PRIVATE)
    await until(lambda: not desk.model.queue)
    for text in early:
        answer = desk.chat.post(MIRA, text)
        await until(lambda: desk.chat.drained)
        if text == "/stop":
            await answer
    release.set()
    await desk.handled()
    assert await desk.listed() == []


async def test_one_yes_does_not_answer_two_offers(desk):
    desk.model.queue.append(tool("offer_profile", text="Be brief."))
    await desk.stump(MIRA, PRIVATE)
    assert "two things" in await desk.say(MIRA, "yes")
    assert await desk.listed() == []
    assert "passed it on" in await desk.say(MIRA, "/questions yes")


async def test_a_thumbs_down_offers_the_askers_own_words(desk):
    asked = await desk.answered(MIRA, KILN, "Kick it.")
    await desk.react(MIRA, asked, "down")
    await desk.react(MIRA, asked, "down")
    assert [KILN in text for text in desk.chat.texts(MIRA)] == [False, True]
    assert await desk.listed() == []
    await desk.say(MIRA, "yes")
    assert "1 👎, a direct chat" in (await desk.listed())[0]
    await desk.react(MIRA, asked, "down", added=False)
    assert await desk.listed() == []


async def test_incognito_saves_nothing(desk):
    await desk.say(MIRA, "/incognito")
    assert "Shall I" not in await desk.stump(MIRA, PRIVATE)
    assert "incognito" in desk.model.turns[-1].results[0]
    await desk.react(MIRA, desk.chat.newest_id, "down")
    for table in ("questions", "votes"):
        assert await desk.world.rows(f"SELECT * FROM {table}") == []


async def test_the_tool_is_offered_only_where_there_are_moderators(apart):
    await apart.say(MIRA, "hello", "dev")
    assert "ask_moderators" in tools_offered(apart)
    asked = await apart.answered(MIRA, KILN, "Kick it.")
    assert "ask_moderators" not in tools_offered(apart)
    await apart.react(MIRA, asked, "down")
    assert apart.chat.texts(MIRA) == ["Kick it."]

    await apart.reconfigure(communities={"garden": [SPACE]})
    await apart.say(MIRA, "hello again")
    assert "ask_moderators" in tools_offered(apart)


async def test_a_question_goes_only_to_a_community_that_its_asker_is_in_now(desk):
    await desk.stump(MIRA, PRIVATE)
    assert "can't confirm" in await desk.say(MIRA, "/questions yes orchard")
    desk.chat.left.add(MIRA)
    await desk.chat.readers_changed(MIRA)
    assert "can't confirm" in await desk.say(MIRA, "yes")
    assert await desk.listed() == []
