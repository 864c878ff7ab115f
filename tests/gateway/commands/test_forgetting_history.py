"""/forget and /export reach what is no longer in use, and is still kept."""

import json
import time

import pytest

from agent_core.archive import representations, sessions
from agent_core.archive.representations import Representation
from agent_core.audience import Place
from gateway.config.reading import warnings_of
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.world import ADMIN

MIRA = 101
ACCOUNT = "telegram:101"


async def note_then_remove(world, **where):
    world.model.queue += [tool("memory", action="add", content="Has diabetes"), "Noted."]
    await world.ask(MIRA, "I take insulin", **where)
    world.model.queue += [tool("memory", action="remove", old_text="Has d"), "Gone."]
    await world.ask(MIRA, "drop that note", **where)


async def outdated_representation(world):
    await world.ask(MIRA, "hello")
    await world.go_idle()

    def revise(tx):
        session = tx.value("SELECT id FROM sessions")
        for text in ("Has diabetes", "Keeps bees"):
            representations.add(
                tx, session, Representation(Place.direct(ACCOUNT), ACCOUNT, 1, text)
            )

    await world.bot.archive.write(revise)


async def running_summary(world):
    await world.ask(MIRA, "I take insulin")
    [(session,)] = await world.rows("SELECT id FROM sessions")
    await world.bot.archive.write(sessions.set_running_summary, session, "Has diabetes", 2)


async def exported(world, **where):
    await world.ask(MIRA, "/export", **where)
    await world.settled()
    return json.dumps(json.loads(world.chat.uploads(user=MIRA)[-1][-1]))


@pytest.mark.parametrize(
    "leave_behind", [note_then_remove, outdated_representation, running_summary]
)
async def test_what_lingers_is_exported_found_and_removed(bot, leave_behind):
    await leave_behind(bot)
    assert "Has diabetes" in await exported(bot)
    assert "Has diabetes" in await bot.ask(MIRA, "/forget diabetes")
    assert "forgotten" in await bot.ask(MIRA, "/forget yes")
    assert "diabetes" not in await exported(bot)
    await until(lambda: not bot.files_with("diabetes"))
    assert "Nothing that I remember" in await bot.ask(MIRA, "/forget diabetes")


async def test_a_removed_note_leaves_honcho_too(world):
    honcho = await world.add_honcho()
    await world.start()
    await note_then_remove(world)
    await until(lambda: "Has diabetes" in honcho.dump())
    await world.ask(MIRA, "/forget diabetes")
    await world.ask(MIRA, "/forget yes")
    await until(lambda: "diabetes" not in honcho.dump())


async def test_a_groups_note_history_is_counted_and_exported_only_there(bot):
    await note_then_remove(bot, group=1)
    assert "diabetes" not in await exported(bot)
    assert "Has diabetes" in await exported(bot, group=1)
    shown = await bot.ask(MIRA, "/forget diabetes")
    assert "have those words: 1" in shown and "Has diabetes" not in shown
    await bot.ask(MIRA, "/forget yes")
    assert await bot.rows("SELECT 1 FROM note_writes") == []


async def test_a_time_zone_can_be_forgotten(bot):
    bot.model.queue += [tool("remind", time_zone="Asia/Kolkata"), "Saved."]
    await bot.ask(MIRA, "I have moved")
    assert "Asia/Kolkata" in await bot.ask(MIRA, "/forget kolkata")
    await bot.ask(MIRA, "/forget yes")
    assert "Kolkata" not in await bot.ask(MIRA, "/me")


@pytest.mark.parametrize("retention", [90, "3M"])
@pytest.mark.parametrize("when", ["while running", "before the start"])
async def test_an_ambiguous_retention_deletes_nothing_and_the_admins_are_told(bot, retention, when):
    await bot.ask(MIRA, "from last week")
    await bot.bot.archive.write(lambda tx: tx.run("UPDATE messages SET at = ?", time.time() - 6e5))
    if when == "before the start":
        await bot.stop()
        await bot.start(memory={"retention": retention})
    else:
        bot.configure(memory={"retention": retention})
    await until(lambda: "such as 90 days" in str(bot.chat.texts(user=ADMIN)))
    await bot.bot.chores.plan()
    assert not await bot.bot.state.chores.depth()
    assert await bot.rows("SELECT COUNT(*) FROM messages") == [(2,)]
    assert warnings_of(bot.bot.config)
