"""A person can see all that Honcho has concluded about them, and remove any of it."""

import asyncio

import pytest

from agent_core import tags
from agent_core.audience import Audience, Person
from agent_core.honcho import HeldConclusion, HonchoUnavailable
from agent_core.honcho.api import mapping
from tests.agent_core.honcho.world import GROUP, MIRA, MIRA_IN_GROUP, TOBIN, TOBIN_IN_GROUP

HER = Person(MIRA.account)
HER_PEER = mapping.person_peer(MIRA.account)


def has_diabetes(text):
    return "diabetes" in text


async def test_conclusions_come_from_every_place_under_the_names_used_there(world):
    elsewhere = Audience.alone("discord:7")
    said = await world.say(MIRA, "I take insulin", name="Mira Secret")
    await world.note(said, None, "a note of Rapport's")
    await world.say(elsewhere, "I row", name="Rower")
    await world.say(MIRA_IN_GROUP, "I keep bees", name="Bee")
    await world.say(TOBIN_IN_GROUP, "I bake")
    for audience, word in ((MIRA, "insulin"), (elsewhere, "row"), (MIRA_IN_GROUP, "bees")):
        await world.derived(audience, word)

    held = await world.honcho.conclusions_about(Person(MIRA.account, (elsewhere.account,)))

    def said_by(name, audience, words):
        label = tags.speaker_label(name, audience.account)
        return HeldConclusion(audience.place, f"{label} said: {words}")

    assert set(held) == {
        said_by("Mira Secret", MIRA, "I take insulin"),
        said_by("Rower", elsewhere, "I row"),
        said_by("Bee", MIRA_IN_GROUP, "I keep bees"),
    }


async def test_nobody_elses_are_listed_or_removed_if_honcho_ignores_filters(
    world, double, monkeypatch
):
    await world.say(MIRA_IN_GROUP, "diabetes is mine")
    await world.say(TOBIN_IN_GROUP, "diabetes is his")
    await world.settle()
    monkeypatch.setattr("tests.fakes.honcho.matches", lambda item, filters: True)
    (held,) = await world.honcho.conclusions_about(HER)
    assert held.text.endswith("is mine")
    await world.honcho.remove_conclusions(HER, has_diabetes)
    assert {found["content"][-3:] for found in await world.conclusions()} == {"his"}


async def test_a_place_is_left_out_while_something_is_removed_from_it(world):
    secret = await world.say(MIRA, "quince")
    await world.derived(MIRA, "quince")
    await world.remove(secret)
    assert await world.honcho.conclusions_about(HER) == []


async def test_an_inference_that_no_message_contains_is_removed_with_its_copies(world):
    for audience in (MIRA, MIRA_IN_GROUP, TOBIN):
        await world.say(audience, "I take insulin")
        await world.derived(audience, "insulin")
        await world.conclude(audience, "has diabetes")
    await world.conclude(MIRA, "has diabetes", observer=HER_PEER)
    await world.say(MIRA, "That helps with diabetes", role="assistant")
    await world.derived(MIRA, "helps with")

    places = await world.honcho.remove_conclusions(HER, has_diabetes)

    assert places == [MIRA.place, GROUP]
    left = [found for found in await world.conclusions() if has_diabetes(found["content"])]
    assert [found["observed_id"] for found in left] == [mapping.person_peer(TOBIN.account)]
    recalled = str((await world.honcho.recall(MIRA, "s", "diabetes")).facts)
    assert "insulin" in recalled
    assert "diabetes" not in recalled


async def test_a_conclusion_is_removed_by_its_text_as_it_was_shown(world):
    await world.say(MIRA_IN_GROUP, "I keep bees", name="Bee")
    await world.derived(MIRA_IN_GROUP, "bees")
    (held,) = await world.honcho.conclusions_about(HER)
    assert await world.honcho.remove_conclusions(HER, lambda text: text == held.text) == [GROUP]
    assert await world.conclusions() == []


async def test_conclusions_of_one_instant_are_all_listed_and_all_removed(world):
    await world.say(MIRA, "hello")
    await world.derived(MIRA, "hello")
    await world.conclude(MIRA, *(f"diabetes {number}" for number in range(240)))
    assert len(await world.honcho.conclusions_about(HER)) == 241
    await world.honcho.remove_conclusions(HER, has_diabetes)
    assert "diabetes" not in await world.all_conclusions()


async def test_every_worker_drops_its_insight(world):
    said = await world.say(MIRA, "I have diabetes")
    await world.derived(MIRA, "diabetes")
    world.honcho.start_reasoning(MIRA, said.session, "hello", 1)
    await asyncio.gather(*world.honcho._insights._running.values())
    assert "earlier reasoning" in (await world.honcho.recall(MIRA, said.session, "hi")).facts[0]
    await world.start().remove_conclusions(HER, has_diabetes)
    assert (await world.honcho.recall(MIRA, said.session, "hi")).facts == []


async def test_a_failure_is_raised_and_never_taken_for_an_empty_list(world):
    await world.say(MIRA, "I have diabetes")
    await world.derived(MIRA, "diabetes")
    world.server.fail(500)
    with pytest.raises(HonchoUnavailable):
        await world.honcho.conclusions_about(HER)
    world.server.fail(404, only="delete_conclusion")  # it says "gone", and lists them still
    with pytest.raises(HonchoUnavailable, match="still lists"):
        await world.honcho.remove_conclusions(HER, has_diabetes)
