"""The embedded server's life, and the connection to any server."""

import asyncio
import contextlib
import os
import resource
import signal

import psutil
import pytest
from redis.exceptions import RedisError

from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.schema import Config
from gateway.outages import RedisUnavailable
from gateway.queues import embedded
from gateway.queues.server import connect
from tests.fakes.loopback import until


async def pid_of(client):
    with contextlib.suppress(RedisError):
        return (await client.info("server"))["process_id"]


def gone(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("name", ["h", "a 'b' #?%41 é", "long and spaced " * 10])
async def test_it_is_private_shared_durable_and_stopped_by_the_last_to_leave(
    tmp_path_factory, name
):
    home = Home(tmp_path_factory.mktemp("r") / name)
    async with contextlib.AsyncExitStack() as starter:
        first = await starter.enter_async_context(connect(home, Config()))
        await first.set("word", "quince")
        pid, settings = await pid_of(first), await first.config_get("port", "unixsocket")
        assert settings["port"] == "0"
        assert os.lstat(settings["unixsocket"]).st_mode & 0o077 == 0
        async with connect(home, Config()) as second:
            await starter.aclose()
            assert await pid_of(second) == pid
    await until(lambda: gone(pid))
    async with connect(home, Config()) as client:
        assert await client.get("word") == "quince"


async def test_it_is_started_again_after_a_kill_and_a_torn_write(home, caplog):
    async with connect(Home(home), Config()) as client:
        await client.set("word", "quince")
        pid = await pid_of(client)
        with next(home.glob("redis/appendonlydir/*.incr.aof")).open("ab") as log:
            log.write(b"*3\r\n$3\r\nSET\r\n$4\r\nwo")
        os.kill(pid, signal.SIGKILL)

        async def back():
            with contextlib.suppress(RedisError):  # it is loading
                return await pid_of(client) not in (None, pid) and await client.get("word")

        assert await until(back) == "quince"
    assert "Starting it again" in caplog.text


async def test_a_full_disk_is_named_as_the_reason_that_it_stopped(home, caplog):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    async with connect(Home(home), Config()) as client:
        pid = await pid_of(client)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
        try:
            os.kill(pid, signal.SIGKILL)
            await until(lambda: "File too large. Check its space" in caplog.text)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert await until(lambda: pid_of(client)) != pid


async def test_a_server_that_cannot_be_used_is_named_with_the_fix(home, monkeypatch):
    async def refused(match):
        with pytest.raises(RedisUnavailable, match=match):
            async with connect(Home(home), Config()):
                pass

    (home / "redis").touch()
    await refused("Cannot start the embedded Redis in .*redis")
    (home / "redis").unlink()
    async with connect(Home(home), Config()) as client:
        os.remove((await client.config_get("unixsocket"))["unixsocket"])  # noqa: PTH107
        with monkeypatch.context() as patch:
            patch.setattr(embedded, "_SILENT_SECONDS", 0)
            await refused("does not answer.*server.pid")
        assert int((home / "redis/server.pid").read_text()) == await pid_of(client)
    next(home.glob("redis/appendonlydir/*.incr.aof")).write_text("damaged\r\n" * 3)
    await refused("did not start.*server.log")


async def test_a_url_that_fails_is_named_without_its_password(home, redis):
    config = Config(redis={"url": redis.url.replace("//", "//:hush-4711@")})
    await redis.client.config_set("requirepass", "another")
    for kind, words in ((ConfigError, "refused the password"), (RedisUnavailable, "Start it")):
        with pytest.raises(kind, match=words) as caught:
            async with connect(Home(home), config):
                pass
        assert "hush" not in str(caught.value)
        await redis.kill()


async def test_a_command_can_be_cancelled_at_any_step(home, redis):
    async with connect(Home(home), Config(redis={"url": redis.url})) as client:
        for steps in range(12):
            assert await client.echo(f"before {steps}") == f"before {steps}"
            task = asyncio.create_task(client.blpop("empty", 1))
            for _ in range(steps):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled()
