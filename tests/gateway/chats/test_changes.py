"""A chat changes under the bot: it moves, is deleted, or takes no more messages."""

import pytest

from gateway.config.errors import ConfigError
from gateway.platforms import moves
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.gateway.chats.driving import DAILY, asked, on, spoken
from tests.gateway.chats.test_reminders import FAR, fall_due, remind
from tests.world import ADMIN

BASIC = 5  # the number of a group that is not a supergroup yet
BASIC_ID = -4005


@pytest.fixture
def basic_group(world, monkeypatch):
    supergroup_id = world.chat.group_id
    world.chat.add_basic_group(BASIC_ID)
    monkeypatch.setattr(
        world.chat, "group_id", lambda n: str(BASIC_ID) if n == BASIC else supergroup_id(n)
    )


async def searched(world, user, **where):
    world.model.queue += [tool("session_search", query="shed word"), "So."]
    await asked(world, user, "which shed word?", **where)
    return world.model.turns[-1].text


async def fire(world, ago=60):
    await world.bot.archive.write(fall_due, ago)
    await world.bot.reminder_timer.fire_due()
    await world.settled()


async def paused(world):
    return len(await world.rows("SELECT id FROM reminders WHERE set_aside > 0"))


@on("telegram")
async def test_a_group_is_followed_into_its_supergroup(world, basic_group):
    chat = world.chat
    old = str(BASIC_ID)
    access = {"allow": [], "allow_chats": [old, chat.group_id(2)], "chats": {old: "listen"}}
    communities = {"garden": [f"telegram:{old}", f"telegram:{chat.group_id(2)}"]}
    await world.start(platforms={"telegram": access}, communities=communities)
    await asked(world, 101, "the shed word is quince", group=BASIC)
    await remind(world, where={"group": BASIC}, text="Water the beds", at=FAR)
    await asked(world, 103, "hello", group=BASIC)
    await world.ask(ADMIN, "/block 103", group=BASIC)

    await chat.upgrade(BASIC_ID, group=1)
    await chat.say(103, "MSG3X", group=1)
    await chat.say(102, "overheard", group=1, mention=False)
    assert "quince" in await searched(world, 102, group=1)
    assert "quince" in await searched(world, 102, group=2)
    said = await spoken(world)
    assert "overheard" in said and "MSG3X" not in said
    assert any("changed it in config.yaml" in text for text in chat.texts(user=ADMIN))
    await fire(world)
    assert "Water the beds" in chat.texts(group=1)[-1]

    await world.ask(ADMIN, "/community close", group=1)
    await world.ask(ADMIN, "/new", group=2)
    assert "quince" not in await searched(world, 102, group=2)
    await world.ask(ADMIN, "/memory reset yes", group=1)
    assert not [text for text in await spoken(world) if "quince" in text]


@on("telegram")
async def test_a_block_is_lifted_in_the_supergroup(world, basic_group):
    await world.start()
    await asked(world, 103, "the shed word is quince", group=BASIC)
    await world.ask(ADMIN, "/block 103", group=BASIC)
    await world.chat.upgrade(BASIC_ID, group=1)
    assert "quince" not in await searched(world, 102, group=1)
    await world.ask(ADMIN, "/unblock 103", group=1)
    assert "quince" in await searched(world, 103, group=1)


@on("telegram")
async def test_the_admins_hear_of_an_id_that_the_bot_cannot_change(world, basic_group, monkeypatch):
    def refuse(home, changes):
        raise ConfigError("It is read-only.")

    monkeypatch.setattr(moves, "set_keys", refuse)
    await world.start(platforms={"telegram": {"allow_chats": [str(BASIC_ID)]}})
    await world.chat.upgrade(BASIC_ID, group=1)
    (notice,) = await until(lambda: world.chat.texts(user=ADMIN))
    assert world.chat.group_id(1) in notice and "read-only" in notice


@on("slack")
async def test_a_channel_is_followed_to_its_new_id(world):
    chat = world.chat
    old, new = chat.group_id(1), chat.group_id(2)
    await world.start(platforms={"slack": {"allow": [], "allow_chats": [old]}})
    await asked(world, 101, "the shed word is quince", group=1)
    await chat.emit("channel_id_changed", old_channel_id=old, new_channel_id=new)
    await until(lambda: world.rows("SELECT 1 FROM choices WHERE name = 'former_place'"))
    assert "quince" in await searched(world, 101, group=2)


@on("telegram")
async def test_another_bots_message_ids_are_not_taken_for_repeats(bot):
    first = await asked(bot, 101, "the shed word is quince MSG1X")
    await bot.stop()
    bot.chat.become_another_bot()
    bot.env |= bot.chat.env
    await bot.start()

    second = await asked(bot, 101, "MSG2X")
    assert second.id == first.id and bot.chat.texts(user=101) == ["Noted. MSG2X"]
    await bot.chat.redeliver(second)
    await bot.chat.edit(second, "MSG3X")

    async def revised():
        return await spoken(bot) == ["the shed word is quince MSG1X", "MSG3X"]

    await until(revised)
    assert len(bot.model.turns) == 2
    assert len(await bot.rows("SELECT key FROM deliveries")) == 2


@on("discord", "slack")
@pytest.mark.parametrize("is_pooled", [False, True])
async def test_a_deleted_channel_is_erased(world, platform, is_pooled):
    chat = world.chat
    pools = {"garden": [chat.group_id(1), chat.group_id(2)]} if is_pooled else {}
    await world.start(platforms={platform: {"places": pools}})
    await asked(world, 101, "the shed word is SECRETquince", group=1)
    await asked(world, 101, "the other shed word is medlar", group=2)
    await world.go_idle()
    await chat.delete_channel(1)

    async def erased():
        return await spoken(world) == ["the other shed word is medlar"]

    await until(erased)
    await world.settled()
    assert "SECRETquince" not in await searched(world, 101, group=2)
    assert "SECRETquince" not in str(await world.rows("SELECT summary FROM sessions"))


@on("discord")
@pytest.mark.parametrize("private", [False, True])
async def test_a_deleted_thread_is_erased_and_its_channel_is_not(bot, private):
    await bot.chat.add_thread(1, 7, private=private)
    await asked(bot, 101, "the shed word is quince", group=1, thread=7)
    await asked(bot, 101, "the other shed word is medlar", group=1, thread=8)
    await bot.chat.delete_thread(1, 7)

    async def erased():
        return await spoken(bot) == ["the other shed word is medlar"]

    await until(erased)
    assert "quince" not in await searched(bot, 101, group=1)


async def test_the_owner_hears_of_what_a_chat_refuses_and_a_task_stops(bot, platform):
    where = {"group": 1, "thread": 7}
    await remind(bot, where=where, text="Water the beds", at=FAR)
    await remind(bot, where=where, text="Brief us MSG1X", cron=DAILY, task=True)
    if platform == "telegram":
        await bot.chat.close_topic(1, 7)
    elif platform == "discord":
        await bot.chat.delete_thread(1, 7)
        await bot.chat.delete_channel(1)
    else:
        await bot.chat.delete_channel(1)

    await fire(bot)
    await until(lambda: len(bot.chat.texts(user=101)) >= 2)
    await bot.settled()
    assert len(bot.chat.texts(user=101)) == 2
    told = "\n".join(bot.chat.texts(user=101))
    assert "Reminder: Water the beds" in told and "paused" in told
    turns = len(bot.model.turns)
    await fire(bot, ago=30)  # not the firing that the inbox has had
    assert len(bot.model.turns) == turns
    listed = await bot.ask(101, "/reminders")
    assert "paused" in listed and "Water" not in listed

    if platform == "telegram":
        await bot.chat.close_topic(1, 7, closed=False)
        await until(lambda: "Noted. MSG1X" in bot.chat.texts(group=1))


async def test_a_reminder_that_a_direct_chat_refuses_comes_when_its_owner_is_back(bot, platform):
    await remind(bot, text="Call the dentist", at=FAR)
    if platform == "telegram":
        bot.chat.fail("sendMessage", 403, "Forbidden: bot can't initiate conversation with a user")
    elif platform == "discord":
        bot.chat.fail("POST", "/messages", 403, 50007)
    else:
        bot.chat.fail("chat.postMessage", "messages_tab_disabled")
    await fire(bot)
    await until(lambda: paused(bot))
    assert bot.chat.texts(user=101) == ["Will do."]

    await bot.chat.say(101, "I'm back")
    await until(lambda: "Call the dentist" in str(bot.chat.texts(user=101)))
    await bot.settled()
    assert str(bot.chat.texts(user=101)).count("Call the dentist") == 1


@on("telegram")
async def test_a_block_pauses_a_task_before_it_costs_anything(bot):
    await remind(bot, text="Brief me MSG1X", cron=DAILY, task=True)
    await bot.chat.block(101)
    await until(lambda: paused(bot))
    await fire(bot)
    assert len(bot.model.turns) == 2
    await bot.chat.block(101, blocked=False)
    await until(lambda: "Noted. MSG1X" in bot.chat.texts(user=101))


async def test_a_task_costs_nothing_once_its_group_is_known_to_be_closed(bot, platform):
    await remind(bot, where={"group": 1}, text="Brief us MSG1X", cron=DAILY, task=True)
    channel = bot.chat.group_id(1)
    if platform == "telegram":
        await bot.chat.remove_bot(1)
    elif platform == "discord":
        await bot.chat.delete_channel(1)
    else:
        await bot.chat.emit("channel_archive", channel=channel, user=bot.chat.user_id(ADMIN))

    (notice,) = await until(lambda: bot.chat.texts(user=101))
    assert "paused" in notice and "Brief us" in notice
    await fire(bot)
    assert len(bot.model.turns) == 2

    if platform == "slack":
        await bot.chat.emit("channel_unarchive", channel=channel, user=bot.chat.user_id(ADMIN))
        await until(lambda: "Noted. MSG1X" in bot.chat.texts(group=1))
