import pytest

from gateway.queues.state import RedisState


@pytest.fixture
def shared(redis):
    return RedisState(redis.client, "")
