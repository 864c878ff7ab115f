"""The connection to one server. After it breaks, the next call makes it again."""

import asyncio
import logging
import math
import time
from typing import NamedTuple

import anyio
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, types
from pydantic import ValidationError

from agent_core.mcp import faults
from agent_core.mcp.link import Link
from agent_core.settings import McpServer
from agent_core.tools.base import ToolError
from agent_core.types import Json
from common.backoff import BACKGROUND_BACKOFF
from common.i18n import join, tr

log = logging.getLogger(__name__)

PROBE_SECONDS = 5.0
_MAX_PRINTED = 400  # characters of a failed process's output that the operator is shown


class _WorkingLink(NamedTuple):
    link: Link
    client: Client  # the link drops its own reference when it breaks


class Connection:
    """Calls the tools of one server.

    Attributes:
        tools: What the server listed at `start`.
    """

    def __init__(self, name: str, settings: McpServer) -> None:
        self.name = name
        self.settings = settings
        self.tools: list[types.Tool] = []
        self._link: Link | None = None
        self._lock = asyncio.Lock()
        self._problem: str | None = None
        self._failed_attempts = 0  # in a row
        self._retry_at = 0.0  # until then, calls fail at once

    @property
    def problem(self) -> str | None:
        """What is wrong with the server now, for the operator."""
        if self._problem is None and self._link and self._link.fault:
            return tr("Disconnected: {fault}.", fault=self._link.fault)
        return self._problem

    async def start(self) -> None:
        """Connect and list the server's tools. A failure is not raised, but left in `problem`."""
        link = await self._connect()
        self.tools = link.tools
        if self._problem:
            left_out = tr("Its tools are left out until Rapport restarts.")
            self._problem = join(" ", [self._problem, left_out])

    async def close(self) -> None:
        """Disconnect for good."""
        self._retry_at = math.inf
        if self._link:
            await self._link.close()

    async def call(
        self, tool: str, arguments: Json, *, may_resend: bool = True
    ) -> types.CallToolResult:
        """Call a tool. A call that may have reached it is never sent twice.

        Raises:
            ToolError: The call failed. The message says whether the tool may have run.
        """
        link, client = await self._ensure_connected()
        try:
            with anyio.fail_after(self.settings.timeout):
                return await client.call_tool(tool, arguments)
        except TimeoutError:
            fault = faults.timed_out(self.settings.timeout)
        except SessionNotFoundError:
            await link.close()
            if may_resend:  # the server has restarted, and turned the call away unread
                return await self.call(tool, arguments, may_resend=False)
            fault = tr("it keeps forgetting its session")
        except ConnectionClosedError as error:
            if not self.settings.url:
                await link.close()  # the cause is known only once the process has ended
            fault = link.fault or faults.explain(error, self.settings)
        except MCPError as error:
            raise ToolError(f"{self.name} answered with an error: {error.message}") from None
        except Exception as error:  # noqa: BLE001 (whatever a server causes is its problem alone)
            fault = faults.explain(error, self.settings)
        self._report(tr("A call failed: {fault}.", fault=fault))
        raise ToolError(
            f"{self.name} failed: {fault}. The tool may have run, so ask before repeating it."
        )

    async def _ensure_connected(self) -> _WorkingLink:
        """Return a link that works, making a new one if that is needed and due."""
        async with self._lock:
            link = self._link
            assert link, "`start` comes first"
            await link.wait_for_attempt()  # whoever began to connect may have been stopped
            if await self._still_works(link):
                self._problem = None
            else:
                await link.close()
                if time.monotonic() >= self._retry_at:
                    link = await self._connect()
            if link.client is None:
                raise ToolError(f"{self.name} cannot be reached now. The tool did not run.")
            return _WorkingLink(link, link.client)

    async def _still_works(self, link: Link) -> bool:
        if link.client is None:
            return False
        if self._problem is None:
            return True
        # One slow call is no reason to end the others, or to lose what the server holds.
        try:
            with anyio.fail_after(PROBE_SECONDS):
                await link.client.list_tools()  # the newest protocol has no ping
        except (TimeoutError, MCPError, ValidationError):
            return False
        return True

    async def _connect(self) -> Link:
        link = Link(self.settings)
        self._link = link
        await link.wait_for_attempt()
        if link.client:
            self._problem = None
            self._failed_attempts = 0
        else:
            self._failed_attempts += 1
            retry_at = time.monotonic() + BACKGROUND_BACKOFF.delay(self._failed_attempts)
            self._retry_at = max(self._retry_at, retry_at)  # it may have been closed meanwhile
            self._report(self._describe_failed_attempt(link))
        return link

    def _describe_failed_attempt(self, link: Link) -> str:
        problem = tr("Cannot connect: {fault}.", fault=link.fault)
        # No call has reached this process, so what it printed holds nobody's words.
        printed = faults.redact(link.stderr.decode(errors="replace"), self.settings)
        last_printed = " ".join(printed.split())[-_MAX_PRINTED:]
        if not last_printed:
            return problem
        return join(" ", [problem, tr("It printed: {output}.", output=repr(last_printed))])

    def _report(self, problem: str) -> None:
        self._problem = problem
        log.warning("MCP server %s: %s", self.name, problem)
