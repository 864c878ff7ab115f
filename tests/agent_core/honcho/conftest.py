import os

import pytest

from agent_core.honcho.mirror import place
from tests.agent_core.honcho.world import Relay, World, http_client
from tests.fakes import honcho

REAL = os.environ.get("HONCHO_TEST_URL", "").rstrip("/")


@pytest.fixture
async def world(archive, home, monkeypatch):
    monkeypatch.setattr(place, "REFILL_GAP", 0)
    async with (
        http_client(os.environ.get("HONCHO_TEST_KEY")) as http,
        honcho.running(Relay(http, REAL) if REAL else None) as server,
    ):
        world = World(archive, home, server, http)
        yield world
        await world.close()


@pytest.fixture
def double(world):
    if REAL:
        pytest.skip("needs to reach inside the server")
    return world.server
