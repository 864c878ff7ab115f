"""What the bot says to send works as written, and it reports only what a command has done."""

import re

import pytest

from gateway.commands import registry
from tests.fakes import discord, slack
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.gateway.chats.driving import asked, held, on, spoken
from tests.gateway.chats.test_buttons import ASKING, repeat_result
from tests.gateway.chats.test_community import privately
from tests.gateway.chats.test_moderation import is_answered
from tests.world import ADMIN

MIRA, TOBIN, OTHER_BOT = 101, 102, 900


async def typed(world, user, text, **where):
    """Send a text just as it is, and return what the bot then wrote in that chat."""
    seen = {"group": where["group"]} if where else {"user": user}
    before = len(world.chat.texts(**seen))
    await world.chat.say(user, text, mention=False, **where)
    await until(lambda: len(world.chat.texts(**seen)) > before)
    await world.settled()
    return "\n".join(world.chat.texts(**seen)[before:])


async def standings(world):
    return await world.rows("SELECT account, standing FROM accounts WHERE standing != ''")


async def test_every_command_in_the_help_reaches_the_bot_as_written(bot):
    listed = re.findall(r"(?m)^\S ([/!][a-z]+)", await bot.ask(ADMIN, "/help"))
    assert len(listed) > 25
    for command in listed:
        assert "don't know that command" not in await typed(bot, ADMIN, command)
    assert not bot.model.turns


async def test_a_confirmation_works_as_written(bot):
    await bot.ask(MIRA, "my diagnosis is gout")
    advice = re.search(r"[/!]forget yes", await bot.ask(MIRA, "/forget gout"))[0]
    assert "forgotten" in await typed(bot, MIRA, advice)
    assert not await spoken(bot)


async def test_the_model_is_shown_commands_only_as_they_work_there(bot, platform):
    await bot.ask(MIRA, "/incognito")
    await bot.ask(MIRA, "hello")
    await bot.ask(MIRA, "hello", group=1)
    prefix = "!" if platform == "slack" else "/"
    for turn, last in zip(bot.model.turns, ("incognito", "retract"), strict=True):
        written = re.findall(r"(?<![\w<])([/!])([a-z]+)", turn.text)
        commands = {sign + name for sign, name in written if registry.find(name)}
        assert {prefix + "forget", prefix + last} <= commands
        assert all(command.startswith(prefix) for command in commands)


async def test_advice_to_reply_with_a_command_says_how_that_is_done_there(bot, platform):
    bot.model.queue += ["Sow in May.", "Water daily."]
    question = await asked(bot, MIRA, "when?", group=1)
    wrong = bot.chat.last_reply()
    await asked(bot, MIRA, "and then?", group=1, thread=question)

    advice = await bot.ask(ADMIN, "/answer", group=1) + "".join(bot.chat.texts(user=ADMIN))
    assert ("forward the message" in advice) == (platform == "slack")
    assert ("start the command with `!`" in advice) == (platform == "discord")
    command = "/retract" if platform == "telegram" else "!retract"
    outcome = await typed(bot, ADMIN, command, group=1, thread=question, reply_to=wrong)
    assert "out of my memory" in outcome
    answers = await bot.rows("SELECT text FROM messages WHERE role = 'assistant' ORDER BY id")
    assert answers == [("[retracted]",), ("Water daily.",)]


@on("slack")
async def test_an_approval_outside_a_thread_can_be_typed_as_advised(world):
    chat = world.chat
    await world.start(mcp={"s": ASKING})
    world.model.queue += [tool("s__echo", bed=4), repeat_result]
    await chat.command(MIRA, "water bed four", group=1)
    await until(lambda: "`/rapport ask yes`" in "".join(chat.texts(group=1)))
    await chat.command(MIRA, "ask yes", group=1)
    await until(lambda: chat.texts(group=1)[-1].startswith("Result:"))
    assert "did not run" not in chat.texts(group=1)[-1]


@on("slack")
async def test_slack_delivers_no_typed_slash_but_does_take_advice_pasted_as_code(bot):
    await bot.chat.say(MIRA, "/forget all")
    assert "fresh session" in await typed(bot, MIRA, "`!new`")
    assert len(bot.chat.texts(user=MIRA)) == 1


@on("slack")
async def test_an_unseen_answer_advises_an_unseen_command(bot):
    await bot.ask(MIRA, "my diagnosis is gout")
    assert "`/rapport forget yes`" in await bot.ask(MIRA, "/forget gout", group=1)
    assert "forgotten" in await bot.ask(MIRA, "/forget yes", group=1)
    assert not bot.chat.messages[bot.chat.group_id(1)]


async def test_full_width_commands_work(bot):
    await bot.ask(MIRA, "my diagnosis is gout")
    assert "Start a fresh session" in await typed(bot, MIRA, "／help")
    assert "my diagnosis" in await typed(bot, MIRA, "／forget　gout")
    assert "forgotten" in await typed(bot, MIRA, "／ｆｏｒｇｅｔ　ｙｅｓ")
    assert len(bot.model.turns) == 1


async def test_a_command_for_another_bot_or_from_one_is_not_obeyed(bot, platform):
    chat = bot.chat
    release = held(bot, "A long story.")
    await chat.say(MIRA, "tell a story", group=1)
    await until(lambda: bot.model.turns)
    playing = await chat.say(OTHER_BOT, "Now playing", group=1, mention=False, bot=True)
    stop = "/stop" if platform == "telegram" else "!stop"
    await chat.say(OTHER_BOT, stop, group=1, bot=True)
    await chat.say(MIRA, stop, group=1, mention=False, reply_to=playing)
    await chat.say(
        MIRA, "/stop@music_bot" if platform == "telegram" else stop, group=1, mention=False
    )
    await chat.command(TOBIN, "stop", group=1)  # its answer shows that the others have been read
    await until(lambda: "nothing to stop" in "".join(chat.texts(group=1) + bot.ephemeral(TOBIN)))
    release.set()
    await bot.settled()
    replies = [text for text in chat.texts(group=1) if "nothing to stop" not in text]
    assert replies == ["A long story."]


@on("discord")
async def test_a_typed_command_needs_no_mention(bot):
    assert "fresh session" in await bot.ask(MIRA, "!new", group=1, mention=False)
    assert "fresh session" in await bot.ask(MIRA, "!new", group=1)
    assert "nothing to stop" in await bot.ask(MIRA, "!stop", group=1)
    question = await bot.chat.say(TOBIN, "Where is the shed?", group=1, mention=False)
    assert "Saved" in await typed(bot, ADMIN, "!answer By the gate", group=1, reply_to=question)


@on("discord")
@pytest.mark.parametrize("command", ["allow", "block", "grant member"])
async def test_a_role_a_server_or_a_channel_is_not_taken_for_a_person(bot, command):
    await bot.chat.add_channel(1)
    channel = bot.chat.group_id(1)
    for named in (f"<@&{discord.GARDENERS}>", discord.GUILD, f"<#{channel}>", "discord:7"):
        assert "No person has" in await bot.ask(ADMIN, f"/{command} {named}")
    assert await standings(bot) == []


@on("slack")
async def test_an_id_that_is_nobodys_or_cannot_be_looked_up_changes_nothing(bot):
    await bot.ask(ADMIN, "/help")
    assert "No person has" in await bot.ask(ADMIN, "/block U0NOBODY")
    for named in ("<!subteam^S0TEAM|@team>", slack.TEAM, "<#C00000001|group-1>"):
        assert "Name an account" in await bot.ask(ADMIN, f"/allow {named}")
    bot.chat.fail("users.info", "internal_error")
    assert "changed nothing" in await bot.ask(ADMIN, "/block U0SOMEBODY")
    assert await standings(bot) == []


@on("slack")
async def test_somebody_from_another_organisation_is_blocked_as_who_they_are(bot):
    user_id = bot.chat.user_id(TOBIN)
    bot.chat.users[user_id] = {"id": user_id, "team_id": "T0OTHER"}
    assert f"slack:T0OTHER:{user_id}" in await bot.ask(ADMIN, f"/block <@{user_id}|tobin>")
    assert not await is_answered(bot, TOBIN, group=1)
    await bot.ask(ADMIN, f"/unblock <@{user_id}|tobin>")
    assert await is_answered(bot, TOBIN, group=1)


@pytest.mark.parametrize("named", ["@tobin", "@everyone", "-1001234567890", "101 102"])
async def test_what_is_not_one_persons_id_changes_nothing(bot, named):
    for command in ("allow", "block"):
        assert "changed nothing" in await bot.ask(ADMIN, f"/{command} {named}")
    assert await standings(bot) == []


@on("telegram")
async def test_a_member_who_is_picked_by_name_is_the_one_blocked(bot):
    tobin = {"id": TOBIN, "is_bot": False, "first_name": "Tobin", "last_name": "Ash"}
    entities = [
        {"type": "bot_command", "offset": 0, "length": 6},
        {"type": "text_mention", "offset": 7, "length": 9, "user": tobin},
    ]
    await bot.chat.say(ADMIN, "/block Tobin Ash", group=1, mention=False, entities=entities)
    await until(lambda: standings(bot))
    assert await standings(bot) == [(f"telegram:{TOBIN}", "blocked")]


async def test_a_bot_is_not_let_in(bot, platform):
    said = await bot.chat.say(OTHER_BOT, "beep", group=1, mention=False, bot=True)
    await bot.chat.say(ADMIN, "/allow", group=1, reply_to=said)
    await until(lambda: "is a bot" in "".join(bot.chat.texts(user=ADMIN)))
    if platform != "telegram":
        assert "is a bot" in await bot.ask(ADMIN, f"/allow {bot.chat.user_id(OTHER_BOT)}")
    assert await standings(bot) == []


@on("telegram")
async def test_an_id_that_cannot_be_checked_is_taken_with_a_warning(bot):
    assert "Check the id" in await privately(bot, ADMIN, "/allow 555")
    await bot.ask(MIRA, "hello")
    assert "Check the id" not in await privately(bot, ADMIN, "/block 101")
