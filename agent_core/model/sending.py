"""Sends one request to a provider, and turns the SDK's errors into Rapport's own."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import aiohttp
import anthropic
from anthropic.types import RawMessageStreamEvent

from agent_core.model import failures, requests, uploads
from agent_core.model.errors import ModelMisconfigured, ModelUnavailable
from agent_core.model.failures import Failure
from agent_core.model.providers import Provider
from agent_core.model.requests import Request
from agent_core.model.responses import read_events
from agent_core.settings import ModelSettings
from agent_core.types import Json
from common.connector import ProxyFailed
from common.i18n import join, tr

_START_SECONDS = 90  # for Claude to begin its response, from the last progress of the upload

_Stream = anthropic.AsyncStream[RawMessageStreamEvent]


async def send(
    provider: Provider, request: Request, settings: ModelSettings, on_event: Callable[[Json], None]
) -> None:
    """Send a request, and pass on each event of its reply.

    Raises:
        Failure: The server answered with an error.
        ModelUnavailable: It could not be reached, or signed in to.
    """
    request, sizes = uploads.measure_files(request)
    if provider.file_memory is None:
        await _exchange(provider, request, settings, on_event, streamed=sizes)
        return
    async with provider.file_memory.holding(sum(sizes.values())):
        try:
            await _exchange(provider, request, settings, on_event, streamed={})
        except FileNotFoundError:  # the next try goes without it
            raise ModelUnavailable(tr("A file was erased while its request waited.")) from None


async def _exchange(
    provider: Provider,
    request: Request,
    settings: ModelSettings,
    on_event: Callable[[Json], None],
    *,
    streamed: dict[Path, int],
) -> None:
    try:
        stream = await _open_stream(provider, request, streamed)
    except Failure as failure:
        # `model.effort` is chosen for the chat model, so a fallback that refuses it goes without.
        is_fallback = request["model"] == settings.fallback != settings.name
        has_effort = "effort" in request.get("output_config", {})
        if not (is_fallback and has_effort and failure.status == 400):
            raise
        request = requests.without_output_option(request, "effort")
        stream = await _open_stream(provider, request, streamed)
    async with stream:
        await read_events(stream.response, on_event)


@contextlib.contextmanager
def translating_errors(provider: Provider) -> Iterator[None]:
    """Raise the errors of `send` in place of the SDK's."""
    try:
        yield
    except anthropic.APIStatusError as error:
        raise Failure.of_response(error.status_code, error.body, error.response.headers) from None
    except (anthropic.APIConnectionError, TimeoutError) as error:
        raise ModelUnavailable(_explain_no_connection(provider, error)) from None
    except provider.sign_in_errors as error:
        cause = failures.quotable(str(error), provider).rstrip(".")
        problem = tr("Cannot sign in to {host}: {cause}.", host=provider.host, cause=cause)
        raise ModelMisconfigured(join(" ", [problem, provider.sign_in_advice])) from None


def _explain_no_connection(provider: Provider, error: BaseException | None) -> str:
    while error is not None:
        if isinstance(error, ProxyFailed):
            return tr(
                "Cannot reach the model at {host}: {cause}.", host=provider.host, cause=error.cause
            )
        error = error.__cause__
    return tr(
        "Cannot reach the model at {host}. Check the network and model.base_url.",
        host=provider.host,
    )


async def _open_stream(provider: Provider, request: Request, streamed: dict[Path, int]) -> _Stream:
    request = provider.adapt(request)
    deadline = asyncio.timeout(None)

    def restart_deadline() -> None:
        # A server of the operator's own may queue a request for minutes, so it has the SDK's limit.
        if provider.capabilities.only_claude and not deadline.expired():
            deadline.reschedule(asyncio.get_running_loop().time() + _START_SECONDS)

    with translating_errors(provider):
        async with deadline:
            restart_deadline()
            # Many uploads may share a slow line, and must not all time out together.
            with uploads.streaming_files(request, streamed, restart_deadline) as marked:
                return await _create(provider, marked)


async def _create(provider: Provider, request: Request) -> _Stream:
    try:
        return await provider.client.messages.create(**request, stream=True)
    except anthropic.APIConnectionError as error:
        if not _was_hung_up_on(error):
            raise
    # llama.cpp closes a connection after a stream without saying so. Take a new one.
    return await provider.client.messages.create(**request, stream=True)


def _was_hung_up_on(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, aiohttp.ClientConnectorError):  # there never was a connection
            return False
        if isinstance(error, aiohttp.ServerDisconnectedError | aiohttp.ClientOSError):
            return True
        error = error.__cause__
    return False
