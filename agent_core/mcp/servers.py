"""The configured MCP servers, as a list of tools. The `mcp` library is imported by `start`."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from agent_core.mcp.schema import BadSchema, claude_name, claude_schema
from agent_core.mcp.tool import McpTool
from agent_core.settings import McpServer
from agent_core.tools.base import Tool

if TYPE_CHECKING:
    from agent_core.mcp.connection import Connection


class McpServers:
    def __init__(self, settings: dict[str, McpServer]) -> None:
        self._settings = dict(sorted(settings.items()))
        self._connections: list[Connection] = []
        self._tools: dict[str, Tool] = {}
        self._flaws: list[tuple[str, str]] = []

    async def start(self) -> None:
        """Connect to all at once. A server that fails is listed in `problems`."""
        if not self._settings:
            return
        module = await asyncio.to_thread(importlib.import_module, "agent_core.mcp.connection")
        self._connections = [module.Connection(*each) for each in self._settings.items()]
        await asyncio.gather(*(each.start() for each in self._connections))
        for connection in self._connections:
            self._offer(connection)

    def tools(self) -> list[Tool]:
        """The same from `start` on, whatever the servers do: a session's tools must not change."""
        return list(self._tools.values())

    def problems(self) -> dict[str, str]:
        """What is wrong now, by server, for the operator."""
        found = [(each.name, each.problem) for each in self._connections if each.problem]
        found += self._flaws
        return {name: " ".join(text for of, text in found if of == name) for name, _ in found}

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in self._connections))

    def _offer(self, connection: "Connection") -> None:
        server, confirm = connection.name, connection.settings.confirm
        allow = connection.settings.allow
        if isinstance(allow, list) and (bare := [each for each in allow if ":" not in each]):
            flaw = f"`allow` has {', '.join(bare)}, which matches nobody."
            self._flaws.append((server, f"{flaw} Write accounts in full, such as telegram:101."))
        listed = {tool.name: tool for tool in connection.listed}
        if listed and isinstance(confirm, list) and (unknown := set(confirm) - set(listed)):
            # A misspelt name must not let the tool that was meant run unasked.
            flaw = f"`confirm` names {', '.join(sorted(unknown))}, so every tool asks first."
            self._flaws.append((server, f"{flaw} The tools are {', '.join(sorted(listed))}."))
            confirm = True
        for name, tool in sorted(listed.items()):
            try:
                schema = claude_schema(tool.input_schema)
            except BadSchema as error:
                self._flaws.append((server, f"The tool {name!r} is left out: {error}."))
                continue
            offered = claude_name(f"{server}__{name}", self._tools)
            asks = name in confirm if isinstance(confirm, list) else confirm
            self._tools[offered] = McpTool(connection, tool, offered, schema, asks)
