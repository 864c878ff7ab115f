"""Works out what a request cost, in US dollars."""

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

_CACHE_WRITE_FACTOR = 1.25
_CACHE_READ_FACTOR = 0.1
_LONG_PROMPT_TOKENS = 100_000
_LONG_PROMPT_FACTOR = 5  # for Haiku 5 alone
_WEB_SEARCH_COST = 0.01
_CODE_RUN_COST = 0.05 * 5 / 60  # the five-minute minimum; the monthly free hours are not counted


def price_of(model: str, settings: ModelSettings) -> Price:
    """Return a model's price: the operator's own, else the listed one, else nothing."""
    listed = (price for prefix, price in _PRICES.items() if model.startswith(prefix))
    return settings.prices.get(model) or next(listed, _FREE)


def spend(reply: Reply, model: str, settings: ModelSettings) -> Spend:
    """Return the tokens that a reply used, with their cost and that of its hosted tools."""
    used = Spend(
        calls=1,
        input_tokens=int(reply.usage.get("input_tokens", 0)),
        cache_read_tokens=int(reply.usage.get("cache_read_input_tokens", 0)),
        cache_write_tokens=int(reply.usage.get("cache_creation_input_tokens", 0)),
        output_tokens=int(reply.usage.get("output_tokens", 0)),
    )
    return used._replace(cost=_token_cost(used, price_of(model, settings)) + _tool_cost(reply))


def _token_cost(used: Spend, price: Price) -> float:
    billed_input = (
        used.input_tokens
        + used.cache_read_tokens * _CACHE_READ_FACTOR
        + used.cache_write_tokens * _CACHE_WRITE_FACTOR
    )
    cost = (billed_input * price.input + used.output_tokens * price.output) / 1e6
    if price is _PRICES["claude-haiku-5"] and used.prompt_tokens > _LONG_PROMPT_TOKENS:
        cost *= _LONG_PROMPT_FACTOR
    return cost


def _tool_cost(reply: Reply) -> float:
    searches: int = reply.usage.get("server_tool_use", {}).get("web_search_requests", 0)
    ran_code = any("code_execution" in block["type"] for block in reply.content)
    return searches * _WEB_SEARCH_COST + (_CODE_RUN_COST if ran_code else 0)
