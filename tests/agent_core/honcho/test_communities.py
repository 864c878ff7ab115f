"""A community's open chats share an observer, which knows nothing of any other chat."""

import asyncio
import contextlib
import random
import re
from dataclasses import replace

import pytest

from agent_core import tags
from agent_core.archive import chats
from agent_core.audience import Audience, Person, Place
from agent_core.deletion import erasure
from agent_core.deletion.transaction import Deletion
from agent_core.honcho import HonchoUnavailable, ledger
from agent_core.honcho.mirror import parts
from tests.agent_core import removing
from tests.agent_core.honcho.world import GARDEN, MIRA, TOBIN

DEV = Place("group:discord:1:dev")
SUPPORT = Place("group:discord:1:support")
STAFF = Place("group:discord:1:staff")


def speaking(person, place, community=GARDEN):
    return Audience(place, person.account, communities=(community,))


MIRA_IN_DEV = speaking(MIRA, DEV)
MIRA_IN_SUPPORT = speaking(MIRA, SUPPORT)
MIRA_ALONE = speaking(MIRA, MIRA.place)


async def tell(world, audience, text, **more):
    said = await world.say(audience, text, **more)
    await world.derived(audience, text)
    return said


async def test_an_open_chat_is_known_in_the_whole_community_and_no_other_chat_is(world):
    await world.open(DEV)
    await world.open(SUPPORT)
    said = await tell(world, MIRA_IN_DEV, "my locker is green", name="Bee")
    await world.note(said, None, "a locker note, quince")
    await world.reflect(said, "a locker summary, quince", user="a card, quince")
    await tell(world, speaking(MIRA, STAFF), "my locker word is medlar", name="Staff Name")
    await tell(world, MIRA, "my locker code is damson", name="Private Name")

    recalled = await world.honcho.recall(MIRA_IN_SUPPORT, "s", "locker")
    (fact,) = recalled.facts
    assert fact.endswith(f"{tags.speaker_label('Bee', MIRA.account)} said: my locker is green")
    assert recalled.places == (GARDEN,)
    for audience, words in (
        (MIRA_IN_SUPPORT, {"green"}),
        (speaking(MIRA, STAFF), {"green", "medlar"}),
        (MIRA_ALONE, {"green", "damson"}),
        (Audience(SUPPORT, MIRA.account), set()),
        (speaking(MIRA, SUPPORT, Place.community("other")), set()),
    ):
        seen = await world.seen_by(audience)
        assert set(re.findall("green|quince|medlar|damson", seen)) == words


async def test_an_open_chat_is_one_question_to_the_dialectic(world):
    await world.open(DEV)
    said = await tell(world, MIRA_IN_DEV, "my locker is green")
    answer = await world.honcho.consult(MIRA_IN_DEV, "locker?")
    world.honcho.start_reasoning(MIRA_IN_DEV, said.session, "hello", 1)
    await asyncio.gather(*world.honcho._insights._running.values())
    assert "green" in answer.text
    assert answer.places == (GARDEN,)
    assert len(world.server.asked("chat")) == 2


async def test_a_direct_chat_reads_the_community_about_each_linked_account(world):
    other = Audience.alone("discord:7")
    await world.open(DEV)
    await tell(world, MIRA_IN_DEV, "my locker is green")
    await tell(world, speaking(other, DEV), "my bicycle is red")
    direct = await world.honcho.recall(replace(MIRA_ALONE, linked=(other.account,)), "s", "hi")
    group = await world.honcho.recall(replace(MIRA_IN_DEV, linked=(other.account,)), "s", "hi")
    assert sorted(fact.split()[-1] for fact in direct.facts) == ["green", "red"]
    assert [fact.split()[-1] for fact in group.facts] == ["green"]


async def test_opening_shares_what_was_concluded_and_derives_nothing_again(world):
    said = await tell(world, MIRA_IN_DEV, "my locker is green")
    await world.note(said, None, "locker quince")
    await world.archive.write(lambda tx: tx.run("UPDATE sessions SET opened_at = 86400"))
    await world.settle()
    before = len(world.server.requests)

    await world.open(DEV)
    await world.settle()

    (fact,) = (await world.honcho.recall(MIRA_IN_SUPPORT, "s", "locker")).facts
    assert re.fullmatch(r"\[1970-01-02\] Mira#\w+ said: my locker is green", fact)
    assert "quince" not in await world.seen_by(MIRA_IN_SUPPORT)
    await tell(world, MIRA_IN_DEV, "my locker is now red")
    assert "now red" in await world.seen_by(MIRA_IN_SUPPORT)
    assert world.sent_since(before) == ["my locker is now red"]


async def test_what_was_still_being_derived_at_the_opening_is_shared_later(world, double):
    double.deriving = False
    await world.say(MIRA_IN_DEV, "my locker is green")
    await world.settle()
    await world.open(DEV)
    await world.settle()
    double.deriving = True
    double.work()
    assert (await world.honcho.recall(MIRA_IN_DEV, "s", "locker")).places == (DEV,)
    assert await world.due(ahead=180) == [DEV]
    await world.archive.write(lambda tx: tx.run("UPDATE honcho_places SET copy_at = 0"))
    await world.settle()
    assert (await world.honcho.recall(MIRA_IN_DEV, "s", "locker")).places == (GARDEN,)
    assert await world.due(ahead=180) == []


async def test_nothing_of_a_chat_is_read_from_the_moment_that_it_closes(world):
    await tell(world, MIRA_IN_DEV, "my locker word was quince")
    await world.open(DEV)
    await world.open(SUPPORT)
    await tell(world, MIRA_IN_DEV, "my locker word is medlar")
    said = await tell(world, MIRA_IN_SUPPORT, "my locker is green")
    world.honcho.start_reasoning(MIRA_IN_SUPPORT, said.session, "locker", 1)
    await asyncio.gather(*world.honcho._insights._running.values())

    async def words_in_support():
        with_insight = await world.honcho.recall(MIRA_IN_SUPPORT, said.session, "locker")
        seen = f"{with_insight.facts} {await world.seen_by(MIRA_IN_SUPPORT)}"
        return set(re.findall("green|quince|medlar", seen))

    assert await words_in_support() == {"green", "quince", "medlar"}
    before = len(world.server.requests)
    await world.close_chat(DEV)
    while due := await world.due():
        assert await words_in_support() == {"green"}
        await world.mirror(due[0])
    await world.derived(MIRA_IN_DEV, "medlar")

    assert await words_in_support() == {"green"}
    assert (await world.honcho.consult(MIRA_IN_SUPPORT, "locker?")).places == (GARDEN,)
    assert world.sent_since(before) == ["my locker word is medlar"]
    assert {"green", "quince", "medlar"} <= set(
        re.findall(r"\w+", await world.seen_by(MIRA_IN_DEV))
    )


async def test_what_the_community_inferred_goes_when_a_chat_closes(world, double):
    await world.open(DEV)
    await world.open(SUPPORT)
    await tell(world, MIRA_IN_DEV, "my locker word is quince")
    await tell(world, MIRA_IN_SUPPORT, "my locker is green")
    double.dream()
    await world.close_chat(DEV)
    while due := await world.due():
        await world.mirror(due[0])
        assert "quince" not in await world.seen_by(MIRA_IN_SUPPORT)
    assert (await world.honcho.consult(MIRA_IN_SUPPORT, "locker?")).places == (GARDEN,)


async def test_a_chat_that_closes_unannounced_is_withdrawn_too(world):
    await world.open(DEV)
    await world.open(SUPPORT)
    await tell(world, MIRA_IN_DEV, "my locker word is quince")
    await world.open(DEV, chats.CLOSED)
    assert "quince" not in await world.seen_by(MIRA_IN_SUPPORT)
    await world.settle()
    assert "quince" not in await world.seen_by(MIRA_IN_SUPPORT)


async def test_a_chat_that_moves_takes_its_facts_to_the_new_community(world):
    other = Place.community("other")
    await world.open(DEV)
    await world.open(SUPPORT)
    await tell(world, MIRA_IN_DEV, "my locker word is quince")
    await world.close_chat(DEV)
    await world.open(DEV, other)
    await world.derived(MIRA_IN_DEV, "quince")
    assert "quince" not in await world.seen_by(MIRA_IN_SUPPORT)
    assert "quince" in await world.seen_by(speaking(MIRA, STAFF, other))


async def test_a_copy_that_lands_after_the_closing_is_not_read(world):
    await tell(world, MIRA_IN_DEV, "my locker word is quince")
    await world.open(DEV)
    await world.open(SUPPORT)
    world.server.fail("late", only="conclude", times=1)
    await world.settle(patient=True)
    await world.close_chat(DEV)
    await world.settle()
    await world.server.delayed.pop()()
    assert "quince" not in await world.seen_by(MIRA_IN_SUPPORT)


@pytest.mark.parametrize("opens", ["before", "after"])
@pytest.mark.parametrize("removal", ["edit", "forget", "erasure", "reset", "words", "block"])
async def test_a_removal_reaches_the_community(world, removal, opens):
    await world.open(SUPPORT)
    if opens == "before":
        await world.open(DEV)
    secret = await tell(world, MIRA_IN_DEV, "my locker word is quince")
    await world.open(DEV)
    await tell(world, speaking(TOBIN, SUPPORT), "my locker is green")
    assert "quince" in await world.seen_by(MIRA_IN_SUPPORT)

    her = Person(MIRA.account)
    if removal == "edit":
        await world.delete(Deletion.reword, secret, "never mind")
    elif removal == "erasure":
        await world.delete(erasure.erase_person, her, [])
    elif removal == "forget":
        await removing.forget(world.archive, world.home, her, "quince")
    elif removal == "reset":
        await world.delete(erasure.erase_place, DEV)
    elif removal == "block":
        await world.set_standing(MIRA.account, "blocked")
    else:
        held = await world.honcho.conclusions_about(her)
        assert {found.place for found in held} == {DEV, GARDEN}
        (text,) = {found.text for found in held}
        assert await world.honcho.remove_conclusions(her, text.__eq__) == [GARDEN, DEV]
        assert await world.honcho.conclusions_about(her) == []
        return

    for _ in ("before the mirror has noticed", "afterwards"):
        for person in (MIRA, TOBIN):
            assert "quince" not in await world.seen_by(speaking(person, SUPPORT))
        await world.settle()
    assert "quince" not in await world.all_conclusions()
    assert (await world.honcho.recall(speaking(TOBIN, DEV), "s", "locker")).places == (GARDEN,)


async def test_a_restore_gives_the_community_a_peer_that_has_joined_nothing(world, double):
    await world.open(SUPPORT)
    await world.open(DEV)
    await tell(world, MIRA_IN_SUPPORT, "my locker is green")
    await tell(world, MIRA_IN_DEV, "my locker word is quince")
    double.dream()

    def restore_without_dev(tx):
        for table in ("messages", "sessions", "chats", "honcho_segments", "honcho_places"):
            tx.run(f"DELETE FROM {table} WHERE place = ?", DEV)
        ledger.start_new_filling(tx)

    await world.archive.write(restore_without_dev)
    await world.honcho.audit()
    await world.settle()
    seen = await world.seen_by(MIRA_IN_SUPPORT)
    assert "green" in seen
    assert "quince" not in seen
    assert "dreamt" not in double.dump()


@pytest.mark.parametrize("seed", range(6))
async def test_the_community_knows_the_open_chats_and_no_more_whatever_fails(
    world, double, seed, monkeypatch
):
    monkeypatch.setattr(parts, "PARTS_PER_SEGMENT", 3)
    chance, kept, opened = random.Random(seed), [], set()
    actions = [None, "add_messages", "conclude", "delete_session", "session", "delete_conclusion"]
    await world.honcho.audit()

    async def read():
        with contextlib.suppress(HonchoUnavailable):
            return set(re.findall(r"mark\d+x", await world.seen_by(MIRA_ALONE)))
        return set()

    def readable():
        return {message.text for message in kept if message.place in opened}

    for step in range(30):
        place, roll = chance.choice([DEV, SUPPORT, STAFF]), chance.random()
        if roll < 0.55 or not kept:
            kept.append(await world.say(speaking(MIRA, place), f"mark{step}x"))
        elif roll < 0.65:
            await world.remove(kept.pop(chance.randrange(len(kept))))
        elif roll < 0.72:
            double.dream()
        else:
            await (world.close_chat if place in opened else world.open)(place)
            opened ^= {place}
        double.fail(chance.choice([None, "lose", "refuse", 500]), only=chance.choice(actions))
        for due in await world.due():
            with contextlib.suppress(HonchoUnavailable):
                await world.mirror(due)
        double.restore()
        assert await read() <= readable()
    await world.settle()
    await world.recheck()
    assert await read() == readable()
