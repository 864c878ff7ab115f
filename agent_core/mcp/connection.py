"""The connection to one server, made again by the next call after it breaks."""

import asyncio
import logging
import time

import anyio
import httpx2
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, types
from pydantic import ValidationError

from agent_core.mcp.transports import ServerFault, over_http, over_stdio
from agent_core.settings import McpServer
from agent_core.tools.base import ToolError
from agent_core.types import Json

CONNECT_SECONDS = 30.0
PROBE_SECONDS = 5.0
RETRY_SECONDS = 10.0  # after a failure to connect, calls fail at once for this long
MAX_TOOLS = 256

log = logging.getLogger(__name__)
# These would log what servers send, and URLs, which can hold keys. Faults are logged here instead.
for _library in ("mcp", "client"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)
logging.getLogger("httpx2").setLevel(logging.WARNING)


class _Link:
    """One life of a connection. The library must be entered and left in one task: this one."""

    def __init__(self, settings: McpServer) -> None:
        self.client: Client | None = None
        self.listed: list[types.Tool] = []
        self.fault = ""
        self.stderr = bytearray()
        self.settled = asyncio.Event()  # it has connected, or failed to
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + CONNECT_SECONDS)
        self._task = asyncio.create_task(self._hold(settings))

    async def end(self) -> None:
        self._scope.cancel()
        await asyncio.shield(self._task)

    async def _hold(self, settings: McpServer) -> None:
        transport = over_http(settings) if settings.url else over_stdio(settings, self.stderr)
        try:
            if bool(settings.command) == bool(settings.url):
                raise ServerFault("it needs either `command` or `url`")
            with self._scope:
                async with Client(transport, cache=None, validate_tool_results=False) as client:
                    self.listed = await _list_tools(client)
                    self._scope.deadline = float("inf")
                    self.client = client
                    self.settled.set()
                    try:
                        await anyio.sleep_forever()
                    finally:
                        self.client = None
            if not self.settled.is_set():
                self.fault = f"it did not answer within {CONNECT_SECONDS:g} s"
        except Exception as error:  # noqa: BLE001 (whatever a server causes is its problem alone)
            self.fault = _explain(error)
        finally:
            self.settled.set()


class Connection:
    def __init__(self, name: str, settings: McpServer) -> None:
        self.name, self.settings = name, settings
        self.listed: list[types.Tool] = []  # as of `start`
        self._link: _Link | None = None
        self._lock = asyncio.Lock()
        self._problem = ""
        self._retry_at = 0.0

    @property
    def problem(self) -> str:
        if not self._problem and self._link and self._link.fault:
            return f"Disconnected: {self._link.fault}."
        return self._problem

    async def start(self) -> None:
        link = await self._connect()
        self.listed = link.listed
        if not link.client:
            self._problem += " Its tools are left out until Rapport restarts."

    async def close(self) -> None:
        self._retry_at = float("inf")
        if self._link:
            await self._link.end()

    async def call(self, tool: str, arguments: Json, again: bool = True) -> types.CallToolResult:
        """Raises ToolError. A call that may have reached the tool is never sent twice."""
        link, client = await self._working()
        try:
            with anyio.fail_after(self.settings.timeout):
                return await client.call_tool(tool, arguments)
        except TimeoutError:
            fault = f"it did not answer within {self.settings.timeout:g} s"
        except SessionNotFoundError:
            await link.end()
            if again:  # the server has restarted, and turned the call away unread
                return await self.call(tool, arguments, again=False)
            fault = "it keeps forgetting its session"
        except ConnectionClosedError as error:
            if not self.settings.url:
                await link.end()  # only then is the cause known
            fault = link.fault or _explain(error)
        except MCPError as error:
            raise ToolError(f"{self.name} answered with an error: {error.message}") from None
        except Exception as error:  # noqa: BLE001 (as in `_hold`)
            fault = _explain(error)
        self._report(f"A call failed: {fault}.")
        raise ToolError(
            f"{self.name} failed: {fault}. The tool may have run, so ask before repeating it."
        )

    async def _working(self) -> tuple[_Link, Client]:
        async with self._lock:
            link = self._link
            assert link, "`start` comes first"
            await link.settled.wait()  # whoever began to connect may have been stopped
            # One slow call is no reason to end the others, or to lose what the server holds.
            if link.client and (not self._problem or await _answers(link.client)):
                self._problem = ""
            else:
                await link.end()
                if time.monotonic() >= self._retry_at:
                    link = await self._connect()
            if not link.client:
                raise ToolError(f"{self.name} cannot be reached now. The tool did not run.")
            return link, link.client

    async def _connect(self) -> _Link:
        link = self._link = _Link(self.settings)
        await link.settled.wait()
        self._problem = ""
        if not link.client:
            self._retry_at = max(self._retry_at, time.monotonic() + RETRY_SECONDS)
            # No call has reached this process, so what it printed holds nobody's words.
            printed = " ".join(self._redact(link.stderr.decode(errors="replace")).split())[-400:]
            last_words = f" It printed: {printed!r}." if printed else ""
            self._report(f"Cannot connect: {self._redact(link.fault)}.{last_words}")
        return link

    def _report(self, problem: str) -> None:
        self._problem = problem
        log.warning("MCP server %s: %s", self.name, problem)

    def _redact(self, text: str) -> str:
        given = [*self.settings.env.values(), *self.settings.headers.values(), *self.settings.args]
        words = {word for value in given for word in value.replace("=", " ").split()}
        for word in sorted(words, key=len, reverse=True):
            text = text.replace(word, "…") if len(word) >= 6 else text
        return text


async def _list_tools(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and len(tools) <= MAX_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    if len(tools) > MAX_TOOLS:
        raise ServerFault(f"it lists over {MAX_TOOLS} tools")
    return tools


async def _answers(client: Client) -> bool:
    try:
        with anyio.fail_after(PROBE_SECONDS):
            await client.list_tools()  # the newest protocol has no ping
    except (TimeoutError, MCPError, ValidationError):
        return False
    return True


def _explain(error: BaseException) -> str:
    """Libraries' own messages are left out: they quote URLs, headers and whole answers."""
    if isinstance(error, BaseExceptionGroup):
        return _explain((error.subgroup(ServerFault) or error).exceptions[0])
    if isinstance(error, ServerFault):
        return str(error)
    if isinstance(error, ConnectionClosedError):
        return _explain(error.__cause__) if error.__cause__ else "it closed the connection"
    if isinstance(error, MCPError):
        return f"it answered {error.message[:200]!r}"
    if isinstance(error, httpx2.ConnectError):
        return "nothing answers at its `url`, or its certificate is not trusted"
    if isinstance(error, ValidationError):
        return "its answer is not valid MCP"
    return f"the exchange ended in {type(error).__name__}"
