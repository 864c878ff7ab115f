"""Recall from a Honcho that is slower than the deadline. Gates stand in for the delays."""

import asyncio
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from agent_core.audience import Person
from gateway.cli.checks.services import check_honcho
from tests.agent_core.honcho.world import GARDEN, GROUP, MIRA, MIRA_IN_GROUP
from tests.fakes.loopback import until

SEARCH = "context"  # the read that waits for an embedding
ALL_READS = (SEARCH, "representation", "queue_status")


@pytest.fixture
async def bicycle(world):
    """An old message, and a newer one that alone fits in a read of the newest facts."""
    said = await world.say(MIRA, "my bicycle is green")
    await world.derived(MIRA, "green")
    await world.say(MIRA, "my sourdough rises")
    await world.derived(MIRA, "rises")
    world.configure(context_tokens=79)
    return said


async def recall(world, text, audience=MIRA):
    return str((await world.honcho.recall(audience, "s", text)).facts)


async def recall_too_slowly(world, text, *held, audience=MIRA):
    """Recall while some reads are held past the deadline, and then let them finish."""
    world.configure(recall_deadline=0.01)
    with world.server.holding(*held):
        facts = await recall(world, text, audience)
    await until(lambda: not world.honcho._late_reads._running)
    world.configure(recall_deadline=3600)
    return facts


async def test_a_slow_search_is_not_waited_for_and_the_newest_facts_stand_in(world, bicycle):
    for _ in range(2):
        await recall_too_slowly(world, "sourdough", SEARCH)
    with world.server.holding(SEARCH):
        async with asyncio.timeout(60):  # the deadline is an hour
            for _ in range(10):
                assert "sourdough rises" in await recall(world, "bicycle")
    assert not world.honcho.problem


async def test_a_search_that_is_quick_again_is_waited_for_again(world, bicycle):
    for _ in range(2):
        await recall_too_slowly(world, "sourdough", SEARCH)
    await recall(world, "sourdough")
    await until(lambda: not world.honcho._late_reads._running)
    assert "bicycle is green" in await recall(world, "bicycle")


async def test_a_late_answer_is_given_to_the_next_turn_once(world, bicycle):
    assert await recall_too_slowly(world, "bicycle", *ALL_READS) == "[]"
    assert "bicycle is green" in await recall(world, "sourdough")
    assert "bicycle is green" not in await recall(world, "sourdough")


async def test_nine_turns_in_ten_have_facts_when_every_read_is_late(world, bicycle):
    turns = [await recall_too_slowly(world, "bicycle", *ALL_READS) for _ in range(10)]
    assert ["bicycle is green" in facts for facts in turns] == [False] + [True] * 9


@pytest.mark.parametrize("removed", ["message", "conclusion"])
async def test_a_late_answer_does_not_outlive_a_removal(world, bicycle, removed):
    await recall_too_slowly(world, "bicycle", *ALL_READS)
    if removed == "message":
        await world.remove(bicycle)
        await world.derived(MIRA, "rises")
    else:
        await world.start().remove_conclusions(Person(MIRA.account), lambda text: "green" in text)
    facts = await recall(world, "bicycle")
    assert "sourdough" in facts
    assert "green" not in facts


async def test_what_a_private_question_found_is_not_given_in_a_group(world):
    await world.open(GROUP)
    for text in ("my bicycle is green", "my sourdough rises"):
        await world.say(MIRA_IN_GROUP, text)
        await world.derived(MIRA_IN_GROUP, text)
    world.configure(context_tokens=79)
    direct = replace(MIRA, communities=(GARDEN,))
    group = replace(MIRA_IN_GROUP, communities=(GARDEN,))
    await recall_too_slowly(world, "bicycle", *ALL_READS, audience=direct)
    assert "green" not in await recall(world, "sourdough", group)
    assert "green" in await recall(world, "sourdough", direct)


async def test_a_connection_outlives_a_pause(world, monkeypatch):
    await world.honcho.check()
    now = time.monotonic
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: now() + 120)
        await world.honcho.check()
    assert len(world.server.connections) == 1


@pytest.mark.parametrize(
    ("slow", "status", "words"),
    [
        ((), "ok", "of the 5s"),
        ((SEARCH,), "note", "newest facts"),
        (ALL_READS, "wrong", "honcho.recall_deadline"),
    ],
)
@pytest.mark.parametrize("is_filled", [False, True])
async def test_doctor_times_a_recall(world, monkeypatch, slow, status, words, is_filled):
    if is_filled:
        await world.say(MIRA, "hello")
        await world.settle()
    world.configure(recall_deadline=5)
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    answer = world.server.answer

    async def slowly(request, action, given):
        clock.now += 6 * (action in slow)
        return await answer(request, action, given)

    monkeypatch.setattr(world.server, "answer", slowly)
    monkeypatch.setattr("agent_core.honcho.recall.timing.time", clock)
    finding = await check_honcho(world.honcho)
    assert finding.status == status
    assert words in finding.message
    assert world.server.asked(SEARCH)[0]["search_query"]
