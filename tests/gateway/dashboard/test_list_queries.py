"""The reads behind the People and Chats pages give the same on both databases."""

import time

import pytest

from agent_core.archive import attendance, chats
from agent_core.audience import Audience, Place
from agent_core.durations import DAY
from tests.gateway.communities.conftest import apart  # noqa: F401
from tests.gateway.communities.server import MIRA, TOBIN


@pytest.fixture
def database_url(any_database_url):
    return any_database_url


@pytest.mark.parametrize("unused_places", [0, 20])  # many places are sent as one parameter
async def test_names_and_answers_come_only_from_the_audiences_places(apart, unused_places):  # noqa: F811
    await apart.say(TOBIN, "hello", "dev", name="Old name")
    await apart.say(TOBIN, "hello", "dev", name="Tobin")
    await apart.say(TOBIN, "hello", name="In private")
    await apart.say(MIRA, "hello", "staff")
    dev = Place("group:discord:server:dev")
    others = tuple(Place.group("discord", str(number)) for number in range(unused_places))
    audience = Audience(dev, "discord:1", shared=others)
    read = apart.world.bot.archive.read

    assert await read(attendance.names_since, audience, 0) == {"discord:102": "Tobin"}
    assert await read(attendance.names_since, audience, 1e12) == {}
    assert await read(attendance.answers_since, audience, 0) == [("discord:102", dev, 2)]
    assert await read(attendance.name_of, audience, "discord:102") == "Tobin"
    assert await read(attendance.name_of, audience, "discord:101") == ""
    assert await read(chats.heard_in) == ["discord:server:dev:", "discord:server:staff:"]


async def test_days_are_read_apart_and_add_up(apart):  # noqa: F811
    archive = apart.world.bot.archive
    for name in ("First", "Second", "Third"):
        await archive.write(lambda tx: tx.run("UPDATE messages SET at = at - ?", 3 * DAY))
        await apart.say(TOBIN, "hello", "dev", name=name)
    dev = Place("group:discord:server:dev")
    audience = Audience(dev, "discord:1")

    assert await archive.read(attendance.names_since, audience, 0) == {"discord:102": "Third"}
    for days, total in [(1, 1), (4, 2), (7, 3)]:
        counted = await archive.read(attendance.answers_since, audience, time.time() - days * DAY)
        assert counted == [("discord:102", dev, total)]
