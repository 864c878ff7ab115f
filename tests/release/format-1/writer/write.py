"""Write the format-1 samples. It runs only in a checkout of commit 4b692af: see the README."""

import asyncio
import contextlib
import importlib
import inspect
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import psycopg
from ruamel.yaml import YAML
from story import Story

from adapters.pacing import Rate
from adapters.telegram import adapter as telegram
from agent_core.archive.database import open_database
from gateway.access import roles
from gateway.backup import restoring
from gateway.commands.registry import MENU
from gateway.config.schema import Config
from gateway.config.secrets import NAMES
from tests import postgres, redis_server
from tests import world as worlds
from tests.fakes import model
from tests.release import surface
from tests.release.program import report
from tests.release.samples import FORMAT_1

FOLDER = FORMAT_1.folder
SOUL = "You are Bramble, the gardening club's assistant.\n"
CONFIG = """\
# The gardening club's bot.
agent:
  personalities:
    beekeeper: Speak as a beekeeper would.
    host: {system_prompt: Welcome every newcomer., tone: warm}
platforms:
  telegram:
    allow: [101, 102, 103, 104, 106, 107, 108]
    allow_chats: [-1001000000002]
memory:
  semantic: false
# The sessions that are open in this sample stay open, however old it gets.
session:
  idle_after: 36500d
  max_age: 36500d
"""
# What docs/adding-a-platform.md sends an adapter's author to.
INTERFACE_MODULES = ("base", "messages", "errors", "pacing", "downloads")
INTERFACE_MARKDOWN = (
    "parser:parse",
    "parser:Layout",
    "splitter:split",
    "spans:Span",
    "spans:Style",
    "spans:write",
)


def without_ports(text):
    return re.sub(r"127\.0\.0\.1:\d+", "honcho.invalid", text)


def save(name, document):
    text = without_ports(json.dumps(document, indent=1, ensure_ascii=False))
    (FOLDER / name).write_text(text + "\n", encoding="utf-8")


async def dump_redis(client):
    entries = {}
    for key in sorted(await client.keys()):
        match kind := await client.type(key):
            case "string":
                value = await client.get(key)
            case "list":
                value = await client.lrange(key, 0, -1)
            case "hash":
                value = await client.hgetall(key)
            case "zset":
                scores = await client.zrange(key, 0, -1, withscores=True)
                value = {member: str(score) for member, score in scores}  # JSON has no infinity
            case "stream":
                value = dict(await client.xrange(key))
            case _:  # it has expired meanwhile
                continue
        seconds = await client.ttl(key)
        entries[key] = {"type": kind, "expires_in": None if seconds < 0 else seconds + 1}
        entries[key]["value"] = value
    return entries


def dump_honcho(fake):
    workspaces = {}
    for name, workspace in fake.workspaces.items():
        fields = ("info", "peers", "sessions", "members", "messages", "conclusions")
        workspaces[name] = {field: getattr(workspace, field) for field in fields}
        workspaces[name]["cards"] = [
            {"observer": observer, "observed": observed, "lines": lines}
            for (observer, observed), lines in workspace.cards.items()
        ]
    return workspaces


async def tell_story(home):
    """Run the bot through the story, and save Redis and Honcho as a kill would leave them."""
    async with (
        redis_server.running() as redis,
        worlds.running(home, "telegram", "discord", "slack") as world,
    ):
        (home / "SOUL.md").write_text(SOUL)
        await world.add_honcho()
        world.configure(**YAML(typ="safe").load(CONFIG))
        story = Story(world, FOLDER / "hermes")
        await story.hermes_import()
        await world.start(redis={"url": redis.url}, session={"idle_after": "30m"})
        await story.closed_sessions()
        await story.skills_and_reminders()
        await story.choices()
        await story.open_sessions()
        await story.work_in_flight()
        save("redis.json", await dump_redis(redis.client))
        save("honcho.json", dump_honcho(world.honcho))
        assert next(world.chat._ids) < 1000 and not world.model.refusals
    return story.facts


async def finish_home(home, facts):
    """Take out the loopback addresses, and add the code that a start with no admin prints."""
    (home / "config.yaml").write_text(CONFIG)
    archive = await open_database(home)
    facts["admin_code"] = await archive.write(roles.admin_code, Config())
    ((target,),) = await archive.read(lambda tx: tx.all("SELECT target FROM honcho_workspace"))
    target = without_ports(target)
    await archive.write(lambda tx: tx.run("UPDATE honcho_workspace SET target = ?", target))
    await archive.close()
    await report(home, "people", "admin", "telegram:1")
    with contextlib.closing(sqlite3.connect(home / "archive.db")) as database:
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'search_index'"
        for (table,) in database.execute(tables):
            assert database.execute(f"SELECT 1 FROM {table}").fetchone(), f"{table} is empty"
        assert len(database.execute("SELECT DISTINCT name FROM choices").fetchall()) > 9


async def save_reports(home):
    people = await report(home, "people")
    exports = {}
    for person in people:
        exports[person["account"]] = await report(home, "people", "export", person["account"])
    save("reports.json", {"people": people, "exports": exports})


async def save_postgres(scratch):
    """Restore the backup, without the steps that tell Redis and Honcho of a restore."""
    with postgres.running() as server:
        with mock.patch.multiple(
            restoring, _outdate_caches=mock.Mock(), _outdate_honcho=mock.Mock()
        ):
            env = {"RAPPORT_DATABASE_URL": server.url}
            await report(scratch / "postgres", "restore", FOLDER / "backup.zip", env=env)
        with psycopg.connect(server.url) as connection:  # a backup leaves the vectors out
            insert = "INSERT INTO search_vectors SELECT MIN(id), 'sample-model', %s FROM messages"
            connection.execute(f"{insert} ON CONFLICT DO NOTHING", [b"\x00\x01\xfe\xff"])
        options = ["--rows-per-insert=1000", "--no-owner", "--no-privileges"]
        dump = subprocess.check_output([postgres.programs() / "pg_dump", *options, server.url])
    # Comments, psql's own commands, and settings that only some versions of PostgreSQL have.
    script = re.sub(r"(?m)^(--.*|\\(un)?restrict .*|SET \w+ = .*;)\n+", "", dump.decode())
    (FOLDER / "postgres.sql").write_text(script.strip() + "\n", encoding="utf-8")


def list_interface():
    names = [f"adapters.markdown.{name}" for name in INTERFACE_MARKDOWN]
    names.append("adapters.base:EVERYWHERE_ELSE")
    for short_name in INTERFACE_MODULES:
        module = importlib.import_module(f"adapters.{short_name}")
        for name, found in vars(module).items():
            if name.startswith("_") or getattr(found, "__module__", "") != module.__name__:
                continue
            names.append(f"{module.__name__}:{name}")
            for member, value in vars(found).items():
                is_method = inspect.isfunction(value) or isinstance(value, property | classmethod)
                if is_method and not member.startswith("_"):
                    names.append(f"{module.__name__}:{name}.{member}")
    return {name: surface.describe_parameters(name) for name in sorted(names)}


async def save_surface(scratch):
    found = {"commands": await surface.list_commands(scratch)}
    found["variables"] = [*NAMES, "RAPPORT_REDIS_URL", "RAPPORT_DATABASE_URL"]
    found["chat_commands"] = {item.name: list(item.aliases) for item in MENU}
    FORMAT_1.copy_home(scratch / "reports")
    async with worlds.running(scratch / "reports", "telegram") as world:
        world.configure(**FORMAT_1.settings())
        home = world.home.path
        found["reports"] = await surface.list_report_keys(world, home, FORMAT_1, scratch)
    (scratch / "running").mkdir()
    async with worlds.running(scratch / "running", "telegram") as world:
        found |= await surface.list_while_running(world, world.home.path)
    found["adapter_interface"] = list_interface()
    save("surface.json", found)

    example = Path("config.example.yaml").read_text().replace("#: ", "")
    settings = [line for line in example.splitlines() if not re.fullmatch(r"\s*(#.*)?", line)]
    (FOLDER / "every-key.yaml").write_text("\n".join(settings) + "\n")


async def main(scratch):
    for name in ("home", "hermes"):
        shutil.rmtree(FOLDER / name, ignore_errors=True)
    (FOLDER / "backup.zip").unlink(missing_ok=True)
    telegram.ONE_CHAT = telegram.ONE_GROUP = Rate(1000, 1)
    socket.gethostname = lambda: "sample-host"

    home = scratch / "home"
    home.mkdir()
    facts = await tell_story(home)
    await finish_home(home, facts)
    save("facts.json", facts)
    await save_reports(home)
    shutil.copytree(home, FOLDER / "home", ignore=shutil.ignore_patterns("redis", "*.lock"))
    (home / ".env").write_text(f"ANTHROPIC_API_KEY={model.KEY}\n")
    await report(home, "backup", FOLDER / "backup.zip")
    os.environ.pop("LD_PRELOAD", None)  # the programs that follow need no false clock
    await save_postgres(scratch)
    await save_surface(scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
