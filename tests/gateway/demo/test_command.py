"""`rapport demo` as a process, on the machine of somebody who has a bot of their own."""

import asyncio
import contextlib
import os
import re
import signal
import sqlite3
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

import aiohttp
import psutil
import pytest

from gateway.dashboard.pages.registry import PAGES
from tests.fakes.loopback import until
from tests.forwarding import free_port
from tests.gateway.dashboard.site import Client

SLOW = 120  # a start may take long on a busy machine
ROLES = ("admin", "moderator", "member")

# Runs the program, but stops and reports any use of the network or of the user's own home.
WATCHED = """
import os, socket, sys

own_home = os.environ["RAPPORT_HOME"]

def watch(event, arguments):
    is_lookup = event == "socket.getaddrinfo"
    is_call = event == "socket.connect" and arguments[0].family != socket.AF_UNIX
    is_at_home = event.startswith(("open", "os.", "sqlite3.")) and own_home in repr(arguments)
    if is_lookup or is_call or is_at_home:
        print("TRESPASS", event, arguments, flush=True)
        raise PermissionError

sys.addaudithook(watch)
from gateway.cli.main import main
sys.exit(main(["demo"]))
"""


class Demo:
    """The running command. `output` grows with what it prints."""

    def __init__(self, process, temporary, stack):
        self.process = process
        self.temporary = temporary
        self.output = ""
        self.reading = asyncio.create_task(self._read())
        self._stack = stack

    @property
    def links(self):
        return re.findall(r"(http://\S+)\n", self.output)

    async def ready(self):
        await until(lambda: len(self.links) >= len(ROLES) or self.reading.done(), SLOW)
        assert not self.reading.done(), self.output

    async def sign_in(self, link):
        url, _, token = link.partition("/sign-in/")
        http = aiohttp.ClientSession(url, cookie_jar=aiohttp.CookieJar(unsafe=True))
        client = Client(await self._stack.enter_async_context(http))
        assert (await client.post(f"/sign-in/{token}")).status == 200
        return client

    async def stop(self, stop_signal):
        """Signal the whole group, as a terminal does, and check that nothing is left."""
        children = psutil.Process(self.process.pid).children(recursive=True)
        os.killpg(self.process.pid, stop_signal)
        assert await self.process.wait() == 0, self.output
        await self.reading
        assert list(self.temporary.iterdir()) == []
        await until(lambda: not any(map(is_alive, children)))
        assert self.output.endswith("its data is deleted.\n")
        assert not re.search("TRESPASS|Traceback|WARNING|ERROR", self.output), self.output
        return children

    async def _read(self):
        async for line in self.process.stdout:
            self.output += line.decode()


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
async def demo(home):
    """Every setting of the user's own would make it fail, or trespass."""
    (home / "config.yaml").write_text("\tbroken")
    (home / ".env").write_text("broken")
    nowhere = f"127.0.0.1:{free_port()}"
    env = {
        "PATH": os.environ["PATH"],
        "RAPPORT_HOME": str(home),
        "RAPPORT_REDIS_URL": f"redis://{nowhere}",
        "RAPPORT_DATABASE_URL": f"postgresql://{nowhere}/own",
        "RAPPORT_DASHBOARD_HOST": "127.0.0.2",
        "ANTHROPIC_API_KEY": "own-key",
        "ANTHROPIC_BASE_URL": f"http://{nowhere}",
        "ALL_PROXY": "socks4://broken",
    }
    async with contextlib.AsyncExitStack() as stack:
        env["TMPDIR"] = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", WATCHED),
            env=env,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,
        )
        yield Demo(process, Path(env["TMPDIR"]), stack)
        if process.returncode is None:
            process.terminate()
            await process.wait()
    assert sorted(path.name for path in home.iterdir()) == [".env", "config.yaml"]


async def test_three_people_sign_in_and_ctrl_c_leaves_nothing(demo):
    await demo.ready()
    assert "invented" in demo.output
    listening = psutil.Process(demo.process.pid).net_connections("tcp")
    assert [f"http://127.0.0.1:{one.laddr.port}" for one in listening] == [
        demo.links[0].partition("/sign-in/")[0]
    ]

    opened = {}
    for role, link in zip(ROLES, demo.links, strict=True):
        client = await demo.sign_in(link)
        answers = [await client.get(page.path) for page in PAGES]
        opened[role] = [answer.path for answer in answers if answer.status == 200]
        for answer in answers:
            assert answer.status == 403 or f"sample-{role}" in answer.text
            assert not answer.page.select(".empty"), f"{answer.path} is empty for the {role}"
        (cookie,) = client.http.cookie_jar
        assert cookie.key != "rapport-default"  # which is the user's own bot's, on any port
    assert opened["admin"] == [page.path for page in PAGES]
    assert "/questions" in opened["moderator"]
    assert opened["member"] == ["/memory"]

    await until(lambda: len(demo.links) == 2 * len(ROLES))  # a new link for each that was used
    await demo.sign_in(demo.links[-1])
    children = await demo.stop(signal.SIGINT)
    assert children  # its Redis


async def test_a_visitor_can_change_things_and_no_model_is_asked(demo):
    await demo.ready()
    admin = await demo.sign_in(demo.links[0])
    (archive,) = demo.temporary.glob("*/archive.db")

    def count(rows):
        with contextlib.closing(sqlite3.connect(archive)) as connection:
            return connection.execute(f"SELECT COUNT(*) FROM {rows}").fetchone()[0]

    for action in ("make-admin", "remove-admin"):
        done = await admin.post(f"/people/{action}", account="discord:207", confirmed="yes")
        assert done.status == 200, done.text

    # Closing a chat has all that was learned from it made again, which takes a model.
    learned = "community_representations WHERE who <> '' OR due > 0"
    assert count(learned) == len(ROLES)
    closed = await admin.post("/chats/close", chat="group:discord:100:101", confirmed="yes")
    assert "#help is closed" in closed.text
    await until(lambda: count(learned) == 0)
    await demo.stop(signal.SIGTERM)


async def test_a_stop_while_it_starts_leaves_nothing(demo):
    await until(lambda: any(demo.temporary.glob("*/redis")), SLOW)
    await demo.stop(signal.SIGTERM)
