"""Whether memory and the time for a turn stay flat: `python -m tests.benchmarks.soak`.

People visit one `rapport run` in rotation, take five turns and leave, so that sessions open, go
idle and are reflected on throughout. Telegram's rate limits are lifted on both sides.
"""

import argparse
import asyncio
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

import psutil

from gateway.config.live import LiveConfig
from gateway.queues.server import connect
from tests import world as worlds
from tests.fakes.loopback import until

VISIT, AT_ONCE, STRETCHES = 5, 16, 10
FLAT = 1.25  # the most that a figure may grow from the first stretch in which all are known
UNPACED = """
import sys
from adapters.pacing import Rate
from adapters.telegram import adapter
from gateway.cli.main import main
adapter.ALL_CHATS = adapter.ONE_CHAT = Rate(30, 0)
sys.exit(main())
"""


class Stretch(NamedTuple):
    turns: int
    cpu_ms: float
    reply_ms: float
    process_mb: float
    redis_mb: float  # without the next
    seen_mb: float  # the ids that drop redeliveries, which fill up to 64 for each conversation


class Crowd:
    def __init__(self, chat, people, seed):
        self._chat, self._random, self._waiting = chat, random.Random(seed), {}
        self._people = itertools.cycle(range(1000, 1000 + people))
        self._words = ["".join(self._random.choices("aeioubdklmnprst", k=6)) for _ in range(20_000)]
        self._weights = list(itertools.accumulate(1 / n for n in range(1, 20_001)))
        post = chat._post

        def answered(query, **content):
            message = post(query, **content)
            chat.sent.clear()
            chat.drafts.clear()
            self._waiting.pop(int(query["chat_id"])).set_result(None)
            return message

        chat._post, chat._admit, chat.requests = answered, lambda *_: None, deque(maxlen=0)

    async def talk(self, turns):
        """Returns the seconds that each reply took."""
        visits, waits = iter(range(turns // VISIT)), []

        async def visit():
            for _ in visits:
                person = next(self._people)
                waits.extend([await self._turn(person) for _ in range(VISIT)])

        await asyncio.gather(*(visit() for _ in range(AT_ONCE)))
        return waits

    async def _turn(self, person):
        words = self._random.choices(self._words, cum_weights=self._weights, k=12)
        reply = self._waiting[person] = asyncio.get_running_loop().create_future()
        began = time.monotonic()
        await self._chat.say(person, " ".join(words))
        await asyncio.wait_for(reply, 300)
        return time.monotonic() - began


async def each_key(redis, command, pattern="*"):
    keys = [key async for key in redis.scan_iter(pattern, 1000)]
    async with redis.pipeline(transaction=False) as batch:
        for key in keys:
            getattr(batch, command)(key)
        return dict(zip(keys, await batch.execute(), strict=True))


async def measure(world, redis, turns, people, seed):
    crowd = Crowd(world.chat, people, seed)
    worker = psutil.Process((await world.spawn(program=[sys.executable, "-c", UNPACED])).pid)
    await until(lambda: world.chat.listening, 300)
    print("".join(f"{name:>12}" for name in Stretch._fields))
    stretches = []
    for number in range(1, STRETCHES + 1):
        before = sum(worker.cpu_times()[:2])
        waits = await crowd.talk(turns // STRETCHES)
        cpu = (sum(worker.cpu_times()[:2]) - before) / len(waits)
        seen = sum((await each_key(redis, "memory_usage", "*:seen:*")).values())
        rest = (await redis.info("memory"))["used_memory"] - seen
        sizes = (size / 1e6 for size in (worker.memory_info().rss, rest, seen))
        times = (1000 * cpu, 1000 * statistics.median(waits))
        stretches.append(Stretch(number * len(waits), *times, *sizes))
        done, *figures = stretches[-1]
        print(f"{done:12}" + "".join(f"{figure:12.1f}" for figure in figures), flush=True)
    return stretches


async def leftovers(redis):
    """The keys with no expiry, once the bot has come to rest. Its connection and its heartbeat
    are at work even then."""

    async def lasting():
        found = (key for key, ttl in (await each_key(redis, "ttl")).items() if ttl == -1)
        return [key for key in found if ":listen:" not in key and not key.endswith(":workers")]

    deadline = time.monotonic() + 60
    while (keys := await lasting()) and time.monotonic() < deadline:
        await asyncio.sleep(1)
    return Counter(key.split(":")[2] for key in keys)


async def soak(folder, turns, people, seed):
    (home := folder / "home").mkdir()
    async with worlds.running(home, "telegram") as world:
        world.model.keep_requests = False
        world.configure(
            session={"idle_after": "5s"},
            memory={"semantic": False},
            limits={"daily_spend_per_person": None, "daily_budget": None},
        )
        async with connect(world.home, LiveConfig(world.home).current) as redis:
            stretches = await measure(world, redis, turns, people, seed)
            left = await leftovers(redis)
    base = next((each for each in stretches if each.turns > people * VISIT), stretches[0])
    ratios = {
        name: getattr(stretches[-1], name) / getattr(base, name) for name in Stretch._fields[1:]
    }
    print(f"The last stretch against the one that ends at turn {base.turns}:")
    print(", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))
    print(f"Keys that never expire: {dict(left) or 'none'}")
    # The wait for a reply also depends on what else the machine is doing, so it is not judged.
    return not left and all(ratios[name] <= FLAT for name in ("cpu_ms", "process_mb", "redis_mb"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--people", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rapport-soak-") as folder:
        flat = asyncio.run(soak(Path(folder), given.turns, given.people, given.seed))
    print("Flat." if flat else "Not flat.")
    return 0 if flat else 1


if __name__ == "__main__":
    sys.exit(main())
