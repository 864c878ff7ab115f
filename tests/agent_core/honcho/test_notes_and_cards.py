import pytest

from agent_core.archive import honcho_segments
from agent_core.audience import Audience
from agent_core.honcho import HonchoUnavailable
from agent_core.honcho.api import mapping
from tests.agent_core.honcho.world import GROUP, MIRA, MIRA_IN_GROUP


@pytest.mark.parametrize("fault", [None, "lose", "late", 500])
async def test_each_note_write_arrives_once(world, fault):
    said = await world.say(MIRA, "hello")
    world.server.fail(fault, only="conclude", times=1)
    for old, new in [(None, "keeps\nbees"), ("keeps\nbees", "keeps wasps"), ("keeps wasps", None)]:
        await world.note(said, old, new)
        await world.settle(patient=True)
    await world.note(said, None, "be brief", target="memory")
    await world.settle()
    for land in world.server.delayed:
        await land()
    await world.recheck()
    assert await world.written(observed_id=mapping.person_peer(MIRA.account)) == [
        "Note removed: keeps bees",
        "Note removed: keeps wasps",
        "Note saved: keeps bees",
        "Note saved: keeps wasps",
    ]
    assert await world.written(observed_id=mapping.assistant_peer(MIRA.place)) == [
        "Note saved: be brief"
    ]


async def test_a_linked_accounts_note_stays_in_its_own_place(world):
    other = Audience.alone("discord:7")
    await world.note(await world.say(MIRA, "hello"), "old secret", "new", place=other.place)
    await world.settle()
    assert await world.written(observer_id=mapping.assistant_peer(MIRA.place)) == [
        "Note saved: new"
    ]
    theirs = await world.written(observer_id=mapping.assistant_peer(other.place))
    assert theirs == ["Note removed: old secret"]


async def test_a_reflection_becomes_a_summary_and_two_cards(world):
    said = await world.say(MIRA_IN_GROUP, "hello")
    await world.reflect(said, "First draft", user="Keeps bees\n\nLives in Oslo", ai="Be brief")
    await world.settle()
    await world.reflect(said, "Talked of bees", ai="Be warm")
    await world.settle()
    assert await world.written() == ["Session ended: Talked of bees"]
    assert [s["metadata"] for s in await world.listed("/sessions")] == [
        {"summary": "Talked of bees"}
    ]
    assert await world.card(GROUP, MIRA.account) == ["Keeps bees", "Lives in Oslo"]
    assert await world.card(GROUP) == ["Be warm"]
    assert len(world.server.asked("set_card")) == 3


async def test_the_stored_hash_of_a_sessions_conclusions_never_changes(world):
    said = await world.say(MIRA, "hello")
    await world.note(said, None, "keeps bees")
    await world.reflect(said, "Mira's café")
    await world.settle()
    mirrored = await world.archive.read(honcho_segments.first_of, MIRA.place, said.session)
    assert mirrored.conclusions_hash == "7189a18bfea47f486ae8879503f0a3bf"


async def test_a_card_that_lands_late_is_put_right(world):
    said = await world.say(MIRA, "hello")
    await world.reflect(said, "summary", user="old")
    world.server.fail("late", only="set_card", times=1)
    await world.settle(patient=True)
    await world.reflect(said, "summary", user="new")
    await world.settle()
    await world.server.delayed.pop()()
    await world.recheck()
    assert await world.card(MIRA.place, MIRA.account) == ["new"]


async def test_a_refused_note_or_card_holds_up_nothing(world, caplog):
    said = await world.say(MIRA, "hello")
    await world.note(said, None, "first")
    await world.note(said, None, "second")
    world.server.fail(422, only="conclude", times=1)
    await world.settle()
    await world.reflect(said, "", user="refused", ai="taken")
    world.server.fail(422, only="set_card", times=1)
    await world.settle()
    assert "Note saved: second" in await world.written()
    cards = [await world.card(MIRA.place), await world.card(MIRA.place, MIRA.account)]
    assert sum(map(bool, cards)) == 1
    assert caplog.text.count("Honcho refused") == 2


async def test_messages_and_cards_go_while_honchos_provider_is_down(world, double):
    await world.reflect(await world.say(MIRA, "one"), "summary", user="Keeps bees")
    await world.say(MIRA, "two")
    double.provider_down = True
    with pytest.raises(HonchoUnavailable, match="model provider"):
        await world.mirror(MIRA.place)
    assert await world.texts() == ["one", "two"]
    assert await world.card(MIRA.place, MIRA.account) == ["Keeps bees"]
    double.provider_down = False
    await world.settle()
    assert await world.written() == ["Session ended: summary"]


async def test_consolidation_leaves_our_cards_alone(world, double):
    await world.reflect(await world.say(MIRA, "hello"), "summary", user="Keeps bees")
    await world.settle()
    double.dream()
    assert await world.card(MIRA.place, MIRA.account) == ["Keeps bees"]
