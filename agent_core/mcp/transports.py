"""The two ways to reach a server, each with a limit on what it may send.

The library's own stdio transport is not used. It buffers a line of any length, adds variables of
ours to the server's environment, and copies the server's output into our log.
"""

import contextlib
import os
import signal
import sysconfig
from collections.abc import AsyncIterator
from http import HTTPStatus

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream, ObjectSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import types
from mcp.client._transport import TransportStreams
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from agent_core.mcp.faults import ServerFault, redact
from agent_core.settings import McpServer
from common.i18n import tr
from common.proxies import proxy_url_for

MAX_MESSAGE_BYTES = 16 * 2**20
_TOO_LARGE = tr("it sent over {size} MB at once", size=MAX_MESSAGE_BYTES // 2**20)
_GRACE_SECONDS = 1.0  # for a process to exit after its input closes, and again after SIGTERM
_KEPT_STDERR_BYTES = 4096
_HTTP_MARGIN_SECONDS = 60  # so that a call's own time limit runs out before the HTTP client's


@contextlib.asynccontextmanager
async def over_stdio(server: McpServer, stderr: bytearray) -> AsyncIterator[TransportStreams]:
    """Run a server's command, and talk to it through its input and output.

    Args:
        stderr: Is kept filled with the last that the process printed there.

    Raises:
        ServerFault: The process cannot start, has ended, or has sent too much.
    """
    process = await _start_process(server)
    received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
    try:
        with received, incoming, outgoing, to_send:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_read_messages, process, received)
                tasks.start_soon(_write_messages, process, to_send)
                tasks.start_soon(_watch_for_exit, process, stderr)
                yield incoming, outgoing
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop_process(process)


async def _start_process(server: McpServer) -> Process:
    command = server.command or ""
    program = os.path.expanduser(command)  # noqa: PTH111 (Path would drop a leading ./)
    # Without a PATH neither the command nor the interpreter of a script would be found.
    # A server may be installed beside Rapport, whose environment a service does not activate.
    folders = [*os.get_exec_path(), sysconfig.get_path("scripts")]
    environment = {"PATH": os.pathsep.join(folders), **server.env}
    try:
        return await anyio.open_process(
            [program, *server.args], env=environment, start_new_session=True
        )
    except OSError as error:
        raise ServerFault(
            tr(
                "its command `{command}` cannot run ({cause})",
                command=redact(command, server),
                cause=error.strerror,
            )
        ) from None


async def _read_messages(
    process: Process, received: ObjectSendStream[SessionMessage | Exception]
) -> None:
    assert process.stdout
    lines = BufferedByteReceiveStream(process.stdout)
    while True:
        try:
            line = await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)
        except anyio.DelimiterNotFound:
            raise ServerFault(_TOO_LARGE) from None
        except anyio.IncompleteRead:
            await anyio.sleep(_GRACE_SECONDS)  # if it has exited, `_watch_for_exit` says more
            raise ServerFault(tr("it closed its output")) from None
        try:
            message = types.jsonrpc_message_adapter.validate_json(line.decode(errors="replace"))
        except ValueError:  # many servers print a banner, or log, among their messages
            await anyio.lowlevel.checkpoint()
            continue
        await received.send(SessionMessage(message))


async def _write_messages(process: Process, to_send: ObjectReceiveStream[SessionMessage]) -> None:
    assert process.stdin
    async for outgoing in to_send:
        line = outgoing.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
        with contextlib.suppress(anyio.BrokenResourceError, OSError):  # `_watch_for_exit` reports
            await process.stdin.send(line.encode())


async def _watch_for_exit(process: Process, stderr: bytearray) -> None:
    assert process.stderr
    async for chunk in process.stderr:
        stderr[:] = (stderr + chunk)[-_KEPT_STDERR_BYTES:]
    status = await process.wait()
    raise ServerFault(tr("it exited with status {status}", status=status))


async def _stop_process(process: Process) -> None:
    """Close a process's input, as the protocol asks, then end it and whatever it has started."""
    assert process.stdin
    with anyio.move_on_after(_GRACE_SECONDS), contextlib.suppress(OSError):
        await process.stdin.aclose()
    for stop_signal in (signal.SIGTERM, signal.SIGKILL):
        with anyio.move_on_after(_GRACE_SECONDS):
            await process.wait()
        with contextlib.suppress(ProcessLookupError, PermissionError):  # gone already
            os.killpg(process.pid, stop_signal)
    with anyio.move_on_after(_GRACE_SECONDS):
        await process.aclose()


@contextlib.asynccontextmanager
async def over_http(server: McpServer) -> AsyncIterator[TransportStreams]:
    """Talk to a server at its URL, by Streamable HTTP."""
    url = server.url or ""
    if not url.lower().startswith(("http://", "https://")):
        raise ServerFault(tr("its `url` does not start with http:// or https://"))
    client = await anyio.to_thread.run_sync(_make_http_client, server)  # it reads certificates
    transport = streamable_http_client(
        url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
    )
    async with client, transport as streams:
        yield streams


def _make_http_client(server: McpServer) -> httpx2.AsyncClient:
    headers = httpx2.Headers(server.headers)
    headers["Accept-Encoding"] = "identity"  # the limit is on the bytes received
    return httpx2.AsyncClient(
        transport=httpx2.AsyncHTTPTransport(proxy=proxy_url_for(server.url or "")),
        headers=headers,
        timeout=server.timeout + _HTTP_MARGIN_SECONDS,
        event_hooks={"response": [_check_response]},
    )


class _BadResponse(ServerFault, httpx2.RequestError):
    """Being a RequestError, this fails one request and leaves the others running."""


async def _check_response(response: httpx2.Response) -> None:
    status = response.status_code
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise _BadResponse(tr("it answered {status}, so check its `headers`", status=status))
    if response.headers.get("Content-Encoding", "identity") != "identity":
        raise _BadResponse(tr("it compressed an answer, though asked not to"))
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _LimitedStream(response.stream)


class _LimitedStream(httpx2.AsyncByteStream):
    """A response's body, which fails once it has grown too large."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_MESSAGE_BYTES:
                raise _BadResponse(_TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
