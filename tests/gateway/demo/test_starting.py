import pytest

from agent_core.model import price_list
from gateway.demo import running


class Started(Exception):
    pass


async def test_the_price_list_is_loaded_before_any_worker_calls_redis(monkeypatch):
    looked_up = []

    def start(bot):
        raise Started

    monkeypatch.setattr(price_list, "listed_rates", lambda model, settings: looked_up.append(model))
    monkeypatch.setattr(running, "Runtime", start)
    with pytest.raises(Started):
        async with running.running():
            pass
    assert looked_up
