"""The two ways to reach a server, each with a limit on what it may send.

The library's own stdio transport buffers a line of any length, adds variables of ours to the
server's environment, and copies the server's output into our log.
"""

import contextlib
import os
import signal
from collections.abc import AsyncIterator

import anyio
import httpx2
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import types
from mcp.client._transport import TransportStreams
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from agent_core.settings import McpServer

MAX_MESSAGE = 16 * 2**20  # bytes
_TOO_LARGE = f"it sent over {MAX_MESSAGE // 2**20} MB at once"
_GRACE = 1.0  # seconds to exit after its input closes, and again after SIGTERM
_KEPT_STDERR = 4096  # bytes


class ServerFault(Exception):
    """What the server did, as a clause that holds no secret: "it exited with status 1"."""


@contextlib.asynccontextmanager
async def over_stdio(server: McpServer, stderr: bytearray) -> AsyncIterator[TransportStreams]:
    """Raises as soon as the process ends. `stderr` is kept filled with the last that it wrote."""
    # Without a PATH neither the command nor the interpreter of a script would be found.
    environment = {"PATH": os.environ.get("PATH", os.defpath), **server.env}
    command = [os.path.expanduser(server.command or ""), *server.args]  # noqa: PTH111 (keeps ./)
    try:
        process = await anyio.open_process(command, env=environment, start_new_session=True)
    except OSError as error:
        raise ServerFault(f"its command `{server.command}` cannot run ({error.strerror})") from None
    received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        assert process.stdout
        lines = BufferedByteReceiveStream(process.stdout)
        while True:
            try:
                line = await lines.receive_until(b"\n", MAX_MESSAGE)
                message = types.jsonrpc_message_adapter.validate_json(line.decode(errors="replace"))
            except anyio.DelimiterNotFound:
                raise ServerFault(_TOO_LARGE) from None
            except anyio.IncompleteRead:
                await anyio.sleep(_GRACE)  # `watch` has more to say, if it has exited
                raise ServerFault("it closed its output") from None
            except ValueError:  # many servers print a banner, or log, among their messages
                await anyio.lowlevel.checkpoint()
                continue
            await received.send(SessionMessage(message))

    async def write() -> None:
        assert process.stdin
        async for each in to_send:
            line = each.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
            with contextlib.suppress(anyio.BrokenResourceError, OSError):  # `watch` reports it
                await process.stdin.send(line.encode())

    async def watch() -> None:
        assert process.stderr
        async for chunk in process.stderr:
            stderr[:] = (stderr + chunk)[-_KEPT_STDERR:]
        raise ServerFault(f"it exited with status {await process.wait()}")

    try:
        with received, incoming, outgoing, to_send:
            async with anyio.create_task_group() as tasks:
                for job in (read, write, watch):
                    tasks.start_soon(job)
                yield incoming, outgoing
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process)


async def _stop(process: Process) -> None:
    """Close its input, as the protocol asks, then end it and whatever it has started."""
    assert process.stdin
    with anyio.move_on_after(_GRACE), contextlib.suppress(OSError):
        await process.stdin.aclose()
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with anyio.move_on_after(_GRACE):
            await process.wait()
        with contextlib.suppress(ProcessLookupError, PermissionError):  # gone already
            os.killpg(process.pid, ending)
    with anyio.move_on_after(_GRACE):
        await process.aclose()


@contextlib.asynccontextmanager
async def over_http(server: McpServer) -> AsyncIterator[TransportStreams]:
    if not (server.url or "").lower().startswith(("http://", "https://")):
        raise ServerFault("its `url` does not start with http:// or https://")
    headers = httpx2.Headers(server.headers)
    headers["Accept-Encoding"] = "identity"  # the limit is on the bytes received
    client = await anyio.to_thread.run_sync(  # it reads the certificates
        lambda: httpx2.AsyncClient(
            headers=headers, timeout=server.timeout + 60, event_hooks={"response": [_inspect]}
        )
    )
    transport = streamable_http_client(
        server.url or "",
        http_client=client,
        max_sse_event_size=None,
        keep_open_on_network_error=True,
    )
    async with client, transport as streams:
        yield streams


class _Refused(ServerFault, httpx2.RequestError):
    """As a RequestError it fails one request, and leaves the others running."""


async def _inspect(response: httpx2.Response) -> None:
    if response.status_code in (401, 403):
        raise _Refused(f"it answered {response.status_code}, so check its `headers`")
    if response.headers.get("Content-Encoding", "identity") != "identity":
        raise _Refused("it compressed an answer, though asked not to")
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Limited(response.stream)


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_MESSAGE:
                raise _Refused(_TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
