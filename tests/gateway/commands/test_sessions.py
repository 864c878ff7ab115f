"""/link, /incognito, /undo and /retry."""

import asyncio
import re

import pytest

from gateway.cleanup import INCOGNITO_OVER
from gateway.conversation.batch.context import BatchContext
from tests.fakes.loopback import until
from tests.fakes.model import Answer, Failure, tool

MIRA, TOBIN = 101, 102


async def texts(world):
    return [text for (text,) in await world.rows("SELECT text FROM messages ORDER BY id")]


async def searched(world, user, query, **where):
    """All that the model is shown in a turn that searches."""
    world.model.queue += [tool("session_search", query=query), "ok"]
    await world.ask(user, "look it up", **where)
    return world.model.turns[-1].text


async def code(world, user):
    return re.search(r"/link \S{11}", await world.ask(user, "/link"))[0]


async def test_a_link_takes_a_code_and_a_yes_and_can_be_undone(world):
    await world.add_platform("slack")
    await world.start()
    await world.ask(MIRA, "my locker is SECRETa")
    spoiled = await code(world, MIRA)
    assert "direct chat" in await world.ask(MIRA, spoiled, group=1)
    assert "not valid" in await world.ask(TOBIN, spoiled)
    assert "not valid" in await world.ask(MIRA, await code(world, MIRA))
    assert "Nobody is waiting" in await world.ask(MIRA, "/link yes")

    fresh, shared = await code(world, MIRA), world.bot.state
    assert 0 < await shared.redis.ttl(f"{shared.prefix}memo:link-code:{fresh[6:]}") <= 600
    assert "confirm" in await world.ask(MIRA, fresh.lower(), on="slack")
    assert world.chats["slack"].account(MIRA) in world.chat.texts(user=MIRA)[-1]
    assert "not valid" in await world.ask(TOBIN, fresh)
    assert "Nobody is waiting" in await world.ask(MIRA, "/link yes", on="slack")
    assert "SECRETa" not in await searched(world, MIRA, "locker", on="slack")

    assert "are linked" in await world.ask(MIRA, "/link yes")
    assert "SECRETa" in await searched(world, MIRA, "locker", on="slack")
    assert "no longer linked" in await world.ask(MIRA, "/link off")
    assert "SECRETa" not in await searched(world, MIRA, "locker", on="slack")
    assert "SECRETa" in await searched(world, MIRA, "locker")


async def test_incognito_remembers_within_itself_and_leaves_nothing(world):
    honcho = await world.add_honcho()
    await world.start()
    await world.ask(MIRA, "before")
    await world.ask(MIRA, "/incognito")
    calls = [
        tool("memory", action="add", content="SECRETa"),
        tool("remind", text="SECRETa", at="2060-01-01T09:00+00:00"),
        tool(
            "skill_manage", action="create", name="a", content="---\ndescription: SECRETa\n---\na"
        ),
    ]
    world.model.queue += [Answer(calls), "I won't keep SECRETa"]
    await world.ask(MIRA, "hush SECRETa", files=[("a.txt", "text/plain", b"SECRETa")])
    assert all(block["is_error"] for block in world.model.turns[-1].last)
    await world.ask(MIRA, "and then?")
    assert "hush SECRETa" in world.model.turns[-1].text
    assert "incognito" in await world.ask(MIRA, "/status")
    await world.go_idle()
    assert world.chat.texts(user=MIRA)[-1] == INCOGNITO_OVER
    await world.ask(MIRA, "after")
    assert await texts(world) == ["before", "Noted.", "after", "Noted."]
    assert not any("SECRETa" in r.text for r in [*world.model.writings, world.model.turns[-1]])
    assert "SECRETa" not in str(honcho.requests)
    await until(lambda: not world.files_with("SECRETa"))


async def test_undo_and_retry_take_back_ones_own_exchange_and_what_it_made(bot):
    await bot.ask(MIRA, "one", group=1)
    calls = [
        tool("memory", action="add", content="SECRETa"),
        tool("remind", text="SECRETa", at="2060-01-01T09:00+00:00"),
    ]
    bot.model.queue += [Answer(calls), "a poor answer"]
    await bot.ask(MIRA, "two MSG2X", group=1)
    await bot.ask(TOBIN, "his", group=1)
    assert await bot.ask(MIRA, "/retry", group=1) == "Noted. MSG2X"
    assert not re.search("SECRETa|a poor answer", bot.model.turns[-1].text)
    assert await bot.rows("SELECT 1 FROM reminders") == []
    assert "taken back" in await bot.ask(MIRA, "/undo", group=1)
    assert await texts(bot) == ["one", "Noted.", "his", "Noted."]
    await bot.ask(MIRA, "/new", group=1)
    assert "no exchange" in await bot.ask(MIRA, "/undo", group=1)


async def test_undo_past_an_idle_close_also_leaves_the_later_reflections(bot):
    await bot.ask(MIRA, "oops SECRETa", group=1, thread=5)
    await bot.go_idle()
    await bot.ask(TOBIN, "elsewhere SECRETb", group=1, thread=6)
    await bot.go_idle()
    assert "taken back" in await bot.ask(MIRA, "/undo", group=1, thread=5)

    async def redone():
        return not await bot.rows("SELECT 1 FROM sessions WHERE summary IS NULL")

    await until(redone)
    left = str(
        await bot.rows("SELECT summary FROM sessions UNION SELECT text FROM representations")
    )
    assert "SECRETb" in left and "SECRETa" not in left


async def test_undo_takes_back_a_message_that_waits_for_the_model(bot):
    bot.model.script = Failure(529)
    await bot.chat.say(MIRA, "never mind")
    await until(lambda: bot.chat.texts(user=MIRA))
    await bot.chat.command(MIRA, "undo")
    await bot.settled()
    assert await texts(bot) == []


@pytest.mark.parametrize("incognito", [False, True])
async def test_a_crash_repeats_neither_undo_nor_retry(bot, monkeypatch, incognito):
    finish, reached = BatchContext.finish, asyncio.Event()

    async def never_finish(visit, *replies, **more):
        reached.set()
        await asyncio.Event().wait()

    async def interrupted(command):
        before = len(bot.chat.texts(user=MIRA))
        reached.clear()
        monkeypatch.setattr(BatchContext, "finish", never_finish)
        await bot.chat.command(MIRA, command)
        await reached.wait()
        monkeypatch.setattr(BatchContext, "finish", finish)
        await bot.restart()
        await bot.settled()
        return bot.chat.texts(user=MIRA)[before:]

    await bot.ask(MIRA, "/incognito" if incognito else "/new")
    await bot.ask(MIRA, "MSG1X")
    assert "taken back" in (await interrupted("undo"))[0]
    for text in ("MSG2X", "MSG3X", "MSG4X"):
        await bot.ask(MIRA, text)
    assert "taken back" in (await interrupted("undo"))[0]
    assert await interrupted("retry") == ["Noted. MSG3X"]
    await bot.ask(MIRA, "MSG5X")
    seen = re.findall(r"MSG(\d)X", bot.model.turns[-1].text)
    assert seen == ["2", "2", "3", "3", "5"] and bot.model.refusals == []
