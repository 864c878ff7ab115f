import pytest

from gateway.queues.state import RedisState
from tests import redis_server


@pytest.fixture
async def redis():
    async with redis_server.running() as server:
        yield server


@pytest.fixture
def shared(redis):
    return RedisState(redis.client, "")
