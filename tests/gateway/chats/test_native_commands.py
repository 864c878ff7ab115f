"""Questions, message menus and options through each platform's own commands."""

import pytest

from tests.fakes.discord import GARDENERS
from tests.fakes.loopback import until
from tests.gateway.chats.driving import asked, held, on, spoken
from tests.world import ADMIN

MIRA, TOBIN = 101, 102
NOTHING_TO_STOP = "I'm not writing a reply to you, so there is nothing to stop."


@on("discord", "slack")
async def test_a_question_is_seen_and_answered_in_its_channel_with_that_memory(world, platform):
    chat = world.chat
    await world.start(platforms={platform: {"chats": {chat.group_id(1): "all"}}})
    await world.ask(MIRA, "my diagnosis is gout")
    await world.ask(TOBIN, "the gate code is 4711", group=1, mention=False)
    assert await world.ask(MIRA, "/ask what is the code? MSG1X", group=1) == "Noted. MSG1X"
    turn = world.model.turns[-1]
    assert turn.said == "what is the code? MSG1X"
    assert "4711" in turn.text and "gout" not in turn.text
    await world.ask(TOBIN, "thanks", group=1, mention=False)
    assert len(world.model.turns) == 4  # Slack's copy of the question is not another one


@on("discord", "slack")
async def test_a_question_names_whom_it_mentions(bot):
    await bot.ask(TOBIN, "hello", group=1)
    await bot.ask(MIRA, f"/ask is <@{bot.chat.user_id(TOBIN)}> digging?", group=1)
    assert bot.model.turns[-1].said.lower() == "is @user102 digging?"


@on("slack")
@pytest.mark.parametrize(
    "question", ["where is the shed?", "why is the sky blue?", "new ideas for soup", "物置はどこ"]
)
async def test_what_is_no_command_is_a_question(bot, question):
    said = await bot.chat.command(MIRA, question, group=1)
    await until(lambda: bot.chat.texts(group=1) == ["Noted."])
    assert await spoken(bot) == [question]
    assert bot.chat.acknowledged[said.id] == {"response_type": "in_channel"}


@on("slack")
async def test_a_mistyped_command_is_not_shown_to_the_channel_as_a_question(bot):
    assert "froget" in await bot.ask(MIRA, "/froget my diagnosis", group=1)
    assert not bot.chat.messages[bot.chat.group_id(1)] and not bot.model.turns


@on("slack")
@pytest.mark.parametrize("typed", ["forget我的诊断", "Forget: my diagnosis", "profile：痛風です"])
async def test_a_command_with_no_space_after_it_is_not_shown_to_the_channel(bot, typed):
    await bot.chat.command(MIRA, typed, group=1)
    await until(lambda: "forget WORDS" in str(bot.ephemeral(MIRA)))
    assert not bot.chat.messages[bot.chat.group_id(1)] and not bot.model.turns


@on("discord")
async def test_no_ask_is_left_thinking(bot):
    release = held(bot, "First.")
    bot.model.queue += ["[SILENT]", "Third."]
    for question in ("one", "two", "three"):
        await bot.chat.command(MIRA, f"ask {question}", group=1)
    await until(lambda: len(bot.chat.sent(group=1)) == 3)
    release.set()
    await until(lambda: bot.chat.texts(group=1) == ["First.", "I have nothing to add.", "Third."])

    held(bot, "Fourth.")
    await bot.chat.command(MIRA, "ask four", group=1)
    await until(lambda: len(bot.model.turns) == 4)
    await bot.chat.command(MIRA, "stop", group=1)
    await until(lambda: bot.chat.texts(group=1)[-1] == "Stopped." and bot.ephemeral(MIRA))


@on("discord", "slack")
async def test_stop_in_a_channel_finds_ones_own_reply_in_its_thread(bot, platform):
    chat = bot.chat
    held(bot, "Mira's answer")
    question = await chat.say(MIRA, "a long story, please", group=1)
    await until(lambda: len(bot.model.turns) == 1)
    release = held(bot, "Tobin's answer")
    other = await chat.say(TOBIN, "another", group=1)
    await until(lambda: len(bot.model.turns) == 2)
    await until(lambda: chat.texts(group=1, thread=question))

    await chat.command(MIRA, "stop", group=2)
    await until(lambda: bot.ephemeral(MIRA) == [NOTHING_TO_STOP])
    await chat.command(MIRA, "stop please" if platform == "slack" else "stop", group=1)
    await until(lambda: bot.ephemeral(MIRA)[-1] == "Stopped.")
    await until(lambda: chat.texts(group=1, thread=question) == ["Stopped."])
    release.set()
    await until(lambda: chat.texts(group=1, thread=other) == ["Tobin's answer"])


@on("discord", "slack")
async def test_a_message_is_asked_about_from_its_menu(bot):
    notes = [("plan.txt", "text/plain", b"sow beans in May")]
    said = await bot.chat.say(TOBIN, "what does pH mean?", group=1, mention=False, files=notes)
    await bot.chat.shortcut(MIRA, "Ask about this", said)
    await until(lambda: bot.chat.texts(group=1) == ["Noted."])
    turn = bot.model.turns[0]
    assert 'note="the message being replied to">what does pH mean?' in turn.newest
    assert "sow beans in May" in turn.text


@on("slack")
async def test_a_message_from_where_the_bot_is_not_is_answered_directly(bot):
    said = await bot.chat.say(TOBIN, "what does pH mean?", group=1, mention=False)
    bot.chat.channels[said.channel]["is_member"] = False
    await bot.chat.shortcut(MIRA, "Ask about this", said)
    await until(lambda: bot.chat.texts(user=MIRA) == ["Noted."])
    assert "what does pH mean?" in bot.model.turns[0].newest


@on("discord", "slack")
async def test_an_answers_menu_explains_and_retracts_that_answer(world, platform):
    await world.start(platforms={platform: {"moderators": True}})
    question = await asked(world, MIRA, "first MSG1X", group=1)
    first = world.chat.last_reply()
    await asked(world, MIRA, "second MSG2X", group=1, thread=question)

    await world.chat.shortcut(MIRA, "Why this answer", first)
    [explanation] = await until(lambda: world.ephemeral(MIRA))
    assert "MSG1X" in explanation and "MSG2X" not in explanation

    await world.chat.shortcut(TOBIN, "Retract this answer", first, moderator=True)
    await until(lambda: len(world.chat.texts(group=1)) == 3)
    answers = await world.rows("SELECT text FROM messages WHERE role = 'assistant'")
    assert "MSG2X" in str(answers) and "MSG1X" not in str(answers)


@on("discord")
async def test_options_of_each_type_read_as_the_typed_command(world):
    chat = world.chat
    await world.start(platforms={"discord": {"moderators": True}})
    await world.ask(TOBIN, "hello", group=1)
    tobin = chat.user_id(TOBIN)
    blocked = await world.ask(MIRA, "/block", group=1, moderator=True, here=True, person=tobin)
    assert f"`discord:{tobin}` is blocked in" in blocked
    assert GARDENERS in await world.ask(ADMIN, "/grant role", role=GARDENERS)
    assert "group-1" in await world.ask(MIRA, "/catchup 2h", group=1, channel=chat.group_id(1))
    assert "this group" not in await world.ask(ADMIN, "/personality pirate", here=False)


@on("discord")
async def test_an_admin_whose_menu_lacks_a_command_can_still_give_it(bot):
    chat = bot.chat
    hidden = {one["name"] for one in chat.commands if one.get("default_member_permissions")}
    assert hidden >= {"allow", "block", "grant", "model", "community", "Retract this answer"}
    assert not hidden & {"ask", "me", "forget", "listen", "questions"}

    assert "Nobody is waiting" in await bot.ask(ADMIN, "/ask /allow", group=1)
    assert not chat.sent(group=1) and not bot.model.turns
    assert "Only an admin" in await bot.ask(MIRA, "/ask /allow", group=1)
    await chat.say(ADMIN, "/model", group=1, mention=False)  # as the app sends what it lacks
    await until(lambda: "The model is" in "".join(chat.texts(group=1)))
    assert "Nobody is waiting" in await bot.ask(ADMIN, "/allow")


@on("discord")
async def test_a_server_that_is_let_in_is_called_a_server(bot):
    server = f"everybody in the server `discord:{bot.chat.space}`."
    assert await bot.ask(ADMIN, "/grant server", group=1) == f"I now talk with {server}"
    assert f"I no longer let in {server}" in await bot.ask(ADMIN, "/revoke server", group=1)
