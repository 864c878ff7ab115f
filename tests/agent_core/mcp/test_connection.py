import asyncio
import json
import logging
import socket
import subprocess
import sys

import psutil
import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer

from agent_core.mcp import connection, link, transports
from agent_core.tools.base import ToolError
from common.backoff import Backoff
from tests.agent_core.mcp import unruly
from tests.fakes import proxies
from tests.fakes.loopback import serving, until

KEY = {"Authorization": "Bearer sesame-1234"}


@pytest.fixture(autouse=True)
def brief_grace(monkeypatch):
    monkeypatch.setattr(transports, "_GRACE_SECONDS", 0.2)


@pytest.fixture
async def remote():
    calls, sessions = [], []
    async with serving(unruly.application(calls, sessions)) as url:
        yield f"{url}/mcp?key=sesame-5678", calls, sessions


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def time_out(servers, tool):
    """Only this call gets the short limit, so that a busy machine cannot fail the others."""
    [server] = servers._connections
    patient = server.settings
    server.settings = patient.model_copy(update={"timeout": 0.2})
    with pytest.raises(ToolError, match=r"did not answer within 0\.2 s.*may have run"):
        await servers.use(tool)
    server.settings = patient


def test_the_library_is_not_imported_without_a_server():
    program = (
        "import asyncio, sys; from agent_core.mcp.servers import McpServers as S;"
        "asyncio.run(S({}).start()); sys.exit('mcp' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


async def test_the_reference_time_server(connect):
    servers = await connect(args=["-m", "mcp_server_time"])
    assert [tool.name for tool in servers.tools()] == ["s__convert_time", "s__get_current_time"]
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Kolkata"}
    assert "T01:30:00+05:30" in await servers.use("convert_time", {"time": "20:00", **zones})
    with pytest.raises(ToolError, match="Atlantis"):
        await servers.use("get_current_time", {"timezone": "Atlantis"})
    assert servers.problems() == {}


async def test_the_librarys_own_server_over_http(connect):
    calculator = MCPServer("calculator")

    @calculator.tool()
    def add(a: int, b: int) -> int:
        return a + b

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(calculator.streamable_http_app(), log_config=None))
        running = asyncio.create_task(web.serve([listener]))
        servers = await connect(url=f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")
        sums = await asyncio.gather(*(servers.use("add", {"a": n, "b": 1}) for n in range(5)))
        await servers.close()
        web.should_exit = True
        await running
    assert sums == ["1", "2", "3", "4", "5"]


async def test_a_server_installed_beside_rapport_is_found(connect, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    servers = await connect(command="mcp-server-time", args=[])
    assert "UTC" in await servers.use("get_current_time", {"timezone": "UTC"})


async def test_a_server_gets_its_own_environment_and_a_path(connect, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret")
    monkeypatch.setenv("HOME", "/somewhere")
    seen = (await (await connect(env={"TOKEN": "its own"})).state())["env"]
    assert seen["TOKEN"] == "its own"
    assert set(seen) - {"LC_CTYPE", "__CF_USER_TEXT_ENCODING"} == {"TOKEN", "PATH"}  # Python's own


async def test_servers_that_cannot_start_are_problems_and_the_rest_work(connect, remote):
    crash = "import os, sys; sys.exit('bad token ' + os.environ['TOKEN'])"
    many = [{"name": f"t{n}", "inputSchema": {"type": "object"}} for n in range(257)]
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        broken = {
            "No such file": {"command": "/nowhere/server"},
            "bad token …": {"args": ["-c", crash], "env": {"TOKEN": "sesame-1234"}},
            "either `command` or `url`": {"command": None},
            "http://": {"url": "wiki/mcp"},
            "401, so check its `headers`": {"url": remote[0]},
            "Not Found": {"url": remote[0].replace("/mcp", "/wrong")},
            "nothing answers": {"url": f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp"},
            "over 256 tools": {"env": {"TOOLS": json.dumps(many)}},
        }
        servers = await connect(broken)
    assert set(servers.problems()) == set(broken)
    for cause, problem in servers.problems().items():
        assert cause in problem
        assert "sesame" not in problem
    assert [tool.name for tool in servers.tools()] == sorted(f"s__{n}" for n in unruly.NAMES)


async def test_a_silent_server_does_not_hold_up_the_start(connect, monkeypatch):
    monkeypatch.setattr(link, "CONNECT_SECONDS", 0.2)
    servers = await connect(command="sleep", args=["600"])
    assert "did not answer within 0.2 s" in servers.problems()["s"]
    assert not [each for each in psutil.Process().children() if each.name() == "sleep"]


@pytest.mark.parametrize(("tool", "fault"), [("die", "status 3"), ("endless", "over 16 MB")])
async def test_a_broken_process_costs_one_error_and_is_replaced(connect, caplog, tool, fault):
    caplog.set_level(logging.DEBUG)
    servers = await connect()
    before, tools = await servers.state(), servers.tools()
    with pytest.raises(ToolError, match=fault):
        await servers.use(tool, {"text": "a confidence"})
    assert "s" in servers.problems()
    after = await asyncio.gather(servers.state(), servers.state())
    assert after[0]["pid"] == after[1]["pid"] != before["pid"]
    assert tool not in after[0]["calls"]
    assert gone(before["pid"])
    assert (servers.problems(), servers.tools()) == ({}, tools)
    assert "A call failed" in caplog.text
    assert "confidence" not in caplog.text


async def test_a_process_that_died_while_idle_costs_no_error(connect):
    servers = await connect()
    psutil.Process(pid := (await servers.state())["pid"]).kill()
    await until(servers.problems)
    assert (await servers.state())["pid"] != pid


async def test_one_slow_or_stopped_call_leaves_the_server_running(connect):
    servers = await connect()
    before = await servers.state()
    await time_out(servers, "hang")
    stopped = asyncio.create_task(servers.use("hang"))

    async def both_arrived():
        return (await servers.state())["calls"].count("hang") == 2

    await until(both_arrived)
    stopped.cancel()
    assert (await servers.state())["pid"] == before["pid"]


async def test_a_frozen_process_is_killed_and_replaced(connect, monkeypatch):
    monkeypatch.setattr(connection, "PROBE_SECONDS", 0.2)
    servers = await connect()
    before = await servers.state()
    await time_out(servers, "freeze")
    assert (await servers.state())["pid"] != before["pid"]
    assert gone(before["pid"])


async def test_a_server_that_stays_down_is_not_started_for_every_call(
    connect, tmp_path, monkeypatch
):
    backoff = Backoff(first=60, longest=60)
    monkeypatch.setattr(connection, "BACKGROUND_BACKOFF", backoff)
    script = tmp_path / "server.py"
    script.symlink_to(unruly.__file__)
    servers = await connect(args=["-S", str(script)])
    script.unlink()
    with pytest.raises(ToolError, match="may have run"):
        await servers.use("die")
    with pytest.raises(ToolError, match="did not run"):
        await servers.state()
    script.symlink_to(unruly.__file__)
    with pytest.raises(ToolError, match="did not run"):
        await servers.state()
    servers._connections[0]._retry_at -= backoff.longest
    assert (await servers.state())["calls"] == []


async def test_the_wait_grows_with_each_failure_and_starts_again_after_a_success(
    connect, tmp_path, monkeypatch
):
    failures = []
    monkeypatch.setattr(Backoff, "delay", lambda _, count: failures.append(count) or 0)
    script = tmp_path / "server.py"
    script.symlink_to(unruly.__file__)
    servers = await connect(args=["-S", str(script)])
    for attempts in (2, 1):
        script.unlink()
        with pytest.raises(ToolError, match="may have run"):
            await servers.use("die")
        for _ in range(attempts):
            with pytest.raises(ToolError, match="did not run"):
                await servers.state()
        script.symlink_to(unruly.__file__)
        await servers.state()
    assert failures == [1, 2, 1]


async def test_closing_ends_calls_the_server_and_what_it_started(connect):
    servers = await connect()
    await servers.use("spawn")
    waiting = asyncio.create_task(servers.use("hang"))
    process = psutil.Process((await servers.state())["pid"])
    [child] = process.children()
    await servers.close()
    await until(lambda: gone(process.pid) and gone(child.pid))
    for call in (waiting, servers.state()):
        with pytest.raises(ToolError):
            await call


@pytest.mark.parametrize(
    ("tool", "arguments", "fault"),
    [
        ("die", {}, "may have run"),
        ("endless", {}, "over 16 MB"),
        ("endless", {"as": "text/event-stream"}, "over 16 MB"),
        ("reply", {"content": "a confidence"}, "not valid MCP"),
    ],
)
async def test_a_fault_over_http_costs_one_error(connect, remote, caplog, tool, arguments, fault):
    caplog.set_level(logging.DEBUG)
    url, calls, _ = remote
    servers = await connect(url=url, headers=KEY)
    with pytest.raises(ToolError, match=fault):
        await servers.use(tool, arguments)
    assert await servers.use("echo") == '["echo", {}]'
    assert calls == [tool, "echo"]
    assert "sesame" not in caplog.text
    assert "confidence" not in caplog.text


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_server_is_reached_through_a_proxy(connect, remote, monkeypatch, scheme):
    url, _, _ = remote
    async with proxies.running(scheme) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url())
        servers = await connect(url=proxies.hidden(url), headers=KEY)
        assert await servers.use("echo") == '["echo", {}]'


async def test_a_hang_or_a_restart_over_http(connect, remote):
    url, calls, sessions = remote
    servers = await connect(url=url, headers=KEY)
    await time_out(servers, "hang")
    await servers.use("echo")
    sessions.clear()
    await servers.use("echo")
    assert calls.count("echo") == 2
    assert len(sessions) == 1
