"""The configured MCP servers, as a list of tools. The `mcp` library is imported by `start`."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from agent_core.mcp.schema import BadSchema, claude_name, claude_schema
from agent_core.mcp.tool import McpTool
from agent_core.settings import McpServer
from agent_core.tools.base import Tool
from common.i18n import join, tr

if TYPE_CHECKING:
    from agent_core.mcp.connection import Connection


class McpServers:
    """All the servers under the config's `mcp` key."""

    def __init__(self, settings: dict[str, McpServer]) -> None:
        self._settings = dict(sorted(settings.items()))
        self._connections: list[Connection] = []
        self._tools: dict[str, Tool] = {}  # by the name that Claude sees
        self._setup_problems: dict[str, list[str]] = {name: [] for name in settings}

    async def start(self) -> None:
        """Connect to all the servers at once. One that fails is listed in `problems`."""
        if not self._settings:
            return
        # The library is slow to import, so that is done off the event loop.
        module = await asyncio.to_thread(importlib.import_module, "agent_core.mcp.connection")
        self._connections = [
            module.Connection(name, settings) for name, settings in self._settings.items()
        ]
        await asyncio.gather(*(connection.start() for connection in self._connections))
        for connection in self._connections:
            self._check_allow(connection)
            self._add_tools(connection)

    def tools(self) -> list[Tool]:
        """Return the tools as listed at `start`, since a session's tools must not change."""
        return list(self._tools.values())

    def problems(self) -> dict[str, str]:
        """Return what is wrong now, by server, for the operator."""
        by_server: dict[str, str] = {}
        for connection in self._connections:
            problems = [connection.problem] if connection.problem else []
            problems += self._setup_problems[connection.name]
            if problems:
                by_server[connection.name] = join(" ", problems)
        return by_server

    async def close(self) -> None:
        """Disconnect from every server, and end those that were started here."""
        await asyncio.gather(*(connection.close() for connection in self._connections))

    def _check_allow(self, connection: "Connection") -> None:
        """Report the entries of `allow` that are ids without a platform."""
        allow = connection.settings.allow
        if not isinstance(allow, list):
            return
        bare_ids = [account for account in allow if ":" not in account]
        if bare_ids:
            problem = tr(
                "`allow` has {ids}, which matches nobody."
                " Write accounts in full, such as telegram:101.",
                ids=", ".join(bare_ids),
            )
            self._setup_problems[connection.name].append(problem)

    def _add_tools(self, connection: "Connection") -> None:
        listed = {tool.name: tool for tool in connection.tools}
        to_confirm = self._tools_to_confirm(connection, set(listed))
        for name, tool in sorted(listed.items()):
            try:
                schema = claude_schema(tool.input_schema)
            except BadSchema as error:
                problem = tr("The tool {tool} is left out: {cause}.", tool=repr(name), cause=error)
                self._setup_problems[connection.name].append(problem)
                continue
            shown_name = claude_name(f"{connection.name}__{name}", self._tools)
            self._tools[shown_name] = McpTool(
                connection, tool, name=shown_name, schema=schema, always_asks=name in to_confirm
            )

    def _tools_to_confirm(self, connection: "Connection", listed: set[str]) -> set[str]:
        """Return the names of the tools that must ask first, and report any unknown name."""
        confirm = connection.settings.confirm
        if not isinstance(confirm, list):
            return listed if confirm else set()
        unknown = set(confirm) - listed
        if not listed or not unknown:
            return set(confirm)
        # A misspelt name must not let the tool that was meant run unasked.
        problem = tr(
            "`confirm` names {unknown}, so every tool asks first. The tools are {tools}.",
            unknown=", ".join(sorted(unknown)),
            tools=", ".join(sorted(listed)),
        )
        self._setup_problems[connection.name].append(problem)
        return listed
