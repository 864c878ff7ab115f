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
from collections import Counter
from itertools import accumulate, islice, product
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from agent_core import words
from agent_core.archive import messages, sessions
from agent_core.archive.connect import open_database
from agent_core.archive.database import Database
from agent_core.audience import Audience, Place
from agent_core.search import embedding
from agent_core.search.dates import Period
from agent_core.search.search import Search
from agent_core.settings import MemorySettings

MODELS = Path.home() / ".cache/rapport-benchmarks"

GOAL_MS = 50  # for the 95th percentile of a search
GOAL_RATIO = 1.5  # of one person's search among everybody's messages, to the same alone

GROUPS = 50
GROUP_SHARE = 0.3  # of the exchanges
MESSAGES_PER_SESSION = 20
MESSAGES_PER_WRITE = 1000
REAL_VECTORS = 1000
SEARCHERS = 1000
START = 1_735_689_600  # 1 January 2025
YEAR = 365 * 86400

# This person's messages are also stored alone, in a second archive.
WATCHED = Audience.alone("bench:watched")
WATCHED_MESSAGES = 1000


class Zipf:
    """Draws items with a chance that is inverse to their position."""

    def __init__(self, items):
        self.items = list(items)
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.items) + 1)))

    def draw(self, rng, count=1):
        return rng.choices(self.items, cum_weights=self.weights, k=count)


SYLLABLES = [consonant + vowel for consonant, vowel in product("bdfgklmnprtz", "aiou")]
MADE_UP_WORDS = ["".join(syllables) for syllables in product(SYLLABLES, repeat=3)]
VOCABULARY = Zipf([*sorted(words.STOP_WORDS), *MADE_UP_WORDS][:50_000])


class Line(NamedTuple):
    """One message of the made-up chat."""

    audience: Audience
    role: str
    text: str
    at: float


class Bench(NamedTuple):
    archive: Database
    search: Search


class Timing(NamedTuple):
    wall_ms: float
    cpu_ms: float
    found_any: bool


def make_sentence(rng, max_words):
    return " ".join(VOCABULARY.draw(rng, rng.randint(3, max_words)))


def make_chat(total, people):
    """Yield `total` messages, as questions and answers in sessions that interleave."""
    rng = random.Random(1)
    accounts = Zipf(f"bench:{number}" for number in range(people))
    groups = Zipf(range(GROUPS))
    for exchange in range(total // 2):
        # Everybody speaks at least once.
        account = accounts.items[exchange] if exchange < people else accounts.draw(rng)[0]
        if exchange % (total // WATCHED_MESSAGES) == 0:
            audience = WATCHED
        elif rng.random() < GROUP_SHARE:
            audience = Audience(Place.group("bench", str(groups.draw(rng)[0])), account)
        else:
            audience = Audience.alone(account)
        at = START + YEAR * 2 * exchange / total
        yield Line(audience, "user", make_sentence(rng, max_words=25), at)
        yield Line(audience, "assistant", make_sentence(rng, max_words=60), at)


def count_messages(tx):
    return tx.value("SELECT COUNT(*) FROM messages")


async def fill(archive, lines):
    """Store the lines, unless the archive was kept from an earlier run."""
    if await archive.read(count_messages):
        return
    open_sessions = {}
    counts = Counter()

    def store(tx, batch):
        for line in batch:
            place = line.audience.place
            account = line.audience.account
            if counts[place] % MESSAGES_PER_SESSION == 0:
                if place in open_sessions:
                    sessions.close(tx, open_sessions[place].id, "idle", line.at)
                open_sessions[place] = sessions.start(tx, place, place, line.at)
            message = messages.NewMessage(
                key=f"{place}:{counts[place]}",
                role=line.role,
                account=account,
                name="P" + account.removeprefix("bench:") if line.role == "user" else "",
                text=line.text,
                at=line.at,
            )
            messages.add(tx, open_sessions[place], message)
            counts[place] += 1

    while batch := list(islice(lines, MESSAGES_PER_WRITE)):
        await archive.write(store, batch)
        if counts.total() % 100_000 == 0:
            print(f"{counts.total():,} messages stored", file=sys.stderr)
    if archive.dialect == "postgres":
        await archive.scrub()
        await archive.write(lambda tx: tx.run("ANALYZE"))


def repeat_vectors(tx, encoder):
    """Repeat the first messages' vectors across the archive, since a million would take hours."""
    if tx.value("SELECT MAX(id) FROM search_vectors"):
        return
    texts = tx.column("SELECT text FROM messages ORDER BY id LIMIT ?", REAL_VECTORS)
    vectors = [encoder.encode(text) for text in texts]
    ids = tx.column("SELECT id FROM messages ORDER BY id")
    rows = ((message_id, encoder.model, vectors[message_id % len(vectors)]) for message_id in ids)
    tx.many("INSERT INTO search_vectors VALUES (?, ?, ?)", rows)


async def prepare(stack, options, folder, lines):
    """Open and fill the archive in a folder. On PostgreSQL the folder's name gives the profile."""
    folder.mkdir(parents=True, exist_ok=True)
    archive = await open_database(folder, options.postgres, f"benchmark_{folder.name}")
    stack.push_async_callback(archive.close)
    await fill(archive, lines)
    settings = MemorySettings(semantic=options.semantic)
    search = Search(archive, MODELS, lambda: settings)
    if options.semantic:
        await archive.write(repeat_vectors, embedding.load_encoder(settings.semantic_model, MODELS))
        await search.embedder.catch_up()
    return Bench(archive, search)


def draw_searchers(tx, rng):
    """Return the audiences of random messages, since whoever talks most also searches most."""
    last_id = tx.value("SELECT MAX(id) FROM messages")
    sql = "SELECT place, account FROM messages WHERE id = ?"
    rows = [tx.one(sql, rng.randint(1, last_id)) for _ in range(SEARCHERS)]
    return [Audience(Place(place), account) for place, account in rows]


async def time_search(search):
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    found = await search
    return Timing(
        wall_ms=1000 * (time.perf_counter() - wall_start),
        cpu_ms=1000 * (time.process_time() - cpu_start),
        found_any=bool(found),
    )


def summarise(timings):
    wall_ms, cpu_ms, found_any = zip(*timings, strict=True)
    return {
        "median_ms": round(median(wall_ms), 1),
        "p95_ms": round(quantiles(wall_ms, n=20)[-1], 1),
        "p95_cpu_ms": round(quantiles(cpu_ms, n=20)[-1], 1),
        "found": round(sum(found_any) / len(found_any), 2),
    }


async def measure(large, small, searches):
    """Time each kind of search. The kinds take turns, so that a busy spell slows all alike."""
    rng = random.Random(2)
    searchers = await large.archive.read(draw_searchers, rng)
    busiest = Audience(Place.group("bench", "0"), "bench:0")
    month = Period(START + YEAR / 4, START + YEAR / 3)
    kinds = {
        "search": lambda text: large.search.find(rng.choice(searchers), text),
        "recall": lambda text: large.search.find_related(rng.choice(searchers), text),
        "search_in_range": lambda text: large.search.find(
            rng.choice(searchers), text, period=month
        ),
        "busiest_group": lambda text: large.search.find(busiest, text),
        "watched_among_all": lambda text: large.search.find(WATCHED, text),
        "watched_alone": lambda text: small.search.find(WATCHED, text),
    }
    timings = {kind: [] for kind in kinds}
    for _ in range(searches):
        text = make_sentence(rng, max_words=15)
        for kind, search in kinds.items():
            timings[kind].append(await time_search(search(text)))
    return {kind: summarise(timings[kind]) for kind in kinds}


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

    all_lines = make_chat(options.messages, options.people)
    same_lines = make_chat(options.messages, options.people)
    watched_lines = (line for line in same_lines if line.audience == WATCHED)
    async with contextlib.AsyncExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        large = await prepare(stack, options, folder / "large", all_lines)
        small = await prepare(stack, options, folder / "small", watched_lines)
        report = await measure(large, small, options.searches)
        stored = await large.archive.read(count_messages)

    ratio = report["watched_among_all"]["median_ms"] / report["watched_alone"]["median_ms"]
    report["slowed_by_others"] = round(ratio, 2)
    report["messages"] = stored
    report["database"] = large.archive.dialect
    report["semantic"] = options.semantic
    print(json.dumps(report))
    missed_a_goal = report["search"]["p95_ms"] >= GOAL_MS or ratio > GOAL_RATIO
    return 1 if missed_a_goal else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
