"""An edit passes access, rate and budget like a message. One that fails them can only remove."""

import pytest

from tests.fakes.loopback import until
from tests.gateway.chats.driving import asked, flush, spoken
from tests.world import ADMIN

MIRA, TOBIN = 101, 102


async def edit(world, said, *texts):
    for text in texts:
        await world.chat.edit(said, text)
    await flush(world)
    await world.settled()


async def calls_paid_by(world):
    return dict(await world.rows("SELECT account, calls FROM usage WHERE account <> '*'"))


@pytest.mark.parametrize("how", ["blocked", "no longer allowed"])
async def test_the_edits_of_somebody_shut_out_only_remove(bot, how):
    said = await asked(bot, TOBIN, "the gate code is quince", group=1)
    await asked(bot, MIRA, "mine is medlar", group=1)
    await bot.go_idle()
    if how == "blocked":
        await bot.ask(ADMIN, f"/block {TOBIN}")
    else:
        bot.configure(platforms={"telegram": {"allow": [MIRA]}})
    reflections = len(bot.model.writings)

    await edit(bot, said, *(f"the gate code is SECRET{number}" for number in range(30)))
    await asked(bot, MIRA, "what is the gate code?", group=1)
    assert not any("SECRET" in request.text for request in bot.model.requests)
    assert await spoken(bot) == ["mine is medlar", "what is the gate code?"]
    assert len(bot.model.writings) <= reflections + 2  # for the block, and for the first edit
    assert bot.chat.texts(user=TOBIN) == []


async def test_the_editor_pays_for_the_summary_that_is_written_again(bot):
    said = await asked(bot, TOBIN, "see you on Monday", group=1)
    await bot.go_idle()
    before = await calls_paid_by(bot)
    await edit(bot, said, "see you on Friday")
    await until(lambda: "Friday" in bot.model.writings[-1].text)
    await bot.settled()
    assert await calls_paid_by(bot) == before | {"telegram:102": before["telegram:102"] + 1}


@pytest.mark.parametrize(
    ("limits", "reason"),
    [({"messages_per_minute": 2}, "in a minute"), ({"daily_spend_per_person": 1e-9}, "limit")],
)
async def test_an_edit_past_a_limit_removes_the_message_and_says_so_once(bot, limits, reason):
    said = await asked(bot, TOBIN, "version 0", group=1)
    bot.configure(limits=limits)
    # More than twice the rate, since the edits may fall into two minutes.
    await edit(bot, said, *(f"version {number}" for number in range(1, 7)))
    assert await spoken(bot) == []
    (notice,) = bot.chat.texts(user=TOBIN)
    assert "couldn't apply your edit" in notice and reason in notice


async def test_an_overheard_message_can_be_edited_only_while_its_author_is_heard(world):
    chats = {world.chat.group_id(1): "listen"}
    await world.start(platforms={"telegram": {"allow": [MIRA], "chats": chats}})
    said = await world.chat.say(TOBIN, "a stranger's wrods", group=1, mention=False)
    await edit(world, said, "a stranger's words")
    assert await spoken(world) == ["a stranger's words"]
    await world.ask(TOBIN, "/listen out")
    await edit(world, said, "SECRETa")
    assert await spoken(world) == []


async def test_a_reply_does_not_bring_in_a_blocked_persons_words(bot):
    said = await bot.chat.say(TOBIN, "the gate code is SECRETa", group=1, mention=False)
    await bot.ask(ADMIN, f"/block {TOBIN}")
    await bot.ask(MIRA, "is that right?", group=1, reply_to=said)
    assert "SECRETa" not in bot.model.turns[-1].text
    assert "blocked its author" in bot.model.turns[-1].text


async def test_an_opt_out_holds_for_edits_where_the_bot_answers_everything(bot):
    await bot.ask(ADMIN, "/listen all", group=1)
    said = await asked(bot, TOBIN, "good morning", group=1, mention=False)
    await bot.ask(TOBIN, "/listen out", group=1)
    await edit(bot, said, "good morning SECRETa")
    assert await spoken(bot) == []


async def test_too_many_commands_in_a_group_get_the_notice(world):
    await world.start(limits={"messages_per_minute": 1})
    for _ in range(4):  # they may fall into two minutes
        await world.chat.command(TOBIN, "help", group=1)
    await until(lambda: "in a minute" in str(world.chat.texts(group=1)))
