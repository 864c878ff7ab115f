"""One streamed request to the Messages API, and the files that its tools make."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import anthropic
import httpx2

from agent_core.model.errors import (
    ModelError,
    ModelMisconfigured,
    ModelRejected,
    ModelUnavailable,
    PromptTooLong,
    ThinkingUnbound,
)
from agent_core.model.stream import Reply
from agent_core.tools.base import Json

_STREAM_ATTEMPTS = 3  # the SDK retries a refused request, but not a stream that breaks
_TOO_LONG = re.compile(r"too long|context (size|window|length|limit)|too many tokens", re.I)
_CANNOT_PAY = re.compile(r"credit balance|usage limits?|billing", re.I)


class MadeFile(NamedTuple):
    name: str
    media_type: str
    content: bytes


class _Broken(Exception):
    """The stream failed after it had begun."""


class Model:
    def __init__(self, api_key: str | None, base_url: str | None) -> None:
        self._client = anthropic.AsyncAnthropic(
            api_key=api_key or "none",  # a local server needs no key, but the SDK does
            base_url=base_url,
            # The default transport goes through all its connections at every request.
            http_client=anthropic.DefaultAioHttpClient(),
        )
        self._host = urlsplit(str(self._client.base_url)).hostname or ""

    @property
    def is_anthropic(self) -> bool:
        return self._host == "api.anthropic.com"

    async def close(self) -> None:
        await self._client.close()

    async def reply(self, request: Json, watch: Callable[[Reply], None] | None = None) -> Reply:
        """`watch` is given each attempt's reply as it begins, and can read it while it grows."""
        cause = ""
        for attempt in range(_STREAM_ATTEMPTS):
            await asyncio.sleep(0.25 * attempt)
            reply = Reply()
            if watch:
                watch(reply)
            try:
                with self._errors(request["model"]):
                    await self._read(request, reply)
                return reply
            except _Broken as broken:
                cause = str(broken)
        raise ModelUnavailable(f"The model's reply keeps breaking off: {cause}.")

    async def check(self, model: str) -> None:
        """Raises ModelError if there is no such model. Other servers need not list theirs."""
        if self.is_anthropic:
            with self._errors(model):
                await self._client.models.retrieve(model)
        else:
            hello = [{"role": "user", "content": "Hello"}]
            await self.reply({"model": model, "max_tokens": 1, "messages": hello}, lambda _: None)

    async def take_file(self, file_id: str, limit: int) -> MadeFile:
        """Download a file that the model's code made. Raises ModelRejected if it is too big."""
        with self._errors(""):
            about = await self._client.files.retrieve_metadata(file_id)
            if about.size_bytes > limit:
                raise ModelRejected(f"The file is over {limit // 2**20} MB.")
            response = await self._client.files.download(file_id)
            return MadeFile(about.filename, about.mime_type, await response.read())

    async def delete_file(self, file_id: str) -> None:
        with self._errors(""):
            await self._client.files.delete(file_id)

    async def _read(self, request: Json, reply: Reply) -> None:
        stream = await self._client.messages.create(**request, stream=True)
        try:
            async for event in stream.raw_events(stream.response):
                if event.event == "error":
                    raise _Broken(event.json().get("error", {}).get("type", "an error"))
                if event.data:
                    reply.absorb(event.json())
        except (httpx2.TransportError, ValueError, LookupError) as error:
            raise _Broken(type(error).__name__) from None
        finally:
            await stream.close()
        if reply.stop_reason is None:
            raise _Broken("it ended early")

    @contextlib.contextmanager
    def _errors(self, model: str) -> Iterator[None]:
        try:
            yield
        except anthropic.APIStatusError as error:
            raise self._explain(error, model) from None
        except anthropic.APIConnectionError:
            raise ModelUnavailable(
                f"Cannot reach the model at {self._host}. Check the network and model.base_url."
            ) from None

    def _explain(self, error: anthropic.APIStatusError, model: str) -> ModelError:
        status, said = error.status_code, error.api_message or ""
        if status in (401, 403):
            return ModelMisconfigured(
                f"{self._host} refused the API key. Set a working ANTHROPIC_API_KEY with "
                "`rapport setup`, and restart."
            )
        if status == 402 or (status == 400 and _CANNOT_PAY.search(said)):
            return ModelMisconfigured("The API account is out of credit. Check its billing page.")
        if status == 404 and model:
            return ModelMisconfigured(
                f"{self._host} has no model {model}. Check model.name and model.utility."
            )
        if status == 413 or (status in (400, 500) and _TOO_LONG.search(said)):
            return PromptTooLong("The prompt is too long for the model.")
        if status in (408, 409, 429) or status >= 500:
            return ModelUnavailable(f"The model is overloaded or down (status {status}).")
        if "bound to a different conversation" in said:
            return ThinkingUnbound("A thinking block no longer fits its prompt.")
        # The API's own wording may quote the prompt, so it stays out of the log.
        cause = error.error_code or error.type or "no cause given"
        return ModelRejected(
            f"The model refused a request (status {status}, {cause}, id {error.request_id})."
        )
