"""Who is answered in a group, and what the model sees of it."""

from gateway.access.listening import ANNOUNCEMENT
from tests.fakes import discord, slack
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.gateway.chats.driving import asked, flush, on, spoken
from tests.world import ADMIN


async def test_only_people_who_address_the_bot_are_answered_and_only_once(bot):
    chat = bot.chat
    await chat.say(101, "idle chatter", group=1, mention=False)
    await chat.say(900, "beep", group=1, bot=True)
    await chat.say(900, "beep", bot=True)
    said = await asked(bot, 101, "I'll bring soup MSG1X", group=1, name="Mira")
    await chat.redeliver(said)
    await asked(bot, 102, "and I? MSG2X", group=1, thread=said, name="Tobin")
    await asked(bot, 103, "and I? MSG3X", group=1, thread=said, name="Tobin")
    assert chat.texts(group=1, thread=said) == ["Noted. MSG1X", "Noted. MSG2X", "Noted. MSG3X"]
    assert len(bot.model.turns) == len(await spoken(bot)) == 3 and not chat.texts(user=900)
    labels = [request.newest.split('<message by="')[1][:12] for request in bot.model.turns]
    assert labels[0].startswith("Mira#") and len(set(labels)) == 3
    assert "soup" in bot.model.turns[2].text and "chatter" not in bot.model.turns[2].text


async def test_a_reply_shows_the_model_what_it_answers(bot):
    chat = bot.chat
    aside = await chat.say(102, "The gate code changed", group=1, mention=False, name="Tobin")
    await asked(bot, 101, "is that so?", group=1, reply_to=aside)
    assert 'note="the message being replied to">The gate code changed' in bot.model.turns[0].newest
    await asked(bot, 101, "hello MSG1X", group=2, thread=7)
    ours = chat.last_reply()
    await asked(bot, 102, "go on", group=2, thread=7, mention=False, reply_to=ours)
    assert 'by="you" note="the message being replied to">Noted. MSG1X' in bot.model.turns[2].newest


async def test_threads_are_apart_and_a_command_reaches_only_its_own(bot):
    await asked(bot, 101, "quince MSG1X", group=1, thread=12)
    await asked(bot, 102, "medlar MSG2X", group=1, thread=34)
    assert bot.chat.texts(group=1, thread=12) == ["Noted. MSG1X"]
    assert bot.chat.texts(group=1, thread=34) == ["Noted. MSG2X"]
    assert "quince" not in bot.model.turns[1].text
    assert "fresh session" in await bot.ask(101, "/new", group=1, thread=12)
    assert "fresh session" in await bot.ask(101, "/new", group=1, thread=56)
    await asked(bot, 101, "!wow", group=1, thread=12)
    await asked(bot, 102, "more", group=1, thread=34)
    afresh, going_on = bot.model.turns[2:]
    assert afresh.said == "!wow" and "MSG1X" not in afresh.text and "MSG2X" in going_on.text


@on("discord", "slack")
async def test_it_goes_on_in_its_own_thread_and_reads_up_in_another(bot):
    chat = bot.chat
    opening = await asked(bot, 101, "plan a picnic", group=1)
    await bot.restart()
    await asked(bot, 102, "with cake MSG1X", group=1, thread=opening, mention=False)
    assert chat.texts(group=1, thread=opening) == ["Noted.", "Noted. MSG1X"]

    await bot.ask(103, "/listen out")
    for user, text in ((101, "Saturday suits"), (103, "I opted out"), (102, "Sunday is better")):
        await chat.say(user, text, group=2, thread=7, mention=False, name=f"Person{user}")
    await asked(bot, 101, "summarise this thread", group=2, thread=7)
    shown = bot.model.turns[-1].newest
    assert shown.index("Saturday suits") < shown.index("Person102") < shown.index("Sunday is")
    assert "opted out" not in shown and "Saturday suits" not in await spoken(bot)

    await chat.say(102, "Monday after all", group=2, thread=7, mention=False)
    await asked(bot, 101, "and now?", group=2, thread=7)
    turns = bot.model.turns
    assert len(turns) == 4 and "Monday after all" in turns[-1].newest
    assert turns[-1].text.count("Saturday suits") == turns[-1].text.count("summarise this") == 1


async def test_listening_along_is_announced_and_anybody_can_opt_out(world, platform):
    chat = world.chat
    modes = {chat.group_id(1): "listen", chat.group_id(2): "all"}
    await world.start(platforms={platform: {"chats": modes}})
    await world.ask(103, "/listen out")
    for user, text in ((101, "Let us paint it green"), (103, "hush"), (102, "Agreed")):
        await chat.say(user, text, group=1, mention=False, name=f"Person{user}")
    await flush(world)
    assert sum(ANNOUNCEMENT[:30] in text for text in chat.texts(group=1)) == 1
    assert await spoken(world) == ["Let us paint it green", "Agreed"] and not world.model.turns
    await asked(world, 103, "what did we decide?", group=1)
    shown = world.model.turns[0].newest
    assert shown.index("Person101") < shown.index("paint it green") < shown.index("Agreed")

    await chat.say(103, "hush", group=2, mention=False)
    assert await world.ask(101, "anybody? MSG1X", group=2, mention=False) == "Noted. MSG1X"
    assert "only what is addressed" in await world.ask(ADMIN, "/listen off", group=1)
    await chat.say(101, "hush", group=1, mention=False)
    await flush(world)
    assert "hush" not in await spoken(world) and len(world.model.turns) == 2


async def test_listening_that_begins_in_a_thread_is_announced_to_the_channel_too(world, platform):
    chat = world.chat
    await world.start(platforms={platform: {"chats": {chat.group_id(1): "listen"}}})
    for thread in (7, 7, None, None, 8):
        await chat.say(101, "chatter", group=1, thread=thread, mention=False)
        await flush(world, thread=thread)
    assert sum(ANNOUNCEMENT[:30] in text for text in chat.texts(group=1)) == 2


@on("discord", "slack")
async def test_public_channels_can_share_a_place_and_a_private_one_cannot(world, platform):
    chat = world.chat
    if platform == "discord":
        await chat.add_channel(3, deny=discord.VIEW)
    else:
        chat.add_channel(3, "group")
    await world.start(platforms={platform: {"places": {"hall": [*map(chat.group_id, (1, 2, 3))]}}})
    await asked(world, 101, "the shed word is quince", group=1)
    await asked(world, 101, "the shed word is medlar", group=3)
    found = {}
    for group in (2, 4):
        world.model.queue += [tool("session_search", query="shed word"), "So."]
        await asked(world, 102, "well?", group=group)
        found[group] = world.model.turns[-1].text
    assert "quince" in found[2] and "quince" not in found[4] and "medlar" not in found[2] + found[4]


async def test_access_by_user_chat_role_and_workspace(world, platform):
    chat = world.chat
    access = {"allow": [chat.user_id(101)], "allow_chats": [chat.group_id(1)]}
    await world.start(platforms={platform: access})
    assert await world.ask(101, "hi", group=2) == await world.ask(102, "hi", group=1) == "Noted."
    await chat.say(102, "hi", group=2)
    await flush(world, group=2)
    assert "admin has let in" in await world.ask(102, "hi")
    assert len(world.model.turns) == 2 and chat.texts(group=2).count("Noted.") == 1
    assert len(chat.texts(group=2) + world.ephemeral(1)) == 2  # the other answers `flush`

    if platform == "discord":
        world.configure(platforms={platform: {"allow_roles": [discord.MODERATORS]}})
        await chat.say(103, "no role", group=2)
        assert await world.ask(104, "MSG1X", group=2, moderator=True) == "Noted. MSG1X"
        assert await world.ask(104, "MSG2X", moderator=True) == "Noted. MSG2X"
    if platform == "slack":
        world.configure(platforms={platform: {"allow_workspaces": [slack.TEAM]}})
        chat.users[chat.user_id(103)] = {"team_id": "T0OTHER"}
        await chat.say(103, "a guest", group=2)
        assert await world.ask(104, "MSG1X", group=2) == "Noted. MSG1X"
    await world.settled()
    assert not {"no role", "a guest"} & set(await spoken(world))


async def test_moderators_get_their_own_chat_and_nothing_bot_wide(world, platform):
    await world.start()
    moderator = {"group": 1, "moderator": True}
    assert "Only an admin" in await world.ask(101, "/personality pirate here", **moderator)
    world.configure(platforms={platform: {"moderators": True}})
    config = world.home.config_file.read_text()
    assert "this group only" in await world.ask(101, "/personality pirate here", **moderator)
    for command in ("/personality pirate", "/model claude-opus-5-5", "/allow 102"):
        assert "Only an admin" in await world.ask(101, command, **moderator)
    assert "Only an admin" in await world.ask(102, "/listen on", group=1)
    assert world.home.config_file.read_text() == config

    await world.ask(101, "/memory lock", **moderator)
    for user, result in ((102, "Only admins and moderators"), (101, "Saved.")):
        world.model.queue += [tool("memory", action="add", content=f"By {user}"), "So."]
        await asked(world, user, "note it", group=1, moderator=user == 101)
        assert result in world.model.turns[-1].results[0]


async def test_personal_output_is_never_shown_to_a_group(bot, platform):
    chat, reminder = bot.chat, {"text": "quince", "at": "2060-01-01T09:00Z"}
    bot.model.queue += [tool("memory", action="add", target="user", content="Loves quince")]
    bot.model.queue += [tool("remind", **reminder), "So."]
    await bot.ask(101, "I love quince")
    prefix = "/" if platform == "telegram" else "!"  # typed, and so seen by everybody
    for command in ("me", "reminders", "usage", "export", "forget quince"):
        before = len(chat.texts(user=101))
        await chat.say(101, prefix + command, group=1)
        await until(lambda n=before: len(chat.texts(group=1)) >= n)
        await bot.settled()
        assert chat.texts(group=1)[-1] == "I've answered in our direct chat."
        assert len(chat.texts(user=101)) > before
    assert all("quince" in text for text in chat.texts(user=101)[1:3])
    assert len(chat.uploads(user=101)) == 1 and not chat.uploads(group=1)


@on("telegram", "discord")
async def test_the_native_menu_is_the_registry(bot, platform):
    bullets = (await bot.ask(101, "/help")).split("\n\n")[1]
    listed = {line.split()[1].strip("/:") for line in bullets.splitlines()}
    if platform == "telegram":
        assert {item["command"] for item in bot.chat.menu} == listed
    else:
        assert {item["name"] for item in bot.chat.commands} >= listed
        assert "pirate" in await bot.chat.complete(101, "personality", "pi")


async def test_a_flood_gets_one_notice_and_holds_up_nobody_else(world):
    await world.start(limits={"messages_per_minute": 2})
    for number in range(7):  # enough to pass the limit even if the minute turns meanwhile
        await world.chat.say(101, f"MSG{number}X")
    await until(lambda: any("skipping the rest" in text for text in world.chat.texts(user=101)))
    assert await world.ask(102, "MSG9X") == "Noted. MSG9X"
    assert len(await spoken(world)) <= 5
