"""Thumbs, retractions and a moderator's answer, on each platform's own library."""

import re

import pytest

from tests.fakes.loopback import until
from tests.gateway.chats.driving import asked, on
from tests.gateway.chats.test_community import privately
from tests.world import ADMIN

MIRA, TOBIN = 101, 102
KILN = "how do I reset the kiln?"
WRONG = "Try SECRETwrong."


async def answered(bot, answer=WRONG, **where):
    """Return handles on the question, and on the last part of its answer."""
    bot.model.queue.append(answer)
    question = await asked(bot, MIRA, KILN, **where)
    return question, bot.chat.last_reply()


async def votes_become(bot, *thumbs):
    async def match():
        return await bot.rows("SELECT thumb FROM votes ORDER BY id") == [(one,) for one in thumbs]

    await until(match)


async def is_forgotten(bot):
    return "SECRETwrong" not in str(await bot.rows("SELECT text FROM messages"))


@pytest.mark.parametrize("where", [{}, {"group": 1}], ids=["direct", "group"])
async def test_a_thumb_is_counted_and_taken_back(bot, where):
    question, answer = await answered(bot, **where)
    await bot.chat.react(MIRA, question, "👎")
    await bot.chat.react(MIRA, answer, "🎉")
    await bot.chat.react(MIRA, answer, "👎")
    await votes_become(bot, "down")
    await bot.chat.react(MIRA, answer, "👎", added=False)
    await bot.chat.react(MIRA, answer, "👍")
    await votes_become(bot, "up")


@on("discord", "slack")
async def test_a_vote_stays_while_a_thumb_of_another_skin_tone_does(bot):
    _, answer = await answered(bot, group=1)
    await bot.chat.react(TOBIN, answer, "👎")
    await bot.chat.react(TOBIN, answer, "👎🏽")
    await votes_become(bot, "down", "down")
    assert "1 👎" in await privately(bot, ADMIN, "/questions", group=1)
    await bot.chat.react(TOBIN, answer, "👎", added=False)
    await votes_become(bot, "down")


@on("discord")
async def test_a_moderator_can_clear_everybodys_reactions(bot):
    _, answer = await answered(bot, group=1)
    for user, emoji in [(MIRA, "👎"), (TOBIN, "👎"), (ADMIN, "👍")]:
        await bot.chat.react(user, answer, emoji)
    await votes_become(bot, "down", "down", "up")
    await bot.chat.clear_reactions(answer, "🎉")
    await bot.chat.clear_reactions(answer, "👎")
    await votes_become(bot, "up")
    await bot.chat.clear_reactions(answer)
    await votes_become(bot)


@on("slack")
async def test_an_app_from_an_older_manifest_works_without_votes(world):
    world.chat.scopes.remove("reactions:read")
    world.chat.subscriptions -= {"reaction_added", "reaction_removed"}
    await world.start()
    assert await world.ask(MIRA, "hello") == "Noted."
    assert world.bot.metrics.platforms["slack"] == ("listening", "")


async def test_a_moderators_answer_comes_in_the_askers_thread(bot, platform):
    where = {"thread": 5} if platform == "telegram" else {}  # elsewhere the bot opens one
    question, answer = await answered(bot, group=1, **where)
    await bot.chat.react(TOBIN, answer, "👎")
    await votes_become(bot, "down")
    id = re.search(r"#(\d+)", await privately(bot, ADMIN, "/questions", group=1))[1]
    await bot.ask(ADMIN, f"/questions answer {id} Hold the red button.", group=1)
    await until(lambda: "red button" in str(bot.chat.texts(group=1, thread=question)))
    await bot.settled()
    [relayed] = [text for text in bot.chat.texts(group=1) if "red button" in text]
    assert "a moderator" in relayed and KILN in relayed


@on("telegram")
async def test_a_direct_chats_question_goes_to_the_one_community_that_its_asker_chooses(world):
    north, south = (f"telegram:{world.chat.group_id(group)}" for group in (1, 2))
    await world.start(communities={"north": [north], "south": [south]})
    for group in (1, 2):
        await until(lambda group=group: world.chat.texts(group=group))  # that it has opened
    _, answer = await answered(world)
    await world.chat.react(MIRA, answer, "👎")
    await until(lambda: "/questions yes south" in world.chat.texts(user=MIRA)[-1])
    assert "moderators of south" in await world.ask(MIRA, "/questions yes south")
    for group in (1, 2):
        await world.ask(ADMIN, "/questions", group=group)
    assert [KILN in text for text in world.chat.texts(user=ADMIN)[-2:]] == [False, True]


async def test_retract_works_as_a_reply_to_any_part_of_a_long_answer(bot):
    _, last_part = await answered(bot, f"{WRONG} " + "And so on. " * 1200, group=1)
    assert "SECRETwrong" not in bot.chat.texts(group=1)[-1]
    await answered(bot, "Ask a potter.", group=1)
    thread = {} if bot.chat.platform == "telegram" else {"thread": last_part}
    await bot.chat.say(ADMIN, "/retract", group=1, reply_to=last_part, **thread)
    await until(lambda: is_forgotten(bot))
    assert "Ask a potter." in str(await bot.rows("SELECT text FROM messages"))


@on("discord", "slack")
@pytest.mark.parametrize("where", [{}, {"group": 1}], ids=["direct", "group"])
async def test_deleting_the_bots_message_retracts_it(bot, where):
    _, answer = await answered(bot, **where)
    await bot.chat.delete(answer)
    await until(lambda: is_forgotten(bot))
    assert KILN in str(await bot.rows("SELECT text FROM messages"))


async def test_an_admin_is_told_that_a_groups_question_waits(bot, monkeypatch):
    monkeypatch.setattr("gateway.services.question_notices.GRACE_SECONDS", 0)
    await bot.ask(ADMIN, "hello", group=1)
    _, answer = await answered(bot, group=1)
    await bot.chat.react(TOBIN, answer, "👎")
    await votes_become(bot, "down")
    await bot.bot.question_notices.send_due()
    await bot.settled()
    [notice] = bot.chat.texts(user=ADMIN)
    assert "Questions are waiting" in notice and "group:" not in notice


@on("discord")
async def test_help_says_how_to_reply_with_a_command(bot):
    assert "start the command with `!`" in await bot.ask(ADMIN, "/help")
    _, wrong = await answered(bot, group=1)
    await answered(bot, "Ask a potter.", group=1)
    await bot.chat.say(ADMIN, "!retract", group=1, reply_to=wrong, thread=wrong)
    await until(lambda: is_forgotten(bot))
