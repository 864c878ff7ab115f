"""`doctor` against real servers that are set up in ways that cannot work."""

import re
import shlex
from pathlib import Path

import pytest

import gateway
from gateway.cli.checks import redis as redis_check
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import read_yaml
from gateway.config.schema import Config
from gateway.queues.requirements import NEEDED_COMMANDS
from gateway.queues.server import connect
from tests import redis_server
from tests.fakes.loopback import until
from tests.forwarding import free_port

NEEDED_NAMES = {command.split()[0] for command in NEEDED_COMMANDS} | {"MULTI", "EXEC"}


async def examine(home, url):
    return await redis_check.check(Home(home), Config(redis={"url": url}))


async def url_for_user(redis, *rights):
    await redis.client.execute_command("ACL", "SETUSER", "bot", "on", ">hush-4711", *rights)
    return redis.url.replace("//", "//bot:hush-4711@")


@pytest.mark.parametrize(
    ("settings", "status", "advice"),
    [
        ((), "ok", "It answers"),
        (("--maxmemory-policy", "allkeys-lru"), "ok", "It answers"),  # it is never full
        (("--maxmemory", "99mb", "--maxmemory-policy", "volatile-lru"), "wrong", "noeviction"),
        (("--maxmemory", "1"), "wrong", "Raise its `maxmemory`"),
        (("--min-replicas-to-write", "1"), "down", "too few replicas"),
        (("--rename-command", "GETDEL", ""), "wrong", "6.2 or newer"),
        (("--rename-command", "EVALSHA", ""), "wrong", "scripts turned off"),
        (("--rename-command", "XADD", ""), "wrong", "refuses XADD"),
        (("--rename-command", "MULTI", ""), "wrong", "refuses MULTI"),
        (("--rename-command", "BGREWRITEAOF", ""), "note", "Allow BGREWRITEAOF"),
        (("--rename-command", "CONFIG", ""), "note", "does not show its settings"),
        (("--appendonly", "no"), "note", "appendonly yes"),
        (("--appendfsync", "everysec"), "note", "appendfsync always"),
        (("--aof-use-rdb-preamble", "yes"), "note", "keep erased words"),
        (("--save", "60 1"), "note", "keep erased words"),
    ],
)
async def test_each_setting_is_judged_with_its_fix(home, settings, status, advice):
    async with redis_server.running(*settings) as redis:
        found = await examine(home, redis.url)
        assert (found.status, advice in found.message) == (status, True), found
        assert await redis.client.dbsize() == 0


async def test_the_compose_file_sets_up_redis_as_doctor_asks(home):
    compose = read_yaml(Path(gateway.__file__).parents[1] / "deploy/compose.yaml")
    _, *settings = shlex.split(compose["services"]["redis"]["command"])
    defaults = ("--appendonly", "no", "--appendfsync", "everysec", "--aof-use-rdb-preamble", "yes")
    async with redis_server.running(*defaults, "--save", "60 1", *settings) as redis:
        assert (await examine(home, redis.url)).status == "ok"


@pytest.mark.parametrize("has_slots", [False, True])
async def test_a_cluster_is_refused_by_doctor_and_at_the_start(home, has_slots):
    cluster = ("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    async with redis_server.running(
        *cluster, "--bind", "127.0.0.1", "--port", str(free_port())
    ) as redis:
        if has_slots:
            await redis.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)

            async def ready():
                return "state:ok" in await redis.client.execute_command("CLUSTER", "INFO")

            await until(ready)
        found = await examine(home, redis.url)
        assert (found.status, "cluster mode" in found.message) == ("wrong", True), found
        with pytest.raises(ConfigError, match="cluster-enabled no"):
            async with connect(Home(home), Config(redis={"url": redis.url})):
                pass


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        (("replica-read-only", "yes"), "the primary's address"),
        (("replica-read-only", "no"), "the primary's address"),
        (("replica-serve-stale-data", "no"), "replica"),
    ],
)
async def test_a_replica_is_refused(home, redis, setting, advice):
    await redis.client.config_set(*setting)
    await redis.client.replicaof("127.0.0.1", free_port())
    found = await examine(home, redis.url)
    assert found.failed
    assert advice in found.message


async def test_a_database_that_is_not_there_is_refused(home, redis):
    assert "no database of that number" in (await examine(home, f"{redis.url}?db=99")).message


@pytest.mark.parametrize(
    ("rights", "advice"),
    [
        ("~* &* +@all -@scripting", "may not run scripts"),
        ("~other:* &* +@all", "~rapport:default:\\*"),
        ("~* resetchannels +@all", "refuses PUBLISH, SUBSCRIBE"),
        ("~* &* +@all -@stream -info", "refuses INFO, XADD, XDEL"),
    ],
)
async def test_a_user_with_too_few_rights_is_told_which(home, redis, rights, advice):
    found = await examine(home, await url_for_user(redis, *rights.split()))
    assert found.status == "wrong"
    assert re.search(advice, found.message), found
    assert "hush" not in found.message


async def test_the_rights_that_doctor_checks_are_enough(world, redis):
    commands = [f"+{name}" for name in NEEDED_NAMES | {"BGREWRITEAOF"}]
    url = await url_for_user(redis, "~rapport:default:*", "&rapport:default:*", *commands)
    assert not (await examine(world.home.path, url)).failed
    await redis.client.acl_log_reset()
    await world.start(redis={"url": url})
    assert await world.ask(101, "I grow quinces MSG1X") == "Noted. MSG1X"
    await world.ask(101, "/forget quinces")
    await world.ask(101, "/forget yes")
    await world.bot.chores.cleanup.scrub()
    await world.stop()
    refused = {entry["object"] for entry in await redis.client.acl_log()}
    assert {name for name in refused if not name.startswith("client|")} == set()  # its greeting


def test_doctor_checks_every_command_that_a_script_calls():
    sources = [file.read_text() for file in Path(gateway.__file__).parent.rglob("*.py")]
    called = set(re.findall(r"redis\.p?call\('(\w+)'", "\n".join(sources)))
    assert "XADD" in called
    assert called - NEEDED_NAMES == set(), "add these to NEEDED_COMMANDS"
