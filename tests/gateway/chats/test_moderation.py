"""Roles, admissions and blocks from chat, on each platform's own library."""

from tests.fakes.discord import GARDENERS
from tests.fakes.loopback import until
from tests.gateway.chats.driving import flush, on
from tests.gateway.chats.test_community import privately
from tests.world import ADMIN

MIRA, TOBIN, KIM = 101, 102, 103


async def is_answered(world, user, **where):
    before = len(world.model.turns)
    await world.chat.say(user, "anybody there?", **where)
    await flush(world, **where)
    await world.settled()
    return len(world.model.turns) > before


async def test_a_platforms_moderator_blocks_a_member_but_no_other_moderator(world, platform):
    await world.start(platforms={platform: {"moderators": True}})
    await world.ask(KIM, "/skills", group=1, moderator=True)
    await world.ask(TOBIN, "/skills", group=1)

    async def block(user):
        typed = f"/block {world.chat.account(user)}"
        return await privately(world, MIRA, typed, group=1, moderator=True)

    assert "is a moderator" in await block(KIM)
    assert "is blocked in" in await block(TOBIN)
    assert not await is_answered(world, TOBIN, group=1)
    assert await is_answered(world, TOBIN, group=2)


async def test_a_group_is_let_in_listed_and_shut_out_again(world, platform):
    await world.start(platforms={platform: {"allow": []}})
    assert "there only" in await privately(world, ADMIN, "/grant group", group=1)
    await world.restart()
    assert await is_answered(world, MIRA, group=1)
    assert not await is_answered(world, MIRA, group=2)

    undo = f"revoke group {platform}:{world.chat.group_id(1)}"
    assert undo in await world.ask(ADMIN, "/grant")
    assert "no longer" in await world.ask(ADMIN, f"/{undo}")
    assert not await is_answered(world, MIRA, group=1)
    assert "not among those that have been let in" in await world.ask(ADMIN, f"/{undo}")


@on("discord", "slack")
async def test_a_whole_server_is_let_in_with_its_direct_chats(world, platform):
    await world.start(platforms={platform: {"allow": []}})
    await privately(world, ADMIN, "/grant server", group=1)
    assert await is_answered(world, MIRA, group=2)
    assert await world.ask(MIRA, "hello") == "Noted."
    await privately(world, ADMIN, "/revoke server", group=1)
    assert not await is_answered(world, MIRA, group=2)


@on("discord")
async def test_a_role_is_let_in_by_its_mention(world):
    world.chat.give_role(MIRA, GARDENERS)
    await world.start(platforms={"discord": {"allow": []}})
    assert "not its name" in await world.ask(ADMIN, "/grant role gardeners")
    assert GARDENERS in await world.ask(ADMIN, f"/grant role <@&{GARDENERS}>")
    assert await is_answered(world, MIRA, group=1)
    assert not await is_answered(world, TOBIN, group=1)


@on("telegram")
async def test_what_cannot_be_let_in_is_refused_with_the_fix(bot):
    assert "/grant group" in await privately(bot, ADMIN, "/grant server", group=1)
    assert "has no roles" in await bot.ask(ADMIN, "/grant role 5")
    assert "Give its id" in await bot.ask(ADMIN, "/grant group")
    assert "PLATFORM:ID" in await bot.ask(ADMIN, "/grant group pigeon:5")


@on("telegram")
async def test_admins_are_made_and_removed_but_never_the_last(bot):
    assert "haven't met" in await bot.ask(ADMIN, "/grant admin 101")
    for user in (MIRA, TOBIN):
        await bot.ask(user, "hello")
    assert "now an admin" in await bot.ask(ADMIN, "/grant admin 101")
    await until(lambda: "has made telegram:101 an admin" in bot.chat.texts(user=MIRA)[-1])
    assert "config.yaml" in await bot.ask(MIRA, "/revoke admin 1")
    assert "is an admin" in await bot.ask(ADMIN, "/block 101")

    bot.configure(platforms={"telegram": {"admins": []}, "discord": {"admins": ["7"]}})
    assert "last admin" in await bot.ask(MIRA, "/revoke admin 101 yes")  # Discord is off
    await bot.ask(MIRA, "/grant admin 102")
    assert "That is you" in await bot.ask(MIRA, "/revoke admin 101")
    assert "stays a member" in await bot.ask(MIRA, "/revoke admin 101 yes")
    assert "Only an admin" in await bot.ask(MIRA, "/grant")
    await until(lambda: "taken back" in bot.chat.texts(user=TOBIN)[-1])


@on("telegram")
async def test_a_moderator_moderates_their_community_and_no_other(world):
    groups = [f"telegram:{world.chat.group_id(group)}" for group in (1, 2, 3)]
    await world.start(communities={"garden": groups[:2], "orchard": groups[2:]})
    await world.ask(MIRA, "hello")
    assert "community's name" in await world.ask(ADMIN, "/grant moderator 101")
    assert "garden" in await world.ask(ADMIN, "/grant moderator 101 Garden")
    assert "of the community garden" in await world.ask(ADMIN, "/grant")
    assert "made you a moderator" in world.chat.texts(user=MIRA)[-1]

    assert "Only an admin or" in await world.ask(MIRA, "/block 102", group=3)
    assert "Only an admin can" in await world.ask(MIRA, "/grant moderator 102", group=1)
    await world.ask(MIRA, "/block 102", group=2)
    assert not await is_answered(world, TOBIN, group=1)
    assert await is_answered(world, TOBIN, group=3)

    assert "No admin has made" in await world.ask(ADMIN, "/revoke moderator 101 orchard")
    assert "no longer moderates" in await world.ask(ADMIN, "/revoke moderator 101")
    assert "Only an admin or" in await world.ask(MIRA, "/unblock 102", group=1)


@on("telegram")
async def test_an_allow_is_listed_and_taken_back(world):
    await world.start(platforms={"telegram": {"allow": []}})
    await world.ask(ADMIN, "/grant member 101")
    assert await is_answered(world, MIRA, group=1)
    assert "telegram:101" in await world.ask(ADMIN, "/grant")
    await world.ask(ADMIN, "/revoke member 101")
    assert not await is_answered(world, MIRA, group=1)
