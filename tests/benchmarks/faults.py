"""What survives kills and outages: `python -m tests.benchmarks.faults [--short] [--seed N]`.

Three `rapport run` processes are killed at random while people write, and while the stores and
the services fail in turn. The seed fixes what is said and the order and length of the faults; the
moment that each one hits is the machine's. It needs Linux.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import random
import resource
import sys
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from redis.exceptions import RedisError

from agent_core.archive.connect import open_database
from gateway.health.workers import find_alive
from gateway.queues.state import RedisState
from tests import postgres, redis_server
from tests import world as worlds
from tests.fakes.loopback import until
from tests.fakes.model import MARKER, Answer, Failure, acknowledge, blocks, tool

WORKERS, PEOPLE, GROUPS = 3, 60, 6
KILLS_PER_FLUSH = 70  # flushes are few, since each excuses the messages in flight
PATIENCE = 240  # seconds; it only ends a hang
FLUSH = """
local held = {}
for _, key in ipairs(redis.call('KEYS', '*box:*')) do
  for _, entry in ipairs(redis.call('XRANGE', key, '-', '+')) do held[#held + 1] = entry[2][2] end
end
redis.call('FLUSHALL')
return held
"""


class Fleet:
    """The workers, and all that they have logged."""

    def __init__(self, world, redis):
        self._world, self._shared = world, RedisState(redis.client, "")
        self._file_limit = resource.RLIM_INFINITY
        self.workers, self.log, self._readers = [], [], []

    async def add(self):
        piped = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        self.workers.append(worker := await self._world.spawn(**piped))
        limit_files(worker, self._file_limit)
        self._readers.append(asyncio.create_task(self._read(worker)))

    async def _read(self, worker):
        async for line in worker.stdout:
            self.log.append(line.decode())

    async def serving(self):
        await asyncio.sleep(0.1)
        with contextlib.suppress(RedisError):
            pids = {int(name.split("-")[-2]) for name in await find_alive(self._shared)}
            return [worker for worker in self.workers if worker.pid in pids]
        return []

    async def replace(self, worker):
        if worker.returncode is None:  # one that ended by itself stays, and is counted
            self.workers.remove(worker)
            await self._world.kill(worker)
        await self.add()

    def limit_files(self, size):
        self._file_limit = size
        for worker in self.workers:
            limit_files(worker, size)

    async def stop(self):
        """Returns how many had crashed, or did not stop cleanly."""
        running = [worker for worker in self.workers if worker.returncode is None]
        for worker in running:
            worker.terminate()
        codes = [await worker.wait() for worker in running]
        await asyncio.gather(*self._readers)
        return len(self.workers) - codes.count(0)


def limit_files(process, size):
    with contextlib.suppress(ProcessLookupError):
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


class Storm:
    def __init__(self, world, redis, seed, longest):
        self.world, self.redis, self.fleet = world, redis, Fleet(world, redis)
        self.said, self.flushed, self.faults = defaultdict(list), set(), Counter()
        self._seed, self._longest, self._over = seed, longest, False
        self._status, self._refused, self._writings = None, 0, itertools.count()
        world.model.script, world.model.writer = self._answer, self._reflect
        world.model.keep_requests = False

    async def run(self, kills, per_second):
        for _ in range(WORKERS):
            await self.fleet.add()
        await until(lambda: self.world.chat.listening, PATIENCE)
        stores = [self.redis_restart, self.flush, self.full_disk]
        services = [self.honcho_outage, *(partial(self.overload, s) for s in (429, 529))]
        async with asyncio.TaskGroup() as group:
            talk = group.create_task(self._talk(per_second))
            rounds = max(kills // 4, 1)  # so that on a slow machine the kills get their turn
            lanes = [self._kill(kills), self._lane("stores", stores, rounds)]
            lanes.append(self._lane("other", services, rounds))
            await asyncio.wait(map(group.create_task, lanes))
            talk.cancel()

    def _dice(self, purpose):
        return random.Random(f"{self._seed} {purpose}")

    # The people and the model

    async def _talk(self, per_second):
        dice, numbers = self._dice("talk"), itertools.count()
        while True:
            user = 100 + dice.randrange(PEOPLE)
            group = dice.randrange(GROUPS) if dice.random() < 0.06 else None
            for _ in range(dice.choice((1, 1, 1, 2, 3))):
                marker = f"MSG{next(numbers)}X"
                self.said[(user, None) if group is None else (None, group)].append(marker)
                await self.world.chat.say(user, marker, group=group)
                await asyncio.sleep(dice.expovariate(per_second))

    def _answer(self, request):
        dice = self._dice(request.said)
        if self._status:
            return self._refuse()
        if dice.random() < 0.2 and not request.results:
            return tool("memory", action="add", target="user", content=f"Note {dice.random()}")
        ending = asyncio.Event()
        asyncio.get_running_loop().call_later(dice.uniform(0, 0.6), ending.set)
        return Answer(blocks(acknowledge(request)), pause=ending)

    async def _reflect(self, request):
        if self._status:
            return self._refuse()
        number = next(self._writings)
        await asyncio.sleep(0.2)
        return json.dumps(
            {name: f"REFLECTED {name} {number}" for name in request.schema["required"]}
        )

    def _refuse(self):
        self._refused += 1
        return Failure(self._status)

    # The faults. Each lasts until it has been felt, and then for a while.

    async def _kill(self, kills):
        dice = self._dice("kills")

        async def enough():
            return serving if len(serving := await self.fleet.serving()) > 1 else None

        for _ in range(kills):
            serving = await until(enough, PATIENCE)
            await asyncio.sleep(dice.uniform(0, 2))
            among = self.fleet.workers if dice.random() < 0.1 else serving  # or while it starts
            await self.fleet.replace(among[int(dice.random() * len(among))])
            self.faults["kill -9"] += 1
        self._over = True

    async def _lane(self, name, faults, rounds):
        dice = self._dice(name)
        for number in range(rounds):
            for fault in dice.sample(faults, len(faults)):
                if number and self._over:
                    return
                await asyncio.sleep(dice.uniform(0.5, 2) * self._longest)
                await fault(dice.uniform(0.2, self._longest))

    async def redis_restart(self, seconds):
        await self.redis.kill()
        await asyncio.sleep(seconds)
        await self.redis.start()
        self.faults["Redis killed"] += 1

    async def flush(self, _):
        if self.faults["Redis flushed"] <= self.faults["kill -9"] // KILLS_PER_FLUSH:
            self.flushed |= set(MARKER.findall(" ".join(await self.redis.client.eval(FLUSH, 0))))
            self.faults["Redis flushed"] += 1

    async def full_disk(self, seconds):
        """Every write to a file fails: first the workers', then Redis's too, which ends it."""
        log, since = self.fleet.log, len(self.fleet.log)
        signs = ("Check the disk", "Used memory, which refused")  # SQLite, or a file of notes
        self.fleet.limit_files(0)
        await until(lambda: any(sign in line for line in log[since:] for sign in signs), PATIENCE)
        await asyncio.sleep(seconds / 2)
        limit_files(self.redis.process, 0)
        await self.redis.process.wait()
        await asyncio.sleep(seconds / 2)
        self.fleet.limit_files(resource.RLIM_INFINITY)
        await self.redis.kill()
        await self.redis.start()
        self.faults["full disk"] += 1

    async def honcho_outage(self, seconds):
        honcho, kinds = self.world.honcho, ("lose", "hang", 500, "refuse", 429)
        kind = kinds[self.faults["Honcho outage"] % len(kinds)]
        only = "add_messages" if kind == "lose" else None  # stored, but the answer never comes
        since = len(honcho.requests)
        honcho.fail(kind, only=only)
        await until(
            lambda: any(only in (None, r.action) for r in honcho.requests[since:]), PATIENCE
        )
        await asyncio.sleep(seconds)
        honcho.restore()
        self.faults["Honcho outage"] += 1

    async def overload(self, status, seconds):
        self._status, before = status, self._refused
        await until(lambda: self._refused > before, PATIENCE)
        await asyncio.sleep(seconds)
        self._status = None
        self.faults[f"spell of {status}s"] += 1


async def comes_to_rest(storm, archive):
    """Whether all is answered, and every session closed, reflected on and mirrored."""
    shared = RedisState(storm.redis.client, "")
    queues = (shared.mailboxes.queue("telegram"), shared.reflections, shared.mirroring)
    unfinished = "SELECT COUNT(*) FROM sessions WHERE summary IS NULL OR changes > mirrored"
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        await asyncio.sleep(0.5)
        busy = storm.world.chat.pending or any([await queue.depth() for queue in queues])
        if not busy and not await archive.read(lambda tx: tx.value(unfinished)):
            return True
    return False


def judge_replies(storm):
    counts = Counter()
    for (user, group), asked in storm.said.items():
        texts = storm.world.chat.texts(user=user, group=group)
        replies = [found for text in texts if (found := MARKER.findall(text))]
        answered = {}  # in the order of each one's first answer
        for reply in replies:
            counts["replies repeated"] += any(marker in answered for marker in reply)
            answered |= dict.fromkeys(reply)
        missing = set(asked) - set(answered)
        places = [asked.index(marker) for marker in answered]
        counts["messages"] += len(asked)
        counts["replies"] += len(replies)
        counts["lost in flight at a flush"] += len(missing & storm.flushed)
        counts["messages lost"] += len(missing - storm.flushed)
        counts["out of order"] += sum(a > b for a, b in itertools.pairwise(places))
    return counts


def judge_memory(tx, honcho):
    stored = Counter(tx.column("SELECT text FROM messages"))
    mirrored = Counter(said.content for said in honcho.messages())
    written = tx.column("SELECT COUNT(*) FROM representations GROUP BY session, account")
    concluded = Counter(
        (each["observer_id"], each["observed_id"], each["content"])
        for workspace in honcho.workspaces.values()
        for each in workspace.conclusions
        if "REFLECTED" in each["content"]
    )
    return {
        "reflections": tx.value("SELECT COUNT(DISTINCT session) FROM representations"),
        "reflections doubled": sum(count - 1 for count in (*written, *concluded.values())),
        "Honcho messages": mirrored.total(),
        "Honcho messages doubled": (mirrored - stored).total(),
        "Honcho messages missing": (stored - mirrored).total(),
    }


async def weather(folder, given, database_url):
    (home := folder / "home").mkdir()
    async with redis_server.running() as redis, worlds.running(home, "telegram") as world:
        honcho = await world.add_honcho(recall_deadline="0.5s")
        world.configure(
            redis={"url": redis.url},
            database={"url": database_url},
            session={"idle_after": "3s"},
            memory={"semantic": False},
            limits={"daily_spend_per_person": None, "daily_budget": None},
        )
        storm = Storm(world, redis, given.seed, longest=2 if given.short else 8)
        archive = await open_database(home, database_url)
        try:
            await storm.run(given.kills or (8 if given.short else 200), 15 if given.short else 5)
            await until(lambda: all_serving(storm.fleet), PATIENCE)
            counts = {"work left undone": int(not await comes_to_rest(storm, archive))}
            counts["workers that failed"] = await storm.fleet.stop()
            counts |= judge_replies(storm)
            counts = Counter(counts | await archive.read(judge_memory, honcho))
        finally:
            await archive.close()
            if given.log:
                given.log.write_text("".join(storm.fleet.log))
    tracebacks = [line for line in storm.fleet.log if 'File \\"' in line or "Traceback" in line]
    counts["tracebacks logged"] = len(tracebacks)
    print(*tracebacks[:3], sep="", end="")
    return storm.faults, counts


async def all_serving(fleet):
    return len(await fleet.serving()) == WORKERS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="8 kills, and briefer outages")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    parser.add_argument("--log", type=Path, help="keep the workers' log in this file")
    given, began = parser.parse_args(), time.monotonic()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rapport-faults-")))
        url = stack.enter_context(postgres.running()).url if given.postgres else None
        faults, counts = asyncio.run(weather(folder, given, url))
    print(f"Seed {given.seed}, {time.monotonic() - began:.0f} s:", end=" ")
    print(", ".join(f"{name} × {count}" for name, count in faults.items()))
    totals = ("messages", "replies", "reflections", "Honcho messages")
    misses = [name for name in totals if not counts[name]]
    for name in (*totals, "lost in flight at a flush"):
        print(f"{name:28}{counts[name]:6}")
    share = counts["replies repeated"] / (counts["replies"] or 1)
    # A short run has too few replies for a rate: one unlucky kill would decide it.
    limit = faults["kill -9"] if given.short else counts["replies"] / 100
    repeated = counts["replies repeated"]
    print(f"{'replies repeated':28}{repeated:6}  {share:.2%}, must be under {limit:.0f}")
    misses += ["replies repeated"] * (repeated >= limit)
    for name in (
        *("messages lost", "out of order", "reflections doubled", "Honcho messages doubled"),
        *(
            "Honcho messages missing",
            "work left undone",
            "workers that failed",
            "tracebacks logged",
        ),
    ):
        print(f"{name:28}{counts[name]:6}  must be 0")
        misses += [name] * bool(counts[name])
    print(f"Missed: {', '.join(misses)}." if misses else "All held.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
