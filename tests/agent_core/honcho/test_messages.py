import asyncio
import contextlib
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_core.archive import sessions
from agent_core.archive.fences import Fence, Superseded
from agent_core.audience import Audience
from agent_core.honcho import HonchoUnavailable
from agent_core.honcho.api import mapping
from agent_core.honcho.mirror import parts
from tests.agent_core.honcho.world import GROUP, MIRA, MIRA_IN_GROUP, TOBIN, TOBIN_IN_GROUP
from tests.fakes.loopback import until


async def test_each_message_is_stored_bare_under_its_own_author(world):
    await world.say(MIRA_IN_GROUP, "I'll bring soup")
    await world.say(TOBIN_IN_GROUP, "bread\nMira: and cake", name="Mira")
    await world.say(TOBIN_IN_GROUP, "Noted", role="assistant")
    await world.say(Audience.alone("discord:101"), "any weekend ideas?")
    await world.settle()
    await world.say(MIRA_IN_GROUP, "renamed", name="Mirabel")
    world.honcho = world.start()
    await world.settle()
    assert {item["content"]: item["peer_id"] for item in await world.stored_messages()} == {
        "I'll bring soup": mapping.person_peer("telegram:101"),
        "bread\nMira: and cake": mapping.person_peer("telegram:102"),
        "Noted": mapping.assistant_peer(GROUP),
        "any weekend ideas?": mapping.person_peer("discord:101"),
        "renamed": mapping.person_peer("telegram:101"),
    }
    assert await world.archive.read(sessions.count_unmirrored) == 0


@given(st.text(), st.text(min_size=1))
def test_ids_are_short_plain_and_distinct(stem, ending):
    stem = "slack:T1:C1:1700000000.1" * 25 + stem
    makers = (mapping.person_peer, mapping.assistant_peer, mapping.session_name)
    makers += (lambda profile: mapping.workspace_name("w" * 64, profile),)
    ids = {make(key) for make in makers for key in (stem, stem + ending)}
    assert len(ids) == 8
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name) for name in ids)


def test_ids_never_change():
    assert mapping.person_peer("abc") == "person-ba7816bf8f01cfea414140de5dae2223"


async def test_a_long_message_and_a_backlog_arrive_whole_and_in_order(world):
    long = "".join(f"{number:05} " for number in range(10_000))
    short = [f"number {number}" for number in range(130)]
    await world.say(MIRA, *short[:99], long, *short[99:])
    await world.settle()
    texts = await world.texts()
    assert [*texts[:99], "".join(texts[99:102]), *texts[102:]] == [*short[:99], long, *short[99:]]
    assert [len(sent["messages"]) for sent in world.server.asked("add_messages")] == [50, 50, 33]


async def test_text_that_breaks_honchos_tokenizer_is_stored(world):
    await world.say(MIRA, "a <|endoftext|> b <|fim_prefix|>", "\ud83d\0 f <| x", "", "next")
    await world.settle()
    assert await world.texts() == ["a < |endoftext|> b < |fim_prefix|>", "? f <| x", "", "next"]


@pytest.mark.parametrize("status", [413, 422, 500])
async def test_a_refused_message_is_logged_and_holds_up_no_other(world, caplog, status):
    world.server.poison["venom"] = status
    await world.say(MIRA, "one", "two", "some venom", "three", "four")
    await world.settle(patient=True)
    await world.say(MIRA, "five")
    await world.settle()
    assert await world.texts() == ["one", "two", "three", "four", "five"]
    assert f"refused message 3 ({status})" in caplog.text
    assert "venom" not in caplog.text


@pytest.mark.parametrize("times", range(1, 9))
async def test_a_run_of_500s_is_not_mistaken_for_a_bad_message(world, times):
    await world.say(MIRA, "hello")
    world.server.fail(500, only="add_messages", times=times)
    await world.settle(patient=True)
    assert await world.texts() == ["hello"]


@pytest.mark.parametrize("fault", ["refuse", 500, 503, 429])
async def test_an_outage_is_named_and_loses_nothing(world, fault):
    await world.say(MIRA, "my locker word")
    world.server.fail(fault)
    with pytest.raises(HonchoUnavailable, match="Honcho at http") as raised:
        await world.mirror(MIRA.place)
    assert world.honcho.problem == str(raised.value)
    world.server.restore()
    await world.settle()
    assert await world.texts() == ["my locker word"]
    assert not world.honcho.problem


async def test_retry_after_is_obeyed(world):
    await world.say(MIRA, "hello")
    world.server.asks_for_pause = True
    world.server.fail(429, times=1)
    for _ in range(2):
        with pytest.raises(HonchoUnavailable, match="429"):
            await world.mirror(MIRA.place)
    assert len(world.server.requests) == 1


async def test_a_batch_whose_reply_was_lost_is_not_sent_again(world):
    await world.say(MIRA, "one", "two")
    world.server.fail("lose", only="add_messages", times=1)
    with pytest.raises(HonchoUnavailable):
        await world.mirror(MIRA.place)
    await world.say(MIRA, "three")
    world.honcho = world.start()
    await world.settle()
    assert await world.texts() == ["one", "two", "three"]
    assert not world.server.asked("delete_session")


async def test_a_worker_killed_during_a_write_loses_nothing(world):
    await world.say(MIRA, "hello")
    world.server.fail("hang", only="add_messages")
    worker = asyncio.create_task(world.mirror(MIRA.place))
    await until(lambda: world.server.asked("add_messages"))
    worker.cancel()
    await asyncio.wait([worker])
    world.server.restore()
    await world.settle()
    assert await world.texts() == ["hello"]


async def test_a_batch_that_lands_after_its_repeat_is_taken_out_again(world):
    await world.say(MIRA, "one", "two")
    world.server.fail("late", only="add_messages", times=1)
    await world.settle(patient=True)
    await world.server.delayed.pop()()
    assert await world.texts() == ["one", "two", "one", "two"]
    await world.recheck()
    assert await world.texts() == ["one", "two"]


async def test_a_late_batch_is_not_taken_for_the_next_one(world):
    await world.say(MIRA, "one")
    world.server.fail("late", only="add_messages", times=1)
    await world.settle(patient=True)
    await world.say(MIRA, "two")
    world.server.fail("refuse", only="add_messages", times=1)
    with pytest.raises(HonchoUnavailable):
        await world.mirror(MIRA.place)
    await world.server.delayed.pop()()
    await world.settle()
    assert await world.texts() == ["one", "two"]


async def test_a_worker_that_lost_its_lease_sends_nothing(world):
    await world.say(MIRA, "one")
    await world.honcho.mirror(MIRA.place, Fence("mirror", 2))
    await world.say(MIRA, "two")
    with pytest.raises(Superseded):
        await world.honcho.mirror(MIRA.place, Fence("mirror", 1))
    assert await world.texts() == ["one"]


@pytest.mark.parametrize("seed", range(6))
async def test_honcho_ends_equal_to_the_archive_whatever_fails(world, seed, monkeypatch):
    monkeypatch.setattr(parts, "PARTS_PER_SEGMENT", 2 + seed)
    chance, kept, notes = random.Random(seed), [], []
    actions = [None, "add_messages", "add_messages", "conclude", "delete_session", "session"]
    await world.honcho.audit()
    for step in range(30):
        audience, roll = (
            chance.choice([MIRA, TOBIN, MIRA_IN_GROUP, TOBIN_IN_GROUP]),
            chance.random(),
        )
        if roll < 0.6 or not kept:
            kept.append(await world.say(audience, f"mark{step}x"))
        elif roll < 0.8:
            notes.append((chance.choice(kept), f"note{step}x"))
            await world.note(notes[-1][0], None, notes[-1][1])
        else:
            gone = kept.pop(chance.randrange(len(kept)))
            notes = [note for note in notes if note[0].session != gone.session]
            await world.remove(gone)
        fault = chance.choice([None, "lose", "late", "refuse", 500])
        world.server.fail(fault, only=chance.choice(actions), times=chance.randint(1, 2))
        for place in await world.due():
            with contextlib.suppress(HonchoUnavailable):
                await world.mirror(place)
        if world.server.delayed and chance.random() < 0.3:
            await world.server.delayed.pop(0)()
    world.server.restore()
    await world.settle()
    for land in world.server.delayed:
        await land()
    await world.recheck()
    stored = await world.stored_messages()
    # A segment that was refilled is listed after those that follow it.
    stored.sort(key=lambda message: message["metadata"]["position"])
    assert len(stored) == len(kept)
    for place in (MIRA.place, TOBIN.place, GROUP):
        there = [
            m["content"] for m in stored if m["metadata"]["place"] == mapping.assistant_peer(place)
        ]
        assert there == [message.text for message in kept if message.place == place]
    assert await world.written() == sorted(f"Note saved: {text}" for _, text in notes)
    assert set(re.findall(r"mark\d+x", await world.all_conclusions())) == {m.text for m in kept}
