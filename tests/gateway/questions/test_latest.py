"""The reads behind the list of latest answers, on both databases."""

import pytest

from gateway.access.actor import OPERATOR
from gateway.services import retractions
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.questions.desk import KILN


@pytest.fixture
def database_url(any_database_url):
    return any_database_url


async def latest(desk, only_in=""):
    service = desk.world.bot.services.retractions
    found = await service.list_latest(OPERATOR, only_in)
    return [answer.text for answer in await service.describe(OPERATOR, found.ids)]


async def test_they_are_newest_first_without_a_blocked_persons(desk, monkeypatch):
    await desk.answered(MIRA, "one", "Alpha.", "dev")
    await desk.answered(TOBIN, "two", "Beta.", "support", thread=7)
    await desk.react(TOBIN, await desk.answered(MIRA, KILN, "Gamma.", "dev"), "down", "dev")
    await desk.answered(MIRA, "four", "Closed.", "staff")
    assert await latest(desk) == ["Gamma.", "Beta.", "Alpha."]
    assert await latest(desk, "group:discord:server:dev") == ["Gamma.", "Alpha."]
    assert await latest(desk, "group:\0") == []

    services = desk.world.bot.services
    [group] = await services.questions.list_waiting(OPERATOR)
    [answer] = await services.retractions.describe(OPERATOR, [group.lead.voted_down])
    assert (answer.question, answer.text) == (KILN, "Gamma.")

    monkeypatch.setattr(retractions, "MAX_LATEST", 2)
    assert await latest(desk) == ["Gamma.", "Beta."]
    await desk.moderate(f"/block {TOBIN}")
    assert await latest(desk) == ["Gamma.", "Alpha."]
