"""What a request costs."""

from agent_core.archive.usage import Spend
from agent_core.model.stream import Reply
from agent_core.settings import ModelSettings, Price

# By the start of the name. A Claude that is not listed is charged as the dearest, to be safe.
_PRICES = {
    "claude-haiku-5": Price(input=0.10, output=0.50),
    "claude-haiku": Price(input=1, output=5),
    "claude-sonnet-5": Price(input=2, output=10),
    "claude-sonnet": Price(input=3, output=15),
    "claude-opus-5": Price(input=4, output=20),
    "claude": Price(input=8, output=40),
}
_FREE = Price(input=0, output=0)
_CACHE_WRITE, _CACHE_READ = 1.25, 0.1
_LONG_PROMPT, _LONG_HAIKU = 100_000, 5
_WEB_SEARCH = 0.01
_CODE_RUN = 0.05 * 5 / 60  # the five-minute minimum; the monthly free hours are not counted


def price_of(model: str, settings: ModelSettings) -> Price:
    listed = (price for start, price in _PRICES.items() if model.startswith(start))
    return settings.prices.get(model) or next(listed, _FREE)


def spend(reply: Reply, model: str, settings: ModelSettings) -> Spend:
    names = ("input", "cache_read_input", "cache_creation_input", "output")
    fresh, read, written, output = (int(reply.usage.get(f"{name}_tokens", 0)) for name in names)
    price = price_of(model, settings)
    cost = (fresh + read * _CACHE_READ + written * _CACHE_WRITE) * price.input
    cost = (cost + output * price.output) / 1e6
    if price is _PRICES["claude-haiku-5"] and fresh + read + written > _LONG_PROMPT:
        cost *= _LONG_HAIKU
    cost += reply.usage.get("server_tool_use", {}).get("web_search_requests", 0) * _WEB_SEARCH
    if any("code_execution" in block["type"] for block in reply.content):
        cost += _CODE_RUN
    return Spend(1, fresh, read, written, output, cost)
