"""A community on each platform's own library: join, recall with a link, /why, and close."""

from tests.fakes.loopback import until
from tests.gateway.chats.driving import asked, on
from tests.world import ADMIN

MIRA, TOBIN = 101, 102
FIX = "the kiln firmware needs SECRETfix"
ASKED = "what does the kiln firmware need?"
LINKS = {"telegram": "https://t.me/c/", "discord": "discord.com/channels/", "slack": "/archives/"}


async def privately(world, user, command, **where):
    before = len(world.chat.texts(user=user))
    hidden_before = len(world.ephemeral(user))
    await world.ask(user, command, **where)
    return "\n".join(world.chat.texts(user=user)[before:] + world.ephemeral(user)[hidden_before:])


async def join(world):
    await asked(world, MIRA, FIX, group=1)
    await asked(world, TOBIN, "hello", group=2)
    for group in (1, 2):
        assert "garden" in await privately(world, ADMIN, "/community on garden", group=group)
        await until(lambda g=group: "open to the community" in str(world.chat.texts(group=g)))


async def prompt(world, user, **where):
    await asked(world, user, ASKED, **where)
    return world.model.turns[-1]


async def test_an_answer_in_one_chat_draws_on_another_and_can_be_explained(bot, platform):
    await join(bot)
    for where in ({"group": 2}, {}):
        recalled = (await prompt(bot, TOBIN, **where)).newest
        line = next(line for line in recalled.splitlines() if "SECRETfix" in line)
        assert LINKS[platform] in line
        assert " chat=" in line
    for where in ({"group": 2}, {}):
        assert "SECRETfix" in await privately(bot, TOBIN, "/why", **where)

    assert "is closed" in await privately(bot, ADMIN, "/community close", group=1)
    assert "SECRETfix" not in (await prompt(bot, TOBIN, group=2)).text


@on("discord", "slack")
async def test_a_channel_that_is_made_private_is_left_to_its_readers(bot):
    await join(bot)
    await bot.chat.make_private(1, members=[ADMIN])
    await until(lambda: "now closed" in str(bot.chat.texts(group=1)))
    assert "SECRETfix" not in (await prompt(bot, TOBIN, group=2)).text
    assert "SECRETfix" not in (await prompt(bot, TOBIN)).text
    assert "SECRETfix" in (await prompt(bot, ADMIN)).text


@on("telegram", "slack")
async def test_somebody_who_leaves_loses_the_community_in_their_direct_chat(bot):
    await join(bot)
    assert "SECRETfix" in (await prompt(bot, TOBIN)).text
    await bot.chat.leave(TOBIN)
    assert "SECRETfix" not in (await prompt(bot, TOBIN)).text


@on("telegram", "discord")
async def test_why_finds_the_answer_that_it_replies_to(bot):
    await join(bot)
    await prompt(bot, TOBIN)
    first = bot.chat.last_reply()
    await bot.ask(TOBIN, "/new")
    await bot.ask(TOBIN, "hello")
    await bot.chat.say(TOBIN, "/why", reply_to=first)
    await until(lambda: "SECRETfix" in bot.chat.texts(user=TOBIN)[-1])
