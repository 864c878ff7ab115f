"""How much memory many large files take: `python -m tests.benchmarks.files`.

Everybody sends one `rapport run` an album of PDFs at once, in direct chats and then, with a new
bot, in one group. Somebody with no files keeps writing meanwhile. Rate limits are lifted.
"""

import argparse
import asyncio
import contextlib
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from aiohttp import web

from tests import world as worlds
from tests.agent_core.attachments.samples import paper
from tests.fakes.loopback import serving, until
from tests.fakes.model import Failure, Request

FIRST_PERSON, BYSTANDER = 1000, 999
MOST_MEGABYTES = 600
UNPACED = """
import sys
from adapters.pacing import Rate
from adapters.telegram import adapter
from gateway.cli.main import main
adapter.ALL_CHATS = adapter.ONE_CHAT = adapter.ONE_GROUP = Rate(30, 0)
sys.exit(main())
"""


def make_pdf(size):
    """Return a valid PDF of ten pages of text and just under `size` bytes."""
    return paper(*["Sow early, and water well. " * 3] * 10, padding=size - 10_000)


def lighten(model):
    """Return a front for the fake model that cuts each file short before it is looked at.

    The fake shares this process with Telegram's, and would hold that up for a second a request.
    """

    async def messages(http):
        first, *rest = (await http.read()).split(b'"data":"')
        body = b'"data":"JVBERi0x'.join([first, *(part[part.index(b'"') :] for part in rest)])
        return await model.respond(http, Request(json.loads(body)))

    app = web.Application(client_max_size=32 * 2**20)
    app.router.add_post("/v1/messages", messages)
    return app


class Run:
    def __init__(self, world):
        self.world = world
        self.peak = 0
        self.waits = []

    async def start_bot(self):
        await self.world.spawn(program=[sys.executable, "-c", UNPACED])
        await until(lambda: self.world.chat.listening, 300)

    async def watch_memory(self):
        while True:
            with contextlib.suppress(psutil.NoSuchProcess):
                bot = psutil.Process(self.world.processes[-1].pid)
                # Until a child has started its own program, it reports the bot's memory as its own.
                children = bot.children(recursive=True)
                family = [bot, *(one for one in children if one.cmdline() != bot.cmdline())]
                self.peak = max(self.peak, sum(one.memory_info().rss for one in family))
            await asyncio.sleep(0.02)

    async def chat_without_files(self):
        chat = self.world.chat
        while True:
            replies = len(chat.texts(user=BYSTANDER))
            began = time.monotonic()
            await chat.say(BYSTANDER, "hello")
            await until(lambda replies=replies: len(chat.texts(user=BYSTANDER)) > replies, 300)
            self.waits.append(time.monotonic() - began)
            await asyncio.sleep(0.5)

    def count_answered(self, people):
        said = " ".join(sent.text for sent in self.world.chat.sent.values())
        return sum(f"MSG{person}X" in said for person in people)

    async def kill_in_an_outage(self):
        """Kill the bot once it has stopped downloading, and start another as the model is back."""
        downloads = 0
        while not downloads or downloads < len(self.world.chat.calls("getFile")):
            downloads = len(self.world.chat.calls("getFile"))
            await asyncio.sleep(10)
        await self.world.kill(self.world.processes[-1])
        self.world.model.trouble = None
        await self.start_bot()


async def measure(home, given, group):
    album = [("paper.pdf", "application/pdf", make_pdf(int(given.megabytes * 1e6)))] * given.files
    people = range(FIRST_PERSON, FIRST_PERSON + given.people)
    async with worlds.running(home, "telegram") as world, serving(lighten(world.model)) as url:
        world.env["ANTHROPIC_BASE_URL"] = url
        world.model.keep_requests = False
        world.chat._admit = lambda *_: None
        world.configure(limits={"daily_spend_per_person": None, "daily_budget": None})
        run = Run(world)
        await run.start_bot()
        helpers = [asyncio.create_task(run.watch_memory())]
        if given.outage:
            world.model.trouble = Failure(529, retry_after=0)
        else:
            helpers.append(asyncio.create_task(run.chat_without_files()))
            await until(lambda: run.waits, 300)
            run.waits.clear()  # the first turn loads more than the rest

        began = time.monotonic()
        for person in people:
            await world.chat.say(person, f"read these MSG{person}X", group=group, files=album)
        if given.outage:
            await run.kill_in_an_outage()
        await until(lambda: run.count_answered(people) == len(people), 900)
        took = time.monotonic() - began
        for helper in helpers:
            helper.cancel()
        await asyncio.gather(*helpers, return_exceptions=True)

        print("One group:" if group else "Direct chats:", end=" ")
        print(f"all {len(people)} answered in {took:.0f} s, within {run.peak / 1e6:.0f} MB", end="")
        print(f", after {len(world.chat.calls('getFile'))} downloads.")
        if run.waits:
            median = statistics.median(run.waits)
            print(f"  With no files: median {median:.2f} s, worst {max(run.waits):.1f} s.")
    return run.peak / 1e6 <= MOST_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=30)
    parser.add_argument("--files", type=int, default=10, help="for each person")
    parser.add_argument("--megabytes", type=float, default=15, help="for each file")
    parser.add_argument("--outage", action="store_true", help="the model is down until a kill -9")
    given = parser.parse_args()
    held = []
    for group in (None, 1):
        with tempfile.TemporaryDirectory(prefix="rapport-files-") as folder:
            (home := Path(folder) / "home").mkdir()
            held.append(asyncio.run(measure(home, given, group)))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
