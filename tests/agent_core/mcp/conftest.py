import json
import sys

import pytest

from agent_core.audience import Audience
from agent_core.mcp.servers import McpServers
from agent_core.settings import McpServer
from agent_core.tools.base import Rights
from tests.agent_core.calling import tool_call
from tests.agent_core.mcp import unruly


class Connected(McpServers):
    async def use(self, name, arguments=(), **call):
        fields = {
            "audience": Audience.alone("telegram:101"),
            "rights": Rights(admin=True),
            "incognito": False,
            "resumed": False,
            "approve": None,
        }
        [tool] = [each for each in self.tools() if each.name in (name, f"s__{name}")]
        where = {"id": "call", "session": "session", "turn": "turn", "origin": ""}
        return await tool.run(tool_call(arguments=dict(arguments), **where, **fields | call))

    async def state(self):
        return json.loads(await self.use("state"))


@pytest.fixture
async def connect():
    """Starts the server `s`, and any others. Each is the unruly one unless it says otherwise."""
    started = []

    async def start(others=(), **settings):
        default = {"command": sys.executable, "args": ["-S", unruly.__file__]}
        servers = Connected(
            {
                name: McpServer(**given if "url" in given else default | given)
                for name, given in {"s": settings, **dict(others)}.items()
            }
        )
        started.append(servers)
        await servers.start()
        return servers

    yield start
    for servers in started:
        await servers.close()
