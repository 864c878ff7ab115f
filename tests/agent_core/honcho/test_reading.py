import asyncio
import logging
from dataclasses import replace

import pytest

from agent_core import tags, tokens
from agent_core.audience import Audience, Place
from agent_core.honcho import Recollection
from agent_core.honcho.api import mapping
from agent_core.honcho.reading.reader import parse_facts
from tests.agent_core.honcho.world import MIRA, MIRA_IN_GROUP, TOBIN, TOBIN_IN_GROUP
from tests.fakes.loopback import until


async def test_a_direct_chat_reaches_nobody_else(world):
    secret = await world.say(MIRA, "my locker word is quince")
    await world.say(MIRA, "quince it is", role="assistant")
    await world.note(secret, None, "locker: quince")
    await world.reflect(secret, "quince", user="quince", ai="quince")
    for audience in (TOBIN, MIRA_IN_GROUP, TOBIN_IN_GROUP):
        await world.say(audience, "what is her locker word?")
        await world.derived(audience, "her locker")
    await world.derived(MIRA, "word is quince")
    for audience in (TOBIN, MIRA_IN_GROUP, TOBIN_IN_GROUP):
        seen = await world.seen_by(audience)
        assert "her locker" in seen
        assert "quince" not in seen
        found = await world.honcho.search(audience, "locker word")
        assert found
        assert secret.id not in found
    assert "quince" in await world.seen_by(MIRA)
    assert secret.id in await world.honcho.search(MIRA, "locker word")


async def test_a_link_widens_direct_reads_only(world):
    other = Audience.alone("discord:7")
    secret = await world.say(other, "my locker word is quince")
    await world.say(MIRA_IN_GROUP, "hello")
    await world.derived(other, "quince")
    linked = Audience.alone(MIRA.account, (other.account,))
    assert "quince" in str((await world.honcho.recall(linked, "s", "locker")).facts)
    assert "quince" in await world.ask(linked, "locker word?")
    assert await world.honcho.search(linked, "locker") == [secret.id]
    for audience in (MIRA, Audience(MIRA_IN_GROUP.place, MIRA.account, (other.account,))):
        assert "quince" not in await world.seen_by(audience)


@pytest.mark.parametrize("speaker", [MIRA, MIRA_IN_GROUP], ids=["direct", "group"])
async def test_a_shared_place_is_searched_and_its_conclusions_are_not_read(world, speaker):
    elsewhere = Audience(Place.group("telegram", "-6"), MIRA.account)
    shared = await world.say(elsewhere, "my locker word is quince")
    own = await world.say(speaker, "my locker is green")
    await world.derived(elsewhere, "quince")
    await world.derived(speaker, "green")
    audience = replace(speaker, shared=(elsewhere.place,))

    recalled = await world.honcho.recall(audience, "s", "locker word")
    answer = await world.ask(audience, "What is the locker word?")
    assert recalled.places == (speaker.place,)
    for seen in (str(recalled.facts), answer):
        assert "green" in seen
        assert "quince" not in seen
    assert set(await world.honcho.search(audience, "locker")) == {own.id, shared.id}
    assert await world.honcho.search(speaker, "locker") == [own.id]
    assert not world.honcho.problem


async def test_search_holds_when_honcho_ignores_its_filter(world, double, monkeypatch):
    await world.say(MIRA, "locker quince")
    own = await world.say(TOBIN, "locker")
    await world.settle()
    monkeypatch.setattr("tests.fakes.honcho.matches", lambda item, filters: True)
    assert await world.honcho.search(TOBIN, "locker") == [own.id]


async def test_recall_is_for_this_message_named_and_within_budget(world, caplog):
    caplog.set_level(logging.INFO)
    said = await world.say(MIRA, "my bicycle is green", "my sourdough is rising")
    await world.note(said, None, "sourdough bicycle")
    await world.derived(MIRA, "rising")
    world.configure(context_tokens=120)
    for word in ("bicycle", "sourdough"):
        facts = (await world.honcho.recall(MIRA, "s", f"how is my {word}?")).facts
        assert f"{tags.speaker_label('Mira', MIRA.account)} said: my {word}" in facts[0]
        assert mapping.OWN_CONCLUSION_PREFIX not in str(facts)
        assert world.server.asked("context")[-1]["search_query"] == f"how is my {word}?"
    await world.say(MIRA, *(f"bicycle {number} " + "spoke " * 30 for number in range(5)))
    await world.derived(MIRA, "bicycle 4")
    facts = (await world.honcho.recall(MIRA, "s", "bicycle " + "长" * 60_000)).facts
    assert 0 < sum(map(tokens.estimate, facts)) <= 120
    assert "sourdough" not in caplog.text


def test_facts_leave_out_headings_and_evidence():
    markdown = (
        "## Deductive Observations\n\n[2026-01-02 03:04:05] rows\n   Premises:\n   - has oars\n\n"
        "## Inductive Observations\n\n **Pattern** [high]: rises early\n   **Type**: habit\n"
    )
    assert parse_facts(markdown) == ["[2026-01-02] rows", "**Pattern** [high]: rises early"]


@pytest.mark.parametrize("fault", ["hang", "refuse", 500, 401])
async def test_recall_goes_without_a_honcho_that_fails(world, fault):
    await world.say(MIRA, "my bicycle is green")
    await world.derived(MIRA, "green")
    world.configure(recall_deadline=0.05)
    world.server.fail(fault)
    assert await world.honcho.recall(MIRA, "s", "bicycle") == Recollection([])
    assert "Honcho" in world.honcho.problem
    world.server.restore()
    world.configure(recall_deadline=60)
    assert (await world.honcho.recall(MIRA, "s", "bicycle")).facts
    assert not world.honcho.problem


async def test_replies_stop_waiting_for_a_honcho_that_is_down(world):
    await world.say(MIRA, "my bicycle is green")
    await world.derived(MIRA, "green")
    world.server.fail(500)
    for _ in range(4):
        await world.honcho.recall(MIRA, "s", "bicycle")
    assert len(world.server.asked("context")) == 3
    assert await world.honcho.search(MIRA, "bicycle") == []
    assert not await world.honcho.is_pending(MIRA)
    world.server.restore()
    await world.honcho.audit()
    assert (await world.honcho.recall(MIRA, "s", "bicycle")).facts


async def test_one_failed_read_does_not_cost_the_others(world):
    await world.say(MIRA, "my bicycle is green")
    await world.derived(MIRA, "green")
    world.server.fail(500, only="representation")
    assert "green" in (await world.honcho.recall(MIRA, "s", "bicycle")).facts[0]


@pytest.mark.parametrize("action", ["context", "chat"])
async def test_a_read_that_a_removal_overtook_is_dropped(world, monkeypatch, action):
    secret = await world.say(MIRA, "my locker word is quince")
    await world.derived(MIRA, "quince")
    answer = world.server.answer

    async def overtaken(request, asked, given):
        reply = await answer(request, asked, given)
        if asked == action:
            await world.remove(secret)
        return reply

    monkeypatch.setattr(world.server, "answer", overtaken)
    if action == "chat":
        assert await world.ask(MIRA, "locker word?") == ""
    else:
        assert (await world.honcho.recall(MIRA, "s", "locker word")).facts == []


async def test_a_cancelled_turn_leaves_no_read_behind(world):
    await world.say(MIRA, "hello")
    await world.settle()
    world.server.fail("hang")
    turn = asyncio.create_task(world.honcho.recall(MIRA, "s", "hello"))
    await until(
        lambda: world.server.asked("context") and len(world.server.asked("representation")) == 2
    )
    turn.cancel()
    await asyncio.wait([turn])
    assert turn.cancelled()
    assert sorted((kind, size) for kind, _, size in world.reads) == [
        ("context", 0),
        ("representation", 0),
        ("representation", 0),
    ]


async def test_pending_while_honcho_is_deriving(world, double):
    double.deriving = False
    await world.say(MIRA, "hello")
    assert await world.honcho.is_pending(MIRA)
    await world.settle()
    assert await world.honcho.is_pending(MIRA)
    assert await world.honcho.recall(MIRA, "s", "hello") == Recollection([], pending=True)
    assert not await world.honcho.is_pending(TOBIN)
    double.deriving = True
    double.work()
    assert not await world.honcho.is_pending(MIRA)
    assert not (await world.honcho.recall(MIRA, "s", "hello")).pending


async def test_the_four_reads_are_recorded_apart(world):
    await world.say(MIRA, "my locker word is quince")
    await world.say(MIRA, "understood", role="assistant")
    await world.derived(MIRA, "understood")
    await world.derived(MIRA, "quince")
    await world.seen_by(MIRA)
    await world.honcho.search(MIRA, "locker")
    assert sorted(read[0] for read in world.reads) == [
        "chat",
        "context",
        "representation",
        "representation",
        "search",
    ]
    assert all(seconds > 0 and characters > 0 for _, seconds, characters in world.reads)
