"""Builds every request that Rapport sends to the Messages API."""

import hashlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from agent_core.model.blocks import ContentBlock, ToolDefinition, is_thinking, text_block
from agent_core.settings import ModelSettings
from agent_core.types import Json

if TYPE_CHECKING:
    from anthropic.types import MessageParam
    from anthropic.types.message_create_params import MessageCreateParamsBase as Request
else:
    Request = Json

__all__ = [
    "PromptMessage",
    "Request",
    "for_check",
    "for_fallback",
    "for_probe",
    "for_turn",
    "for_utility",
    "with_each_block",
    "with_explicit_caching",
    "without_output_option",
]

_CHECK_PROMPT = "Say hello in one word."
_PROBE_PROMPT = "This is a test of the connection. Use no tool, and answer with the word OK."


class PromptMessage(NamedTuple):
    """One message of a request, with its files in place."""

    role: Literal["user", "assistant"]
    content: list[ContentBlock]


def for_turn(
    settings: ModelSettings,
    *,
    model: str,
    system: Sequence[str],
    tools: Sequence[ToolDefinition],
    messages: Sequence[PromptMessage],
    container: str | None,
    allow_tools: bool,
    shared: int = 0,
    user: str | None = None,
) -> Request:
    """Build the request for one step of a turn.

    It has two cache breakpoints: after the first part of `system`, which is the same for
    everybody, and at the end of the conversation.

    Args:
        container: The sandbox of the session's earlier code runs, if it has one.
        allow_tools: False makes the model answer in words. The tools are still listed, since
            the earlier steps refer to them.
        shared: How many of the messages other speakers' turns start from too. Those get a third
            breakpoint, since the next turn may well not have this one's message after them.
        user: The speaker's account. Its hash lets the service lay any abuse on one person.
    """
    system_blocks = [text_block(text) for text in system if text]
    system_blocks[0]["cache_control"] = {"type": "ephemeral", "ttl": settings.cache_lifetime}
    if shared:
        messages = list(messages)
        messages[shared - 1] = _with_breakpoint(messages[shared - 1], settings)
    request: Request = {
        "model": model,
        "max_tokens": settings.max_tokens,
        "tools": tools,
        "system": system_blocks,
        "messages": [_as_param(message) for message in messages],
        "cache_control": {"type": "ephemeral", "ttl": settings.cache_lifetime},
    }
    if settings.effort != "default":
        request["output_config"] = {"effort": settings.effort}
    if container:
        request["container"] = container
    if not allow_tools:
        request["tool_choice"] = {"type": "none"}
    if user:
        request["metadata"] = {"user_id": hashlib.sha256(user.encode()).hexdigest()}
    return request


def for_utility(
    settings: ModelSettings, *, instructions: str, material: str, schema: Json | None
) -> Request:
    """Build a request for the utility model, which writes summaries and representations."""
    request: Request = {
        "model": settings.utility,
        "max_tokens": settings.max_tokens,
        "system": instructions,
        "messages": [{"role": "user", "content": material}],
    }
    if schema:
        request["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return request


def for_check(settings: ModelSettings, model: str) -> Request:
    """Build a small request that shows whether a model takes the operator's settings."""
    request: Request = {
        "model": model,
        "max_tokens": settings.max_tokens,
        "messages": [{"role": "user", "content": _CHECK_PROMPT}],
    }
    is_only_utility = model == settings.utility and model not in (settings.name, settings.fallback)
    if settings.effort != "default" and not is_only_utility:
        request["output_config"] = {"effort": settings.effort}
    return request


def for_probe(failed: Request) -> Request:
    """Build a request with a failed one's model, settings and tools, but nobody's words."""
    probe = failed.copy()
    probe["messages"] = [{"role": "user", "content": [text_block(_PROBE_PROMPT)]}]
    probe.pop("container", None)
    probe.pop("metadata", None)
    system = probe.pop("system", "")
    if not isinstance(system, str):  # a turn's, whose first part is the same for everybody
        probe["system"] = list(system)[:1]
    return probe


def for_fallback(request: Request, model: str) -> Request:
    """Build a request again for another model, without the thinking that is bound to the first."""
    messages: list[MessageParam] = []
    for message in request["messages"]:
        if content := [block for block in _blocks_of(message) if not is_thinking(block)]:
            messages.append(cast("MessageParam", {**message, "content": content}))
    return {**request, "model": model, "messages": messages}


def with_each_block(request: Request, change: Callable[[ContentBlock], ContentBlock]) -> Request:
    """Return a request in which each block that a user sent has gone through a function."""
    messages: list[MessageParam] = []
    for message in request["messages"]:
        if message["role"] == "user" and not isinstance(message["content"], str):
            message = {"role": "user", "content": [change(block) for block in _blocks_of(message)]}
        messages.append(message)
    return {**request, "messages": messages}


def without_output_option(request: Request, option: Literal["effort", "format"]) -> Request:
    """Return a request without one part of its `output_config`."""
    request = request.copy()
    options = request.pop("output_config", {}).copy()
    options.pop(option, None)
    if options:
        request["output_config"] = options
    return request


def with_explicit_caching(request: Request) -> Request:
    """Return a request with its own `cache_control` moved to the last block that a user sent."""
    request = request.copy()
    cache_control = request.pop("cache_control", None)
    if cache_control is None:
        return request
    messages = list(request["messages"])
    index = max(index for index, message in enumerate(messages) if message["role"] == "user")
    *earlier, last = _blocks_of(messages[index])
    marked = cast(ContentBlock, {**last, "cache_control": cache_control})
    messages[index] = {"role": "user", "content": [*earlier, marked]}
    request["messages"] = messages
    return request


def _with_breakpoint(message: PromptMessage, settings: ModelSettings) -> PromptMessage:
    *earlier, last = message.content
    if last["type"] != "text":  # not every kind of block takes one
        return message
    marked = last.copy()
    marked["cache_control"] = {"type": "ephemeral", "ttl": settings.cache_lifetime}
    return PromptMessage(message.role, [*earlier, marked])


def _blocks_of(message: "MessageParam") -> list[ContentBlock]:
    content = message["content"]
    return [text_block(content)] if isinstance(content, str) else cast(list[ContentBlock], content)


def _as_param(message: PromptMessage) -> "MessageParam":
    if message.role == "user":
        return {"role": "user", "content": message.content}
    return {"role": "assistant", "content": message.content}
