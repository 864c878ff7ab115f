"""Sends a request's pictures and PDFs from the disk, a chunk at a time.

Given a path as a block's data, the SDK reads the whole file, and holds several copies of it until
the reply ends. So it is given a marker, which the HTTP client replaces as the body goes out.
"""

import asyncio
import base64
import contextlib
import re
import uuid
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import aiohttp
import anthropic
import httpx2

from agent_core.model import requests
from agent_core.model.blocks import FILE_GONE, ContentBlock, base64_length, path_in, with_data
from agent_core.model.requests import Request
from common.connector import Connector
from common.proxies import Proxies

_CHUNK_BYTES = 3 * 2**16  # a multiple of 3, so that the chunks' base64 can be joined


@dataclass
class _Upload:
    """The files of one request, each with its size, by their markers."""

    on_progress: Callable[[], None] | None
    files: dict[bytes, tuple[Path, int]] = field(default_factory=dict)


_current_upload: ContextVar[_Upload | None] = ContextVar("upload", default=None)


def measure_files(request: Request) -> tuple[Request, dict[Path, int]]:
    """Return a request without the files that have just been erased, and the others' sizes."""
    sizes = {}

    def measure(block: ContentBlock) -> ContentBlock:
        if path := path_in(block):
            try:
                sizes[path] = path.stat().st_size
            except FileNotFoundError:
                return FILE_GONE
        return block

    return requests.with_each_block(request, measure), sizes


@contextlib.contextmanager
def streaming_files(
    request: Request, sizes: dict[Path, int], on_progress: Callable[[], None]
) -> Iterator[Request]:
    """Yield a request whose files a `StreamingClient` fills in, if it is sent within the block.

    Args:
        on_progress: Is called whenever a chunk has gone out.
    """
    upload = _Upload(on_progress)

    def mark(block: ContentBlock) -> ContentBlock:
        path = path_in(block)
        if path is None:
            return block
        marker = uuid.uuid4().hex  # new each time, so that nobody's text can hold it
        upload.files[marker.encode()] = (path, sizes[path])
        return with_data(block, marker)

    token = _current_upload.set(upload)
    try:
        yield requests.with_each_block(request, mark) if sizes else request
    finally:
        upload.on_progress = None  # a server may answer before it has read the whole body
        _current_upload.reset(token)


class StreamingClient(anthropic.DefaultAioHttpClient):
    """The SDK's aiohttp client, which also puts files in place of their markers."""

    def __init__(self) -> None:
        super().__init__(transport=_proxied_transport() if Proxies.from_environment() else None)
        # A chunk of every upload in each round of the event loop would slow all other work.
        self._one_chunk_at_a_time = asyncio.Lock()

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        upload = _current_upload.get()
        if upload and upload.files:
            body = _Body(request.content, upload, self._one_chunk_at_a_time)
            request = httpx2.Request(
                request.method,
                request.url,
                headers=request.headers,
                stream=body,
                extensions=request.extensions,
            )
            request.headers["Content-Length"] = str(body.length)
        return await super().send(request, **options)


def _proxied_transport() -> httpx2.AsyncBaseTransport:
    """The SDK's aiohttp transport cannot speak SOCKS, and only a private class takes a session."""
    from anthropic._vendor.httpx_aiohttp.transport import AiohttpTransport

    def create_session() -> aiohttp.ClientSession:
        limits = anthropic.DEFAULT_CONNECTION_LIMITS
        connector = Connector(
            ssl=transport.ssl_context,
            limit=limits.max_connections,
            keepalive_timeout=limits.keepalive_expiry,
        )
        return aiohttp.ClientSession(connector=connector)

    transport: AiohttpTransport = AiohttpTransport(client=create_session)
    return transport


class _Body(httpx2.AsyncByteStream):
    """A request's JSON with its files in it. It can be read again, as after a redirect."""

    def __init__(self, json: bytes, upload: _Upload, reading: asyncio.Lock) -> None:
        self._upload = upload
        self._reading = reading
        self._pieces = re.split(b"(%b)" % b"|".join(upload.files), json)
        self.length = sum(map(self._length_of, self._pieces))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for piece in self._pieces:
            if piece not in self._upload.files:
                yield piece
                continue
            path, _ = self._upload.files[piece]
            with path.open("rb") as file:
                while chunk := await self._next_chunk(file):
                    yield chunk
                    if self._upload.on_progress:
                        self._upload.on_progress()

    async def _next_chunk(self, file: BinaryIO) -> bytes:
        async with self._reading:
            return base64.b64encode(await asyncio.to_thread(file.read, _CHUNK_BYTES))

    def _length_of(self, piece: bytes) -> int:
        if piece not in self._upload.files:
            return len(piece)
        _, size = self._upload.files[piece]
        return base64_length(size)
