"""`rapport run` as an operator meets it: signals, probes, late stores and several workers."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sqlite3
import sys
import tempfile
from subprocess import PIPE

import aiohttp
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests import redis_server
from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks, tool
from tests.world import PROGRAM

SLOW = 120  # a start may take long on a busy machine
HASTY = "import gateway.process as p; p.EXIT_WITHIN = 1"


def pause(world, text="Noted."):
    """The next turn's stream stays open until the event is set."""
    world.model.queue.append(Answer(blocks(text), pause=(gate := asyncio.Event())))
    return gate


async def output(world, *arguments, typed=b""):
    process = await world.spawn(*arguments, stdin=PIPE, stdout=PIPE)
    printed, _ = await process.communicate(typed)
    assert process.returncode == 0, world.log
    return printed.decode()


def probe(world):
    with socket.create_server(("127.0.0.1", 0)) as free:
        world.configure(health={"port": (port := free.getsockname()[1])})

    async def get(path, status=200):
        async def attempt():
            with contextlib.suppress(aiohttp.ClientError):
                async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
                    return response.status == status and await response.text()

        return await until(attempt, SLOW)

    return get


@contextlib.contextmanager
def systemd():
    heard = set()
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line,
    ):
        line.bind(address := f"{folder}/notify")
        asyncio.get_running_loop().add_reader(line, lambda: heard.add(line.recv(99).decode()))
        yield {"NOTIFY_SOCKET": address}, heard
        asyncio.get_running_loop().remove_reader(line)


async def test_a_service_waits_for_redis_reports_on_itself_and_drains(world):
    get = probe(world)
    async with redis_server.running(started=False) as redis:
        world.configure(redis={"url": redis.url}, log={"level": "debug"})
        with systemd() as (env, heard):
            await world.chat.say(101, "quince MSG1X", name="Mirabel")
            process = await world.spawn(env=env, cwd="/")
            await until(lambda: "Cannot reach Redis" in world.log, SLOW)
            await get("/healthz"), await get("/readyz", 503), await get("/other", 404)
            assert "READY=1" not in heard
            await redis.start()
            await get("/readyz")
            await until(lambda: world.chat.texts(user=101) and {"READY=1", "WATCHDOG=1"} <= heard)

            await redis.kill()
            await world.chat.say(101, "MSG2X")
            await get("/readyz", 503), await get("/healthz")
            assert world.chat.pending  # Telegram keeps what Redis has not got
            await redis.start()
            await until(lambda: world.chat.texts(user=101) == ["Noted. MSG1X", "Noted. MSG2X"])

            families = text_string_to_metric_families(await get("/metrics"))
            values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
            assert values["rapport_turn_seconds_count", "telegram"] >= 2
            assert values["rapport_tokens_total", "cache_read"] > 0
            assert values["rapport_cost_dollars_total",] > 0
            assert values["rapport_errors_total", "telegram"] == 0
            assert values["rapport_honcho_read_seconds_count", "chat"] == 0
            assert {("rapport_queue_depth", "inbox"), ("rapport_queue_age_seconds",)} < {*values}

            gate, before = pause(world, "Finished."), len(world.model.turns)
            said = await world.chat.say(102, "quince again")
            await until(lambda: len(world.model.turns) > before)
            process.terminate()
            await until(lambda: "STOPPING=1" in heard)
            await get("/readyz", 503)
            process.terminate()
            gate.set()
            assert await process.wait() == 0
    assert world.chat.texts(user=102) == ["Finished."]
    lines = [json.loads(line) for line in world.log.splitlines()]
    trail = [x["event"].split()[0] for x in lines if x.get("message") == f"telegram::102:{said.id}"]
    assert trail == ["Inbox:", "Answered", "Delivered."]
    assert world.log.count("Cannot reach Redis") == 1
    secrets = (world.env["ANTHROPIC_API_KEY"], world.env["TELEGRAM_BOT_TOKEN"])
    assert not any(word in world.log for word in ("quince", "Mirabel", "Noted", *secrets))


async def test_after_a_kill_the_next_start_adopts_the_server_and_shares_it(world):
    first, pid_file = await world.spawn(), world.home.path / "redis/server.pid"
    pause(world)
    await world.chat.say(101, "MSG1X")
    await until(lambda: world.model.turns and not world.chat.pending, SLOW)
    server = psutil.Process(int(pid_file.read_text()))
    await world.kill(first, children=False)
    for text in ("MSG2X", "MSG3X"):
        await world.chat.say(101, text)
    second = await world.spawn()
    expected = ["MSG1X", "MSG2X", "MSG3X"]
    await until(lambda: "MSG3X" in "".join(world.chat.texts(user=101)), SLOW)
    assert " ".join(world.chat.texts(user=101)).replace("Noted.", "").split() == expected

    assert "Noted. MSG4X" in await output(world, "chat", typed=b"MSG4X\n")
    status = json.loads(await output(world, "status", "--json"))
    assert status["running"] and any(f"-{second.pid}-" in name for name in status["workers"])
    assert status["open_sessions"] == 2 and status["queues"]["inbox"] == 0
    assert int(pid_file.read_text()) == server.pid and server.is_running()

    pause(world)
    before = len(world.model.turns)
    await world.chat.say(102, "MSG5X")
    await until(lambda: len(world.model.turns) > before)
    second.send_signal(signal.SIGINT)
    await until(lambda: "Stopping." in world.log)
    second.send_signal(signal.SIGINT)  # which does not wait for the turn
    assert await second.wait() == 0 and "hangs" not in world.log
    assert not pid_file.exists()
    await world.start()
    assert await until(lambda: world.chat.texts(user=102)) == ["Noted. MSG5X"]


async def test_a_worker_that_stalls_past_its_lease_is_replaced_and_adds_nothing(world):
    stalled, gate = await world.spawn(), asyncio.Event()
    saving = tool("memory", action="add", target="user", content="STALE note")
    world.model.queue.append(Answer([*blocks("STALE words"), saving], pause=gate))
    await world.chat.say(101, "MSG1X")
    await until(lambda: world.model.turns, SLOW)  # a draft can come before the request
    await until(lambda: world.chat.drafts and not world.chat.pending, SLOW)
    with contextlib.closing(sqlite3.connect(world.home.archive_file, timeout=SLOW)) as archive:
        archive.execute("BEGIN IMMEDIATE")  # stopped amid a write, it would keep SQLite's lock
        stalled.send_signal(signal.SIGSTOP)
        await until(lambda: psutil.Process(stalled.pid).status() == psutil.STATUS_STOPPED)
    gate.set()
    await world.start()  # returns once it has taken over the connection
    await until(lambda: world.chat.texts(user=101))
    assert await world.ask(101, "MSG2X") == "Noted. MSG2X"
    await world.stop()

    def shown():
        return [name for name, _ in world.chat.requests if name.startswith(("send", "edit"))]

    before = len(shown())
    stalled.send_signal(signal.SIGCONT)
    await until(lambda: world.log.count("Listening on telegram") == 2)
    assert len(shown()) <= before + 1
    await world.chat.say(101, "MSG3X")
    await until(lambda: len(world.chat.texts(user=101)) > 2)
    stalled.terminate()
    assert await stalled.wait() == 0
    assert world.chat.texts(user=101) == [f"Noted. MSG{number}X" for number in (1, 2, 3)]
    assert world.files_with("STALE") == [] and "STALE" not in world.model.turns[-1].text


async def test_a_bad_token_is_one_message_and_no_restart(world):
    world.chat.revoke()
    assert await (await world.spawn()).wait() == os.EX_CONFIG
    assert world.log.count("TELEGRAM_BOT_TOKEN") == 1 and "Traceback" not in world.log
    assert world.env["TELEGRAM_BOT_TOKEN"] not in world.log


async def test_a_store_that_hangs_does_not_hold_up_the_exit(world):
    async with redis_server.running() as redis:
        world.configure(redis={"url": redis.url})
        process = await world.spawn(program=[sys.executable, "-c", f"{HASTY}; {PROGRAM[-1]}"])
        await until(lambda: world.chat.listening, SLOW)
        redis.process.send_signal(signal.SIGSTOP)
        process.terminate()
        assert await process.wait() == 0
    assert "Something hangs" in world.log
