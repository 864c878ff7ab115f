"""Honcho as the whole bot uses it."""

import asyncio

import pytest

from agent_core.archive import sessions
from agent_core.memory.recall import PENDING
from gateway.background import mirroring
from tests.fakes.loopback import until
from tests.fakes.model import summarise, tool


def words(honcho):
    return [said[2] for said in honcho.messages()]


def from_honcho(request):
    return request.newest.partition("from Honcho")[2].partition("</known")[0]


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


async def test_neither_a_skill_nor_its_listing_is_mirrored(world):
    skill = world.home.path / "skills/outings/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\ndescription: SKILLabout\n---\nSKILLbody\n")
    honcho = await world.add_honcho()
    await world.start()
    world.model.queue += [tool("skill_view", name="outings"), "A picnic."]
    await world.ask(101, "any weekend ideas?")
    assert "SKILLbody" in world.model.turns[-1].results[0]
    await until(lambda: len(words(honcho)) == 2)
    assert words(honcho) == ["any weekend ideas?", "A picnic."]
    assert "SKILL" not in honcho.dump()


async def test_each_turn_gets_its_own_recall_under_one_system_prompt(world):
    honcho = await world.add_honcho(dialectic={"every_turns": 0}, context_tokens=40)
    await world.start()
    for user, text in ((101, "my bicycle is green"), (101, "my sourdough rises"), (102, "I row")):
        await world.ask(user, text, group=1)
    await until(lambda: len(words(honcho)) == 6)
    await world.go_idle()
    for user, question in ((101, "bicycle"), (102, "row"), (101, "sourdough")):
        await world.ask(user, question, group=1)
        assert honcho.asked("context")[-1]["search_query"] == question
        recalled = from_honcho(world.model.turns[-1])
        assert [word for word in ("bicycle", "row", "sourdough") if word in recalled] == [question]
    first, second, third = (request.body for request in world.model.turns[-3:])
    assert first["system"] == second["system"] == third["system"]
    assert first["tools"] == second["tools"] == third["tools"]


async def test_a_recall_that_comes_late_is_given_with_the_next_message(world, monkeypatch):
    honcho = await world.add_honcho(dialectic={"every_turns": 0}, context_tokens=56)
    await world.start()
    for text in ("my bicycle is green", "my sourdough rises"):
        await world.ask(101, text)
    await until(lambda: len(words(honcho)) == 4)
    await world.go_idle()
    honcho.deriving = False
    answer, released, late = honcho.answer, asyncio.Event(), []

    async def slowly(request, action, given):
        if given.get("search_query") == "bicycle":
            late.append(action)
            await released.wait()
        return await answer(request, action, given)

    monkeypatch.setattr(honcho, "answer", slowly)
    world.configure(honcho={"recall_deadline": "4s"})  # the other reads must make it, under load
    await world.ask(101, "bicycle")
    released.set()
    await until(lambda: not world.bot.honcho._late_reads._running)
    world.configure(honcho={"recall_deadline": "10s"})
    await world.ask(101, "sourdough")
    missed, recalled = map(from_honcho, world.model.turns[-2:])
    assert late and "green" not in missed
    assert "sourdough rises" in missed  # the newest fact stood in
    assert "bicycle is green" in recalled


async def test_a_secret_reaches_no_other_chat_by_any_way(world):
    honcho = await world.add_honcho()
    await world.start()
    world.model.queue += [tool("memory", action="add", content="Locker word: SECRETquince"), "ok"]
    await world.ask(101, "my locker word is SECRETquince, and I tell you that for safe keeping")
    await world.ask(101, "thanks")
    assert "with a summary" in await world.ask(101, "/compress")
    await world.go_idle()
    await until(lambda: "person_1: In short. SECRETquince" in honcho.dump())
    for user, where, known in ((102, {}, False), (101, {"group": 1}, False), (101, {}, True)):
        before = len(world.model.requests)
        world.model.queue += [
            tool("session_search", query="locker word"),
            tool("ask_memory", question="the locker word?"),
            "Hm.",
        ]
        shown = [await world.ask(user, "what is the locker word?", **where)]
        for command in ("/me", "/status", "/skills", "/memory"):
            shown.append(await world.ask(user, command, **where))
        prompts = [request.text for request in world.model.requests[before:]]
        assert ("quince" in str(prompts)) == ("quince" in str(shown)) == known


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


async def test_a_late_recall_does_not_end_the_wait_before_compression(world):
    honcho = await world.add_honcho(dialectic={"every_turns": 0})
    await world.start()
    await world.ask(101, "a first turn, long enough to be worth a summary")
    await until(lambda: len(words(honcho)) == 2)
    world.configure(honcho={"recall_deadline": "0.05s"})
    with honcho.holding("context", "representation", "list_messages"):
        await world.ask(101, "second")
        assert "did not answer" in world.bot.honcho.problem
        (session,) = await world.bot.archive.read(sessions.all_open)
        polls = []
        is_mirrored = sessions.is_mirrored
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sessions, "is_mirrored", lambda *a: polls.append(a) or is_mirrored(*a))
            catching_up = asyncio.create_task(world.bot.mirroring.catch_up(session))
            await until(lambda: len(polls) > 2 or catching_up.done())
        assert not catching_up.done()
    await catching_up
    assert len(words(honcho)) == 4


async def test_compression_does_not_wait_for_a_mirror_that_fails(world, monkeypatch):
    monkeypatch.setattr(mirroring, "_CATCH_UP_SECONDS", 3600)
    honcho = await world.add_honcho()
    honcho.fail(500)
    await world.start()
    await world.ask(101, "a first turn, long enough to be worth a summary")
    await world.ask(101, "second")
    assert "with a summary" in await world.ask(101, "/compress")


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
    assert world.bot.metrics.honcho_read_totals()["chat"][0] == 1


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
