"""One life of a connection to a server, from connecting until it ends or breaks."""

import asyncio
import logging
import math
from contextlib import AbstractAsyncContextManager

import anyio
from mcp import Client, types
from mcp.client._transport import TransportStreams

from agent_core.mcp import faults
from agent_core.mcp.faults import ServerFault
from agent_core.mcp.transports import over_http, over_stdio
from agent_core.settings import McpServer
from common.i18n import tr

CONNECT_SECONDS = 30.0
MAX_TOOLS = 256

# These would log what servers send, and URLs, which can hold keys. `Connection` logs faults itself.
logging.getLogger("mcp").setLevel(logging.CRITICAL)
logging.getLogger("client").setLevel(logging.CRITICAL)
logging.getLogger("httpx2").setLevel(logging.WARNING)


class Link:
    """Connects in a task of its own, since the library must be entered and left in one task.

    Attributes:
        client: The library's client, for as long as it is connected.
        tools: What the server listed when it connected.
        fault: Why it could not connect, or why it broke.
        stderr: The last that the server's process printed.
    """

    def __init__(self, settings: McpServer) -> None:
        self.client: Client | None = None
        self.tools: list[types.Tool] = []
        self.fault: str | None = None
        self.stderr = bytearray()
        self._settings = settings
        self._attempt_finished = asyncio.Event()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + CONNECT_SECONDS)
        self._task = asyncio.create_task(self._run())

    async def wait_for_attempt(self) -> None:
        """Wait until it has connected, or failed to."""
        await self._attempt_finished.wait()

    async def close(self) -> None:
        """Disconnect, and wait until the server's process has ended."""
        self._scope.cancel()
        await asyncio.shield(self._task)

    async def _run(self) -> None:
        try:
            with self._scope:
                await self._stay_connected()
            if not self._attempt_finished.is_set():
                self.fault = faults.timed_out(CONNECT_SECONDS)
        except Exception as error:  # noqa: BLE001 (whatever a server causes is its problem alone)
            self.fault = faults.explain(error, self._settings)
        finally:
            self._attempt_finished.set()

    async def _stay_connected(self) -> None:
        async with Client(self._transport(), cache=None, validate_tool_results=False) as client:
            self.tools = await _list_tools(client)
            self._scope.deadline = math.inf  # the deadline was for connecting
            self.client = client
            self._attempt_finished.set()
            try:
                await anyio.sleep_forever()
            finally:
                self.client = None

    def _transport(self) -> AbstractAsyncContextManager[TransportStreams]:
        settings = self._settings
        if bool(settings.command) == bool(settings.url):
            raise ServerFault(tr("it needs either `command` or `url`"))
        return over_http(settings) if settings.url else over_stdio(settings, self.stderr)


async def _list_tools(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and len(tools) <= MAX_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    if len(tools) > MAX_TOOLS:
        raise ServerFault(tr("it lists over {count} tools", count=MAX_TOOLS))
    return tools
