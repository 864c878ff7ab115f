"""Honcho as the whole bot uses it."""

import pytest

from agent_core.memory.recall import PENDING
from tests.fakes.loopback import until
from tests.fakes.model import summarise, tool


def words(honcho):
    return [said[2] for said in honcho.messages()]


async def test_each_account_is_one_peer_whatever_its_name(world):
    honcho, _ = await world.add_honcho(), await world.add_platform("discord")
    await world.start()
    await world.ask(101, "one", group=1, name="Mira")
    await world.ask(102, "two", group=1, name="Mira")
    await world.ask(101, "three", on="discord")
    await world.restart()
    await world.ask(101, "four", name="Mirabel")
    await until(lambda: len(words(honcho)) == 8)
    peers = {text: peer for _, peer, text in honcho.messages()}
    assert len({peers["one"], peers["two"], peers["three"]}) == 3
    assert peers["four"] == peers["one"]


async def test_its_context_is_recalled_and_only_the_persons_words_go_back(world):
    honcho = await world.add_honcho(dialectic={"every_turns": 0})
    await world.start()
    await world.ask(101, "I keep bees")
    await until(lambda: len(words(honcho)) == 2)
    await world.ask(101, "/new")
    await world.settled()
    await world.ask(101, "any weekend ideas?")
    request = world.model.turns[-1]
    assert "I keep bees" in request.newest.partition("from Honcho")[2]
    assert "bees" not in request.system
    await until(lambda: len(words(honcho)) == 4)
    assert words(honcho) == ["I keep bees", "Noted.", "any weekend ideas?", "Noted."]
    for user, where in ((102, {}), (101, {"group": 1})):
        await world.ask(user, "who keeps bees?", **where)
        assert "I keep" not in world.model.turns[-1].text


@pytest.mark.parametrize("fault", ["hang", "refuse", 500])
async def test_no_reply_waits_for_it_and_the_turn_is_stored_once_it_is_back(world, fault):
    honcho = await world.add_honcho(recall_deadline="0.1s")
    honcho.fail(fault)
    await world.start()
    assert await world.ask(101, "hello SECRETa") == "Noted."
    await world.go_idle()
    await world.ask(101, "again")
    assert "person_1: In short. SECRETa" in world.model.turns[-1].newest
    honcho.restore()
    await until(lambda: len(words(honcho)) >= 4 and "summary: In short" in honcho.dump())
    assert sorted(words(honcho)) == ["Noted.", "Noted.", "again", "hello SECRETa"]
    await until(
        lambda: all(f"{who}: In short" in honcho.dump() for who in ("person_1", "assistant"))
    )


async def test_compression_mirrors_first(world):
    honcho, mirrored = await world.add_honcho(), []

    def writer(request):
        mirrored.extend(words(honcho))
        return summarise(request)

    world.model.writer = writer
    await world.start()
    await world.ask(101, "a first turn, long enough to be worth a summary")
    await world.ask(101, "second")
    await world.ask(101, "/compress")
    assert len(mirrored) == 4


async def test_pending_shows_in_the_recall_and_the_status(world):
    honcho = await world.add_honcho(dialectic={"every_turns": 0})
    honcho.deriving = False
    await world.start()
    await world.ask(101, "I keep bees")

    async def mirrored():
        return not await world.rows("SELECT 1 FROM sessions WHERE changes > mirrored")

    await until(mirrored)
    world.model.queue += [tool("ask_memory", question="what do they keep?"), "ok"]
    await world.ask(101, "well?")
    assert PENDING in world.model.turns[1].newest
    assert "pending" in await world.ask(101, "/status")
    assert world.bot.metrics.reads()["chat"][0] == 1


async def test_configured_late_it_is_filled_from_the_archive(bot):
    await bot.ask(101, "before Honcho")
    await bot.go_idle()
    honcho = await bot.add_honcho()
    await bot.restart()
    await until(lambda: "person_1: In short" in honcho.dump())
    assert words(honcho) == ["before Honcho", "Noted."]


async def test_a_person_can_see_what_it_concluded_about_them_alone(world):
    honcho = await world.add_honcho()
    await world.start()
    await world.ask(101, "I keep bees")
    await world.ask(102, "I keep goats")
    await until(lambda: len(words(honcho)) == 4)
    shown = await world.ask(101, "/me")
    assert "bees" in shown.partition("Honcho has concluded")[2] and "goats" not in shown
    honcho.fail(500)
    assert "Honcho could not be reached" in await world.ask(101, "/me")
