import logging

import pytest

from adapters.pacing import Rate
from adapters.telegram import adapter as telegram
from tests import redis_server
from tests import world as worlds


@pytest.fixture
def unpaced(monkeypatch):
    """Most tests talk faster than Telegram lets one chat."""
    monkeypatch.setattr(telegram, "ONE_CHAT", Rate(1000, 1))
    monkeypatch.setattr(telegram, "ONE_GROUP", Rate(1000, 1))


@pytest.fixture
async def world(home, unpaced, caplog):
    """Telegram and the model, with the bot not started yet."""
    caplog.set_level(logging.INFO, "gateway")
    async with worlds.running(home, "telegram") as world:
        yield world
    assert world.chat.refusals == []


@pytest.fixture
async def bot(world):
    return await world.start()


@pytest.fixture
async def redis():
    async with redis_server.running() as server:
        yield server
