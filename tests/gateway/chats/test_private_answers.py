"""A command from a platform's own menu, and its answer, are seen by its sender alone."""

import pytest

from adapters.slack import slash
from gateway.platforms.delivery import NO_DIRECT_CHAT, SENT_PRIVATELY
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.gateway.chats.driving import on, spoken
from tests.world import ADMIN

MIRA, TOBIN = 101, 102


async def pick(world, user, text, **where):
    """Give a command from the menu in a group, and wait until all is sent."""
    give = getattr(world.chat, "pick", world.chat.command)
    before = all_texts(world, user)
    await give(user, text, group=1, **where)
    await until(lambda: all_texts(world, user) != before)
    await world.settled()


def all_texts(world, user):
    return world.ephemeral(user) + world.chat.texts(user=user) + world.chat.texts(group=1)


def group_saw_nothing(world):
    """On Discord even an empty response would let the channel read the command's arguments."""
    chat = world.chat
    return not (chat.sent(group=1) if chat.platform == "discord" else chat.texts(group=1))


def refuse_ephemeral(world):
    chat = world.chat
    if chat.platform == "discord":
        for _ in range(2):
            chat.fail("PATCH", "@original", 401, 50027)
    elif chat.platform == "slack":
        chat.fail("chat.postEphemeral", "user_not_in_channel", times=2)
    else:
        chat.fail("sendMessage", 400, "Bad Request: message to be replied not found")


async def remember_diagnosis(world):
    world.model.queue += [tool("memory", action="add", target="user", content="Has gout"), "So."]
    await world.ask(MIRA, "my diagnosis is gout")


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("forget gout", "my diagnosis is gout"),
        ("me", "Has gout"),
        ("help", "Start a fresh session"),
        ("link ABCD-EFGH", "only in a direct chat"),
    ],
)
async def test_a_personal_command_is_answered_in_place_and_unseen(bot, command, answer):
    await remember_diagnosis(bot)
    await pick(bot, MIRA, command)
    assert answer in "".join(bot.ephemeral(MIRA))
    assert group_saw_nothing(bot)
    assert bot.chat.texts(user=MIRA) == ["So."]


async def test_a_stranger_is_turned_away_unseen(world, platform):
    await world.start(platforms={platform: {"allow": []}})
    await pick(world, MIRA, "profile I have gout")
    assert world.ephemeral(MIRA) == ["You don't have access to this bot."]
    assert group_saw_nothing(world)


async def test_what_changes_the_whole_chat_is_told_to_it(bot):
    await pick(bot, ADMIN, "listen on")
    await pick(bot, MIRA, "new")
    listening, fresh = bot.chat.texts(group=1)
    assert "I listen along" in listening and "fresh session" in fresh
    assert not bot.ephemeral(ADMIN) + bot.ephemeral(MIRA)


@on("discord", "slack")
async def test_an_opt_out_is_nobody_elses_business(bot):
    await pick(bot, MIRA, "listen out")
    assert "only what you address" in bot.ephemeral(MIRA)[0]
    assert group_saw_nothing(bot)


async def test_a_refused_ephemeral_answer_goes_to_the_direct_chat(bot):
    await remember_diagnosis(bot)
    refuse_ephemeral(bot)
    await pick(bot, MIRA, "me")
    assert "Has gout" in bot.chat.texts(user=MIRA)[-1]
    assert group_saw_nothing(bot)


@on("slack")
async def test_a_late_answer_goes_where_it_cannot_be_missed(bot, monkeypatch):
    monkeypatch.setattr(slash, "EPHEMERAL_SECONDS", -1)
    await pick(bot, MIRA, "usage")
    assert bot.chat.texts(user=MIRA) and not bot.ephemeral(MIRA)
    assert group_saw_nothing(bot)


@on("discord")
async def test_the_direct_chat_gets_all_of_it_even_after_an_outage(bot):
    await remember_diagnosis(bot)
    bot.chat.fail("PATCH", "@original", 401, 50027)
    bot.chat.fail("POST", f"/channels/{bot.chat.dm_id(MIRA)}/messages", 503)
    await pick(bot, MIRA, "export")
    assert bot.chat.texts(user=MIRA) == ["So.", "Here is all that I hold on you."]
    assert len(bot.chat.uploads(user=MIRA)) == 1
    assert bot.ephemeral(MIRA) == [SENT_PRIVATELY]


@on("discord")
async def test_with_no_private_way_at_all_the_person_is_told_just_that(bot):
    await remember_diagnosis(bot)
    bot.chat.closed_dms.add(bot.chat.dm_id(MIRA))
    refuse_ephemeral(bot)
    await pick(bot, MIRA, "me")
    assert bot.chat.texts(group=1) == [NO_DIRECT_CHAT]


@on("discord")
async def test_every_part_of_a_long_answer_is_ephemeral(bot):
    await pick(bot, ADMIN, "help")
    assert len(bot.ephemeral(ADMIN)) > 1
    assert group_saw_nothing(bot)


async def test_an_export_reaches_its_owner_alone(bot, platform):
    await remember_diagnosis(bot)
    await pick(bot, MIRA, "export")
    if platform == "slack":  # it has no ephemeral files
        files = bot.chat.uploads(user=MIRA)
        assert bot.ephemeral(MIRA) == [SENT_PRIVATELY]
    elif platform == "discord":
        files = [
            file for _, message in bot.chat.ephemeral for file in message.get("attachments", ())
        ]
    else:
        files = [sent.file for _, sent in bot.chat.ephemeral if sent.file]
    assert len(files) == 1
    assert group_saw_nothing(bot) and not bot.chat.uploads(group=1)


@on("telegram")
async def test_an_unseen_reply_to_an_ephemeral_answer_stays_out_of_the_group(bot):
    await bot.chat.whisper(MIRA, "is gout bad? MSG1X", group=1)
    await bot.chat.whisper(MIRA, "and then? MSG2X", group=1)
    await until(lambda: "MSG2X" in "".join(bot.chat.texts(user=MIRA)))
    assert len(await spoken(bot)) == 2
    await bot.ask(TOBIN, "what is new?", group=1)
    assert "gout" not in bot.model.turns[-1].text


@on("telegram")
async def test_an_edit_of_an_unseen_message_is_not_answered_to_the_group(bot):
    said = await bot.chat.whisper(MIRA, "is gout bad?", group=1)
    await until(lambda: bot.chat.texts(user=MIRA))
    await bot.chat.edit(said, "is my gout bad?", mention=True)
    await bot.ask(TOBIN, "what is new?", group=1)
    await bot.settled()
    assert await spoken(bot) == ["is gout bad?", "what is new?"]
