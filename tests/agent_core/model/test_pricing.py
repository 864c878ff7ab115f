import pytest

from agent_core.model.pricing import spend
from agent_core.model.stream import Reply
from agent_core.settings import ModelSettings

USAGE = {
    "input_tokens": 1000,
    "cache_read_input_tokens": 10_000,
    "cache_creation_input_tokens": 2000,
    "output_tokens": 500,
}


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        ("claude-sonnet-5-6", USAGE, 0.014),
        ("claude-sonnet-5-6", {"server_tool_use": {"web_search_requests": 3}}, 0.03),
        ("claude-haiku-5-5", {"input_tokens": 100_000}, 0.01),
        ("claude-haiku-5-5", {"input_tokens": 200_000}, 0.1),
        ("claude-unheard-of", {"output_tokens": 1000}, 0.04),
        ("llama", USAGE, 0),
        ("priced", {"input_tokens": 1_000_000}, 7),
    ],
)
def test_cost(model, usage, cost):
    settings = ModelSettings(prices={"priced": {"input": 7, "output": 9}})
    assert spend(Reply(usage=usage), model, settings).cost == pytest.approx(cost)
