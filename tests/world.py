"""A whole bot between loopback servers: in this process for speed, or as `rapport run`."""

import asyncio
import contextlib
import importlib
import json
import os
import signal
import sys

import psutil

from agent_core.archive import sessions
from agent_core.archive.connect import open_database
from gateway.bot import Bot
from gateway.config.home import Home
from gateway.config.live import LiveConfig
from gateway.config.secrets import Secrets
from gateway.health.metrics import Metrics
from gateway.platforms import catalog
from gateway.queues.server import connect
from gateway.queues.state import RedisState
from gateway.runtime import Runtime
from tests.fakes import honcho, model
from tests.fakes.loopback import until

ADMIN = 1
PROGRAM = [sys.executable, "-c", "import sys, gateway.cli.main as m; sys.exit(m.main())"]


def merged(base, changes):
    both = {key: merged(base[key], changes[key]) for key in changes if _nested(base, changes, key)}
    return base | changes | both


def _nested(base, changes, key):
    return isinstance(base.get(key), dict) and isinstance(changes[key], dict)


class World:
    """`chat` is the first platform's driver, and `chats` has them all by name."""

    def __init__(self, home, stack):
        self.home, self._stack = Home(home), stack
        self.model = self.honcho = self.bot = self._running = None
        self.chats, self.processes, self.env = {}, [], {}
        self.config = {"health": {"port": 0}, "limits": {"messages_per_minute": 100_000}}
        self.config["dashboard"] = {"port": "none"}
        self.config["memory"] = {"semantic": False}  # with that extra, it would fetch a model

    @property
    def chat(self):
        return next(iter(self.chats.values()))

    async def add_platform(self, name, fakes=None):
        """`fakes` names the module with its server, if that is not the platform's own."""
        fakes = importlib.import_module(f"tests.fakes.{fakes or name}")
        fake = self.chats[name] = await self._stack.enter_async_context(fakes.running())
        self.env |= fake.env
        access = {"api_url": fake.api_url, "allow": "everyone", "admins": [fake.user_id(ADMIN)]}
        self.configure(platforms={name: access})
        return fake

    async def add_honcho(self, **settings):
        self.honcho = await self._stack.enter_async_context(honcho.running())
        self.configure(honcho={"url": self.honcho.url, "recall_deadline": "10s"} | settings)
        return self.honcho

    def configure(self, **sections):
        self.config = merged(self.config, sections)
        self.home.config_file.write_text(json.dumps(self.config, indent=1))

    # In this process

    async def start(self, adapters=None, **sections):
        if sections:
            self.configure(**sections)
        stack = self._running = contextlib.AsyncExitStack()
        live = LiveConfig(self.home)
        secrets = Secrets(**{name.lower(): value for name, value in self.env.items()})
        redis = await stack.enter_async_context(connect(self.home, live.current))
        archive = await open_database(self.home.path, live.current.database.url)
        stack.push_async_callback(archive.close)
        adapters = adapters or catalog.configured(live.current, secrets)
        self.bot = Bot(live, secrets, archive, RedisState(redis, ""), adapters, Metrics())
        await stack.enter_async_context(Runtime(self.bot).running(drain=0))
        await until(lambda: all(s in ("listening", "failing") for s in self.states().values()))
        return self

    def states(self):
        return {name: state for name, (state, _) in self.bot.metrics.platforms.items()}

    async def stop(self):
        """At once: what is under way is cut off."""
        if self._running:
            stack, self._running = self._running, None
            await stack.aclose()

    async def restart(self, **sections):
        await self.stop()
        await self.start(**sections)

    async def settled(self):
        """Wait until no conversation, reflection or compression is queued."""
        await self.taken_in()
        shared = self.bot.state
        queues = [*self._conversation_queues(), shared.reflections, shared.compressions]
        await until(lambda: self._are_empty(queues))

    async def handled(self):
        """Wait until no conversation is queued. Background jobs may go on."""
        await self.taken_in()
        await until(self._no_conversation_queued)

    async def taken_in(self):
        """Wait until the bot has acknowledged the events of each platform that it listens to.

        Discord has no acknowledgements. Its events are stored one by one, in their order.
        """

        def on_their_way():
            return [
                name
                for name, chat in self.chats.items()
                if self.states().get(name) == "listening"
                if getattr(chat, "pending", None) or getattr(chat, "unacknowledged", None)
            ]

        await until(lambda: not on_their_way())

    async def queued(self, count):
        """Wait until so many messages are unanswered. The test must be holding up their turns."""

        async def have_come():
            return (await self.bot.state.mailboxes.backlog()).messages == count

        await until(have_come)

    async def ask(self, user, text, *, on=None, **where):
        """Say something, or give a /command. Returns what the bot then showed them in that chat."""
        chat = self.chats[on] if on else self.chat
        seen = {"group": where["group"]} if where.get("group") is not None else {"user": user}
        before = len(chat.texts(**seen))
        hidden_before = len(self.ephemeral(user, on=on))

        def news():
            return chat.texts(**seen)[before:] + self.ephemeral(user, on=on)[hidden_before:]

        if text.startswith("/"):
            await chat.command(user, text[1:], **where)
        else:
            await chat.say(user, text, **where)
        await until(news)
        await self.handled()
        return "\n".join(news())

    def ephemeral(self, user, *, on=None):
        """What the bot has shown to this user alone in groups, on a platform that can do that."""
        chat = self.chats[on] if on else self.chat
        return chat.ephemeral_texts(user) if hasattr(chat, "ephemeral_texts") else []

    async def _no_conversation_queued(self):
        return await self._are_empty(self._conversation_queues())

    def _conversation_queues(self):
        return [self.bot.state.mailboxes.queue(platform) for platform in self.bot.adapters]

    async def _are_empty(self, queues):
        """They are read in one transaction, since work passes from one queue to another."""
        async with self.bot.state.redis.pipeline() as pipeline:
            for queue in queues:
                pipeline.zcard(queue.key)
            return not any(await pipeline.execute())

    async def go_idle(self):
        """Move every open session into the past, and wait for the idle job to do its work."""
        archive = self.bot.archive
        await archive.write(lambda tx: tx.run("UPDATE sessions SET active_at = active_at - 7200"))
        await self.bot.state.redis.delete(f"{self.bot.state.prefix}idle")
        await self.bot.state.cache.pop("reconciled")

        async def closed():
            still_open = await archive.read(sessions.all_open)
            return not still_open and not await self.bot.state.windows.count()

        await until(closed)
        await self.settled()

    async def rows(self, sql, *parameters):
        return await self.bot.archive.read(lambda tx: tx.all(sql, *parameters))

    def files_with(self, word):
        found = []
        for path in self.home.path.rglob("*"):
            with contextlib.suppress(OSError):  # a folder, a socket, or gone meanwhile
                found += [path.name] * (word.encode() in path.read_bytes())
        return found

    # As a process

    async def spawn(self, *arguments, env=None, program=PROGRAM, **options):
        """Its output goes to `log`, which is outside the home."""
        kept = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
        kept |= {"RAPPORT_HOME": str(self.home.path), "HF_HUB_OFFLINE": "1"}
        with self._log_file.open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *program,
                *(arguments or ["run"]),
                env=kept | self.env | (env or {}),
                **{"stdin": asyncio.subprocess.DEVNULL, "stdout": log, "stderr": log} | options,
            )
        self.processes.append(process)
        return process

    @property
    def _log_file(self):
        return self.home.path.parent / "bot.log"

    @property
    def log(self):
        return self._log_file.read_text() if self._log_file.exists() else ""

    async def kill(self, process, *, children=True):
        """With its embedded server, unless told otherwise."""
        with contextlib.suppress(psutil.NoSuchProcess):
            leader = psutil.Process(process.pid)
            for member in [leader, *(leader.children(recursive=True) if children else [])]:
                member.send_signal(signal.SIGKILL)
        await process.wait()

    async def close(self):
        await self.stop()
        for process in self.processes:
            if process.returncode is None:
                await self.kill(process)
        if self.processes and (self.home.path / "redis").is_dir():
            async with connect(self.home, LiveConfig(self.home).current):
                pass  # the last to leave stops a server that a killed process left behind


@contextlib.asynccontextmanager
async def running(home, *platforms):
    async with contextlib.AsyncExitStack() as stack:
        world = World(home, stack)
        world.model = await stack.enter_async_context(model.running())
        world.env |= world.model.env
        for name in platforms:
            await world.add_platform(name)
        try:
            yield world
        finally:
            await world.close()
