"""Replies on their way out: streamed, formatted, paced, and finished after a kill."""

import json

from adapters.base import EVERYWHERE_ELSE
from gateway.health import report
from gateway.queues import bookmarks
from tests.adapters.markdown.readers import DISCORD, SLACK
from tests.fakes.loopback import until
from tests.gateway.chats.driving import held, on

LONG = "## Plan\n\n@everyone <!channel> if a < b && c > d\n\n```sql\n{}```\n\nThe end."


def on_screen(world, **where):
    """Also Telegram's drafts and Slack's task cards, which are not a message's text."""
    chat = world.chat
    if chat.platform == "slack":
        return str([(m["text"], m.get("tasks")) for m in chat.sent(**where)])
    return str([chat.texts(**where), getattr(chat, "drafts", {}).get(where.get("user"))])


async def test_a_reply_streams_names_its_tool_and_ends_as_one_message(bot):
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    for where in ({"user": 101}, {"group": 1}):
        first = held(bot, [{"type": "text", "text": "Half of it"}, search])
        await bot.chat.say(101, "go", group=where.get("group"))
        for sign in ("Half of it", "Searching the web"):
            await until(lambda: sign in on_screen(bot, **where))  # noqa: B023
        first.set()
        await bot.settled()
        assert bot.chat.texts(**where) == ["Half of it"]

    held(bot, "Never ending")
    said = await bot.chat.say(101, "go", group=2)
    await until(lambda: "Never ending" in on_screen(bot, group=2))
    await bot.chat.command(101, "stop", group=2, thread=said)
    await until(lambda: "Never ending" not in on_screen(bot, group=2))
    await bot.settled()
    assert set(bot.chat.texts(group=2)) == {"Stopped."}


async def test_a_long_reply_arrives_whole_and_pings_nobody(bot, platform):
    lines = [f"SELECT {number} FROM beds;\n" for number in range(600)]
    bot.model.queue.append(LONG.format("".join(lines)))
    reply = await bot.ask(101, "go", group=1)
    assert len(bot.chat.texts(group=1)) > 1 and reply.endswith("The end.")
    assert [line + "\n" for line in reply.split("\n") if "SELECT" in line] == lines
    assert "a < b && c > d" in reply.replace("\\", "")
    if platform == "slack":
        assert bot.chat.pings == []
    if platform == "discord":
        written = [body for *_, body in bot.chat.requests if "content" in body]
        assert written and all(body["allowed_mentions"] == {"parse": []} for body in written)


async def test_notation_arrives_as_typed_and_bold_needs_no_spaces(bot, platform):
    bot.model.queue.append("3*4*5 = 60, __init__, $a_1*b_2$\n\nこれは**「満潮」**の時刻")
    shown = await bot.ask(101, "go", group=1)
    if platform != "telegram":  # whose fake has read the markup already
        shown = {"discord": DISCORD, "slack": SLACK}[platform].read(shown).text
    assert shown.split() == ["3*4*5", "=", "60,", "__init__,", "$a_1*b_2$", "これは「満潮」の時刻"]


@on("telegram")
async def test_after_a_kill_each_platform_finishes_its_reply_and_catches_up(world):
    chats = [world.chat, await world.add_platform("discord"), await world.add_platform("slack")]
    process = await world.spawn()
    await until(lambda: all(chat.listening for chat in chats), 90)
    for chat in chats:
        await chat.say(101, "hello MSG1X")
        await until(lambda: chat.texts(user=101) == ["Noted. MSG1X"])  # noqa: B023
    answered = []
    for chat in chats:
        held(world, "Half of")
        answered.append(await chat.say(101, "go MSG2X", group=1))
        await until(lambda: "Half of" in str(chat.texts(group=1)))  # noqa: B023
    await world.chat.say(102, "MSG3X")  # by its answer, the last preview has been noted too
    await until(lambda: world.chat.texts(user=102))

    await world.kill(process)
    for chat in chats:
        await chat.say(101, "one MSG4X")
        await chat.say(101, "two MSG5X")
    await world.spawn()
    await until(lambda: all("MSG5X" in str(chat.texts(user=101)) for chat in chats), 90)
    for chat, said in zip(chats, answered, strict=True):
        await until(lambda: chat.texts(group=1) == ["Noted. MSG2X"])  # noqa: B023
        await chat.redeliver(said)
        await chat.say(102, "MSG6X", group=1, thread=said)
        await until(lambda: chat.texts(group=1)[-1] == "Noted. MSG6X")  # noqa: B023
        assert chat.texts(group=1) == ["Noted. MSG2X", "Noted. MSG6X"]
        words = " ".join(chat.texts(user=101)).replace("Noted. ", "")
        assert words == "MSG1X MSG4X MSG5X"
    assert "Traceback" not in world.log


@on("discord", "slack")
async def test_a_preview_whose_handle_a_crash_has_lost_is_finished_too(bot, monkeypatch):
    held(bot, "Half of")
    await bot.chat.say(101, "go MSG1X")
    await until(lambda: bot.model.turns)  # a preview can come first, and leave the reply unused
    redis = bot.bot.state.redis

    async def lose_handle():
        for key in await redis.keys("*:state:*"):
            for field, text in (await redis.hgetall(key)).items():
                if (attempt := json.loads(text)).get("preview"):
                    await redis.hset(key, field, json.dumps(attempt | {"preview": ""}))
                    return True
        return False

    await until(lose_handle)
    monkeypatch.setattr("gateway.conversation.turn.preview.FIRST_AFTER", 60)
    await bot.restart()
    await bot.settled()
    assert bot.chat.texts(user=101) == ["Noted. MSG1X"]


async def test_a_chat_that_must_wait_holds_up_no_other(bot):
    chat = bot.chat
    for user, seconds in ((101, 600), (102, 0.2)):
        chat.throttle(user=user, seconds=seconds)
        await chat.say(user, f"MSG{user}X")
        await until(lambda: bot.model.turns and f"MSG{user}X" in bot.model.turns[-1].said)  # noqa: B023
    await until(lambda: chat.texts(user=102) == ["Noted. MSG102X"])
    await chat.say(103, "MSG103X")
    await until(lambda: chat.texts(user=103) == ["Noted. MSG103X"])
    assert chat.texts(user=101) == [] and chat.texts(user=102) == ["Noted. MSG102X"]


@on("telegram")
async def test_one_platform_failing_leaves_the_others_running(world, caplog):
    discord, slack = await world.add_platform("discord"), await world.add_platform("slack")
    slack.revoke()
    await world.start()

    async def status():
        found = await report.gather(world.bot.state, world.bot.archive, honcho=False)
        text = "\n".join(report.describe(found))
        return text if "Discord: failing" in text and "Slack: failing" in text else ""

    assert await world.ask(101, "MSG1X", on="discord") == "Noted. MSG1X"
    discord.revoke()
    await until(lambda: world.states()["discord"] == "failing")
    assert await world.ask(101, "MSG2X") == "Noted. MSG2X"
    said = await until(status)
    for chat in (discord, slack):
        name = f"{chat.platform.upper()}_BOT_TOKEN"
        assert name in caplog.text and name in said
        assert chat.env[name] not in caplog.text + said
        chat.restore()
    await until(lambda: set(world.states().values()) == {"listening"})
    for name in ("discord", "slack"):
        assert await world.ask(102, "MSG3X", on=name) == "Noted. MSG3X"


@on("telegram")
async def test_a_rival_poller_is_named_and_outlasted(world, caplog):
    world.chat.fail("getUpdates", 409, "Conflict: terminated by other getUpdates request", times=2)
    await world.chat.say(101, "MSG1X")
    await world.start()
    assert world.states() == {"telegram": "failing"}
    assert "another process may be using" in caplog.text
    await until(lambda: world.chat.texts(user=101))
    await world.settled()
    assert world.chat.texts(user=101) == ["Noted. MSG1X"]


@on("telegram")
async def test_the_bookmark_of_every_other_channel_is_never_evicted(bot, monkeypatch):
    monkeypatch.setattr(bookmarks, "MAX_BOOKMARKS", 3)
    door = bot.bot.new_intake("telegram")
    for name in (EVERYWHERE_ELSE, "a", "b", "c", "d"):
        await door.bookmark(name, "1")
    assert list(await door.bookmarks()) == [EVERYWHERE_ELSE, "d", "c"]
