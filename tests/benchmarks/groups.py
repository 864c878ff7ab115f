"""How one busy Telegram group fares: `python -m tests.benchmarks.groups`.

The bot runs as a process, with its default settings and its embedded Redis.

- crowd: many people ask within a minute, the model takes five seconds, and somebody sends /help.
- listening: 200 people talk at a steady rate, and somebody asks a question now and then.
"""

import argparse
import asyncio
import contextlib
import sqlite3
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests import world as worlds
from tests.fakes.loopback import until
from tests.fakes.model import acknowledge

GROUP = 1
FIRST_PERSON = 1000
TALKERS = 200
MODEL_SECONDS = 5


@contextlib.asynccontextmanager
async def started(mode):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        home.mkdir()
        async with worlds.running(home, "telegram") as world:
            world.model.keep_requests = False
            chats = {world.chat.group_id(GROUP): mode}
            world.configure(platforms={"telegram": {"chats": chats}})
            await world.spawn()
            await wait_for_answer(world, 0)
            yield world


async def wait_for(world, words):
    """Return how long it is until the bot has shown these words in the group."""
    began = time.monotonic()
    await until(lambda: any(words in text for text in world.chat.texts(group=GROUP)), 300)
    return time.monotonic() - began


async def wait_for_answer(world, number):
    await world.chat.say(FIRST_PERSON + number, f"when do we meet? MSG{number}X", group=GROUP)
    return await wait_for(world, f"Noted. MSG{number}X")


async def crowd(people):
    async def slowly(request):
        await asyncio.sleep(MODEL_SECONDS)
        return acknowledge(request)

    async with started("mention") as world:
        world.model.script = slowly
        asking = []
        for number in range(1, people + 1):
            asking.append(asyncio.create_task(wait_for_answer(world, number)))
            if number == people // 2:
                await world.chat.command(FIRST_PERSON, "help", group=GROUP)
                helping = asyncio.create_task(wait_for(world, "/forget"))
            await asyncio.sleep(60 / people)
        waits = await asyncio.gather(*asking)
        print(
            f"crowd of {people}: median wait {statistics.median(waits):.1f} s, "
            f"worst {max(waits):.1f} s, /help {await helping:.2f} s"
        )


async def listening(rate, seconds):
    total = rate * seconds
    async with started("listen") as world:
        asking = []
        cpu_before = cpu_seconds(world)
        began = time.monotonic()
        for number in range(total):
            talker = 2 * FIRST_PERSON + number % TALKERS
            text = f"I sowed row {number} of the beans today, and the slugs have not found it yet"
            await world.chat.say(talker, text, group=GROUP, mention=False)
            if number % (rate * 4) == rate:  # which stays within the group's limit on answers
                asking.append(asyncio.create_task(wait_for_answer(world, number)))
            if (ahead := began + number / rate - time.monotonic()) > 0.01:
                await asyncio.sleep(ahead)
        sent_in = time.monotonic() - began
        while count_overheard(world) < total:
            await asyncio.sleep(0.1)
        stored_in = time.monotonic() - began
        cpu = (cpu_seconds(world) - cpu_before) / total
        waits = await asyncio.gather(*asking)
        print(
            f"listening: {total} messages sent in {sent_in:.1f} s and stored in {stored_in:.1f} s, "
            f"so {total / stored_in:.0f} a second, at {cpu * 1000:.2f} ms of CPU each; "
            f"the slowest answer took {max(waits):.2f} s"
        )


def cpu_seconds(world):
    bot = psutil.Process(world.processes[0].pid)
    return sum(sum(one.cpu_times()[:2]) for one in [bot, *bot.children(recursive=True)])


def count_overheard(world):
    with contextlib.closing(sqlite3.connect(world.home.path / "archive.db")) as archive:
        return archive.execute("SELECT COUNT(*) FROM messages WHERE turn = ''").fetchone()[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["crowd", "listening"])
    parser.add_argument("--people", type=int, default=30)
    parser.add_argument("--rate", type=int, default=500, help="messages a second")
    parser.add_argument("--seconds", type=int, default=30)
    arguments = parser.parse_args()
    if arguments.only != "listening":
        asyncio.run(crowd(arguments.people))
    if arguments.only != "crowd":
        asyncio.run(listening(arguments.rate, arguments.seconds))


if __name__ == "__main__":
    main()
