"""How long a search takes in a large archive, and whether others' history slows it.

    python tests/benchmarks/search_speed.py [--messages N] [--keep FOLDER] [--postgres URL]

The chat is made up: words follow Zipf's law, and so do people's and groups' shares of the talk.
The last line is JSON. The exit status is 1 if a goal is missed.
"""

import argparse
import asyncio
import contextlib
import json
import random
import sys
import tempfile
import time
from itertools import accumulate, product
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from agent_core import words
from agent_core.archive import messages, sessions
from agent_core.archive.connect import open_database
from agent_core.archive.database import Database
from agent_core.audience import Audience, Place
from agent_core.search import embedding
from agent_core.search.search import Search
from agent_core.settings import MemorySettings

MODELS = Path.home() / ".cache/rapport-benchmarks"
GOAL_MS, GOAL_RATIO = 50, 1.5
GROUPS, SESSION, BATCH = 50, 20, 1000
WATCHED, WATCHED_MESSAGES = Audience.alone("bench:watched"), 1000
START, YEAR = 1_735_689_600, 365 * 86400
SYLLABLES = [first + second for first, second in product("bdfgklmnprtz", "aiou")]


class Zipf:
    def __init__(self, things):
        self.things = list(things)
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.things) + 1)))

    def draw(self, rng, count=1):
        return rng.choices(self.things, cum_weights=self.weights, k=count)


WORDS = Zipf([*sorted(words.STOP_WORDS), *map("".join, product(SYLLABLES, repeat=3))][:50_000])


def sentence(rng, longest):
    return " ".join(WORDS.draw(rng, rng.randint(3, longest)))


def chat(total, people):
    """Yields the audience, role, text and time of each message, in sessions that interleave."""
    rng = random.Random(1)
    accounts, groups = Zipf(f"bench:{n}" for n in range(people)), Zipf(range(GROUPS))
    for pair in range(total // 2):
        # Everybody speaks at least once.
        account = accounts.things[pair] if pair < people else accounts.draw(rng)[0]
        audience = Audience.alone(account)
        if pair % (total // WATCHED_MESSAGES) == 0:
            audience = WATCHED
        elif rng.random() < 0.3:
            audience = Audience(Place.group("bench", str(groups.draw(rng)[0])), account)
        at = START + YEAR * 2 * pair / total
        yield audience, "user", sentence(rng, 25), at
        yield audience, "assistant", sentence(rng, 60), at


async def fill(archive, said):
    if await archive.read(lambda tx: tx.value("SELECT MAX(id) FROM messages")):
        return
    counts = {}

    def store(tx):
        for _, (audience, role, text, at) in zip(range(BATCH), said, strict=False):
            place = audience.place
            session, count = counts.get(place, (None, 0))
            if count % SESSION == 0:
                if session:
                    sessions.close(tx, session.id, "idle", at)
                session = sessions.start(tx, place, place, at)
            counts[place] = session, count + 1
            name = "P" + audience.account.partition(":")[2] if role == "user" else ""
            key = f"{place}:{count}"
            messages.add(
                tx, session, messages.NewMessage(key, role, audience.account, name, text, at)
            )
        return sum(count for _, count in counts.values())

    stored = -1
    while stored < (stored := await archive.write(store)):
        if stored % 100_000 == 0:
            print(f"{stored:,} messages stored", file=sys.stderr)
    if archive.dialect == "postgres":
        await archive.scrub()
        await archive.write(lambda tx: tx.run("ANALYZE"))


def lend_vectors(tx, encoder):
    """A million real vectors take hours to make, so the first thousand messages lend theirs."""
    if not tx.value("SELECT MAX(id) FROM search_vectors"):
        texts = tx.column("SELECT text FROM messages ORDER BY id LIMIT 1000")
        made = list(map(encoder.encode, texts))
        ids = tx.column("SELECT id FROM messages ORDER BY id")
        rows = ((number, encoder.model, made[number % len(made)]) for number in ids)
        tx.many("INSERT INTO search_vectors VALUES (?, ?, ?)", rows)


async def timed(work):
    start, used = time.perf_counter(), time.process_time()
    found = await work
    return 1000 * (time.perf_counter() - start), 1000 * (time.process_time() - used), bool(found)


async def measure(options, large, small):
    rng = random.Random(2)
    # Whoever talks most also searches most, so these are drawn by message.
    speakers = await large.archive.read(askers, rng)
    busiest = Audience(Place.group("bench", "0"), "bench:0")
    spring = (START + YEAR / 4, START + YEAR / 3)
    kinds = {
        "search": lambda text: large.search.find(rng.choice(speakers), text),
        "recall": lambda text: large.search.worth_recalling(rng.choice(speakers), text),
        "search_in_range": lambda text: large.search.find(
            rng.choice(speakers), text, period=spring
        ),
        "busiest_group": lambda text: large.search.find(busiest, text),
        "watched_among_all": lambda text: large.search.find(WATCHED, text),
        "watched_alone": lambda text: small.search.find(WATCHED, text),
    }
    runs = {kind: [] for kind in kinds}
    for _ in range(options.searches):
        text = sentence(rng, 15)
        for kind, search in kinds.items():
            runs[kind].append(await timed(search(text)))
    report = {}
    for kind, results in runs.items():
        times, used, found = zip(*results, strict=True)
        report[kind] = {
            "median_ms": round(median(times), 1),
            "p95_ms": round(quantiles(times, n=20)[-1], 1),
            "p95_cpu_ms": round(quantiles(used, n=20)[-1], 1),
            "found": round(sum(found) / len(found), 2),
        }
    return report


def askers(tx, rng):
    last = tx.value("SELECT MAX(id) FROM messages")
    sql = "SELECT place, account FROM messages WHERE id = ?"
    return [Audience(*tx.one(sql, rng.randint(1, last))) for _ in range(1000)]


class Bench(NamedTuple):
    archive: Database
    search: Search


async def prepare(stack, options, folder, name, said):
    (folder / name).mkdir(parents=True, exist_ok=True)
    archive = await open_database(folder / name, options.postgres, f"benchmark_{name}")
    stack.push_async_callback(archive.close)
    await fill(archive, said)
    settings = MemorySettings(semantic=options.semantic)
    bench = Bench(archive, Search(archive, MODELS, lambda: settings))
    if options.semantic:
        await archive.write(lend_vectors, embedding.load(settings.semantic_model, MODELS))
        await bench.search.embedding.catch_up()
    return bench


async def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--people", type=int, default=5000)
    parser.add_argument("--searches", type=int, default=300, help="of each kind")
    parser.add_argument("--semantic", action="store_true", help="needs the `semantic` extra")
    parser.add_argument("--keep", type=Path, help="keep the SQLite archives here, or reuse them")
    parser.add_argument("--postgres", help="a scratch database's URL; its archives are kept")
    options = parser.parse_args()
    if options.messages < 2 * WATCHED_MESSAGES or options.people < 1 or options.searches < 2:
        parser.error(f"give at least {2 * WATCHED_MESSAGES} messages, 1 person and 2 searches")
    async with contextlib.AsyncExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        size = options.messages, options.people
        large = await prepare(stack, options, folder, "large", chat(*size))
        own = (said for said in chat(*size) if said[0] == WATCHED)
        small = await prepare(stack, options, folder, "small", own)
        report = await measure(options, large, small)
        stored = await large.archive.read(lambda tx: tx.value("SELECT COUNT(*) FROM messages"))
    ratio = report["watched_among_all"]["median_ms"] / report["watched_alone"]["median_ms"]
    report |= {"slowed_by_others": round(ratio, 2), "messages": stored}
    print(json.dumps(report | {"database": large.archive.dialect, "semantic": options.semantic}))
    return int(report["search"]["p95_ms"] >= GOAL_MS or ratio > GOAL_RATIO)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
