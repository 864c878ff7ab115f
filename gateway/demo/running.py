"""Runs a whole bot on the sample community, in a throw-away home and with no model."""

import asyncio
import contextlib
import socket
import tempfile
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from agent_core.model.client import Model
from agent_core.model.errors import ModelRejected
from agent_core.model.requests import Request
from agent_core.model.stream import OnStart, Reply
from common.i18n import tr
from gateway.bot import Bot
from gateway.config.editing import set_keys
from gateway.config.home import Home
from gateway.config.live import LiveConfig
from gateway.config.secrets import Secrets
from gateway.demo import seeding
from gateway.demo.adapter import SampleAdapter
from gateway.demo.sample import Sample, Visitor
from gateway.health.metrics import Metrics
from gateway.queues.passes import Pass
from gateway.queues.server import connect
from gateway.queues.state import RedisState
from gateway.runtime import Runtime
from gateway.services.sign_in import link_for
from gateway.stores import open_archive

# Cookies ignore ports. With a profile of its own, the demo signs nobody out of their real bot.
_PROFILE = "sample-data"
_TOKEN = "unused"  # without one, the bot takes the platform for off and its admins for gone
_BANNER = tr("This is sample data. The community, its people and all figures are invented.")


class Demo(NamedTuple):
    """A demo that is ready for visitors."""

    sample: Sample
    bot: Bot
    runtime: Runtime

    async def new_link(self, visitor: Visitor) -> str:
        """Return the link that /dashboard would give one of the sample's people."""
        account = self.sample.sender(visitor.name).account
        holder = Pass(account, self.sample.chat(visitor.chat, visitor.name))
        return await link_for(holder, self.bot.state.passes, self.bot.config.dashboard)

    async def still_works(self, link: str) -> bool:
        return await self.bot.state.passes.has_link(link.rpartition("/")[2])


class _NoModel(Model):
    """Sends nothing. A retraction or an erasure would otherwise have summaries written again."""

    async def reply(self, request: Request, on_start: OnStart | None = None) -> Reply:
        raise ModelRejected(tr("The demo has no model."))


@contextlib.asynccontextmanager
async def running() -> AsyncIterator[Demo]:
    """Run the demo, and remove every trace of it when the block ends.

    The caller must first have cleared the environment, whose variables could name other stores.
    """
    sample = Sample.load()
    adapter = SampleAdapter(sample)
    with tempfile.TemporaryDirectory(prefix="rapport-demo-") as folder:
        home = Home(Path(folder), _PROFILE)
        seeding.copy_files(home.path)
        set_keys(home, {"dashboard.port": _free_port()})
        live = LiveConfig(home)
        async with connect(home, live.current) as redis, open_archive(home, None) as archive:
            bot = Bot(
                live=live,
                secrets=Secrets(discord_bot_token=_TOKEN),
                archive=archive,
                state=RedisState(redis, home.profile),
                adapters={adapter.platform: adapter},
                metrics=Metrics(),
            )
            bot.meter.model = _NoModel(lambda: live.current.model, None, lambda: None)
            bot.dashboard = replace(bot.dashboard, banner=_BANNER)
            await _seed(bot, sample)
            # The first look at prices loads their list, which can stop the event loop for seconds.
            # Under way, that would time out the workers' first calls to Redis.
            bot.meter.unpriced_models()
            runtime = Runtime(bot)
            async with runtime.running(drain=0):
                await adapter.is_listening.wait()
                await bot.heartbeat.publish()  # or the first page would show it as still starting
                yield Demo(sample, bot, runtime)


async def _seed(bot: Bot, sample: Sample) -> None:
    await asyncio.gather(
        _index_documents(bot),
        bot.archive.write(seeding.fill_archive, sample, bot.live.home.path, time.time()),
    )
    await bot.cleanup.delete(
        lambda deletion: seeding.add_blocks(deletion, sample, bot.config), urgent=False
    )


async def _index_documents(bot: Bot) -> None:
    indexer = bot.indexing.indexer
    await bot.archive.write(seeding.add_collections)
    await asyncio.gather(*map(indexer.refresh, await indexer.list_collections()))


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
