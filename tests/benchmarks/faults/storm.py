"""The fault run's faults, which overlap with each other and with the people's talk."""

import asyncio
import contextlib
import itertools
import json
import random
import resource
import time
from collections import Counter
from functools import partial

from redis.exceptions import RedisError

from gateway.health.report import measure_queues
from gateway.queues.state import RedisState
from tests.benchmarks.faults.fleet import WORKERS, Fleet, limit_files
from tests.benchmarks.faults.people import PATIENCE, populate
from tests.fakes.loopback import until
from tests.fakes.model import Answer, Failure, acknowledge, blocks, tool

KILL = "kill -9"
KILLS_PER_FLUSH = 70  # flushes are few, since each excuses the messages in flight
MAX_WAITING = 60  # messages and replies, past which people pause, so that a slow machine finishes
FLUSH = """
local held = {}
for _, key in ipairs(redis.call('KEYS', '*box:*')) do
  for _, entry in ipairs(redis.call('XRANGE', key, '-', '+')) do held[#held + 1] = entry[2][2] end
end
redis.call('FLUSHALL')
return held
"""


class Storm:
    def __init__(self, world, redis, seed, longest):
        self.world, self.redis, self.fleet = world, redis, Fleet(world, redis)
        self.faults = Counter()
        self.flushed = ""  # the text of every inbox and outbox entry that a flush took
        self._seed, self._longest, self._over = seed, longest, False
        self._status, self._refused, self._writings = None, 0, itertools.count()
        world.model.script, world.model.writer = self._answer, self._reflect
        world.model.keep_requests = False
        self.people = populate(world.chats, self._dice)

    async def run(self, kills, per_second, minutes):
        for _ in range(WORKERS):
            await self.fleet.add()
        await until(lambda: self.world.chat.listening, PATIENCE)
        stores = [self.redis_restart, self.flush, self.full_disk]
        services = [self.honcho_outage, *(partial(self.overload, s) for s in (429, 529))]
        async with asyncio.TaskGroup() as group:
            talks = [
                group.create_task(people.talk(per_second, self._has_room)) for people in self.people
            ]
            rounds = max(kills // 4, 1)  # so that on a slow machine the kills get their turn
            lanes = [self._kill(kills, minutes), self._lane("stores", stores, rounds)]
            lanes.append(self._lane("other", services, rounds))
            await asyncio.wait(map(group.create_task, lanes))
            while talks:  # a library may turn a cancellation into an error of its own
                for talk in talks:
                    talk.cancel()
                _, talks = await asyncio.wait(talks, timeout=1)

    async def _has_room(self):
        waiting = len(self.world.chats["telegram"].pending)
        with contextlib.suppress(RedisError):
            depths = (await measure_queues(RedisState(self.redis.client, ""))).depths
            waiting += depths["inbox"] + depths["outbox"]
        return waiting < MAX_WAITING

    def _dice(self, purpose):
        return random.Random(f"{self._seed} {purpose}")

    # The model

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

    async def _kill(self, kills, minutes):
        dice = self._dice("kills")
        deadline = time.monotonic() + minutes * 60

        async def enough():
            return serving if len(serving := await self.fleet.serving()) > 1 else None

        for _ in range(kills):
            serving = await until(enough, PATIENCE)
            await asyncio.sleep(dice.uniform(0, 2))
            among = self.fleet.workers if dice.random() < 0.1 else serving  # or while it starts
            await self.fleet.replace(among[int(dice.random() * len(among))])
            self.faults[KILL] += 1
            if time.monotonic() > deadline:
                break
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
        if self.faults["Redis flushed"] <= self.faults[KILL] // KILLS_PER_FLUSH:
            self.flushed += " ".join(await self.redis.client.eval(FLUSH, 0))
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
