"""How long a search takes in a large archive, and whether others' history slows it.

    python -m tests.benchmarks.search_speed [--community] [--messages N] [--keep FOLDER]

It searches separate groups and direct chats or, with --community, across 200 channels.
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
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from agent_core.archive import people, sessions
from agent_core.archive.connect import open_database
from agent_core.archive.database import Database
from agent_core.archive.search_lookup import MIN_CHANNELS_FOR_SPACE
from agent_core.audience import Audience, Place
from agent_core.search import backlog, embedding
from agent_core.search.dates import Period
from agent_core.search.query import MAX_TERMS
from agent_core.search.search import Search
from agent_core.settings import MemorySettings
from tests.benchmarks import made_up_chat
from tests.benchmarks.made_up_chat import (
    CLOSED_CHANNELS,
    FLOODER,
    OPEN_CHANNELS,
    START,
    WATCHED,
    WATCHED_MESSAGES,
    YEAR,
    make_sentence,
)

MODELS = Path.home() / ".cache/rapport-benchmarks"

GOAL_MS = 50  # for the 95th percentile of a search
GOAL_RATIO = 1.5  # of one person's search among everybody's messages, to the same alone
COMMUNITY_GOAL_MS = 100  # for the 95th percentile of each kind of search across a community

REAL_VECTORS = 1000
SEARCHERS = 1000
MONTH = Period(START + YEAR / 4, START + YEAR / 3)
WHOLE_YEAR = Period(START, START + YEAR + 1)
CLOSED_CHANNELS_READ = 5  # by each person, in their direct chat
# With --blocked: the flooder, and accounts that never spoke.
BLOCKED = [FLOODER, *(f"bench:blocked{number}" for number in range(99))]


class Bench(NamedTuple):
    archive: Database
    search: Search


class Timing(NamedTuple):
    wall_ms: float
    cpu_ms: float
    found_any: bool


def set_blocked(tx, is_blocked):
    for account in BLOCKED:
        people.set_standing(tx, account, "blocked" if is_blocked else "")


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
    await made_up_chat.fill(archive, lines)
    await backlog.run(archive)  # of an archive that an older version left
    await archive.write(set_blocked, options.blocked)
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


async def measure(kinds, rng, searches):
    """Time each kind of search. The kinds take turns, so that a busy spell slows all alike."""
    timings = {kind: [] for kind in kinds}
    for _ in range(searches):
        text = make_sentence(rng, max_words=15)
        for kind, search in kinds.items():
            timings[kind].append(await time_search(search(text)))
    return {kind: summarise(timings[kind]) for kind in kinds}


async def measure_separate_chats(stack, options, folder):
    """Return the report on groups and direct chats that share nothing."""
    all_lines = made_up_chat.make_separate_chats(options.messages, options.people)
    same_lines = made_up_chat.make_separate_chats(options.messages, options.people)
    watched_lines = (line for line in same_lines if line.audience == WATCHED)
    large = await prepare(stack, options, folder / "large", all_lines)
    small = await prepare(stack, options, folder / "small", watched_lines)

    rng = random.Random(2)
    searchers = await large.archive.read(draw_searchers, rng)
    busiest = Audience(Place.group("bench", "0"), "bench:0")
    kinds = {
        "search": lambda text: large.search.find(rng.choice(searchers), text),
        "recall": lambda text: large.search.find_related(rng.choice(searchers), text),
        "search_in_range": lambda text: large.search.find(
            rng.choice(searchers), text, period=MONTH
        ),
        "busiest_group": lambda text: large.search.find(busiest, text),
        "watched_among_all": lambda text: large.search.find(WATCHED, text),
        "watched_alone": lambda text: small.search.find(WATCHED, text),
    }
    report = await measure(kinds, rng, options.searches)
    ratio = report["watched_among_all"]["median_ms"] / report["watched_alone"]["median_ms"]
    report["slowed_by_others"] = round(ratio, 2)
    report["met_goals"] = report["search"]["p95_ms"] < GOAL_MS and ratio <= GOAL_RATIO
    report["messages"] = await large.archive.read(made_up_chat.count_messages)
    return report


async def measure_community(stack, options, folder):
    """Return the report on readers who may search all of a community's open channels."""
    lines = made_up_chat.make_community(options.messages, options.people)
    archive, search = await prepare(stack, options, folder / "community", lines)

    rng = random.Random(2)
    searchers = await archive.read(draw_searchers, rng)
    speakers = [speaker for speaker in searchers if speaker.place in OPEN_CHANNELS]
    open_sessions = await archive.read(
        lambda tx: {place: sessions.current(tx, place) for place in OPEN_CHANNELS}
    )

    def in_channel():
        speaker = rng.choice(speakers)
        return Audience(speaker.place, speaker.account, shared=OPEN_CHANNELS)

    def in_direct_chat():
        account = rng.choice(speakers).account
        closed = rng.sample(CLOSED_CHANNELS, CLOSED_CHANNELS_READ)
        return Audience(Place.direct(account), account, shared=(*OPEN_CHANNELS, *closed))

    def in_quiet_channels(count):
        quietest = OPEN_CHANNELS[-count:]
        return Audience(quietest[0], rng.choice(speakers).account, shared=quietest)

    def recall_in_channel(text):
        audience = in_channel()
        return search.find_related(audience, text, open_sessions[audience.place].id)

    def make_longest_query():
        return " ".join(made_up_chat.VOCABULARY.draw(rng, 3 * MAX_TERMS))

    with_goal = {
        "channel_search": lambda text: search.find(in_channel(), text),
        "channel_search_in_month": lambda text: search.find(in_channel(), text, period=MONTH),
        "channel_search_in_year": lambda text: search.find(in_channel(), text, period=WHOLE_YEAR),
        "channel_recall": recall_in_channel,
        "direct_search": lambda text: search.find(in_direct_chat(), text),
        "direct_search_in_month": lambda text: search.find(in_direct_chat(), text, period=MONTH),
        "direct_recall": lambda text: search.find_related(in_direct_chat(), text),
    }
    # The hardest cases: the most terms, the most keys by place, and the most matches to pass over.
    extremes = {
        "longest_query": lambda _: search.find(in_channel(), make_longest_query()),
        "quiet_channels_by_place": lambda text: search.find(
            in_quiet_channels(MIN_CHANNELS_FOR_SPACE - 1), text
        ),
        "quiet_channels_by_space": lambda text: search.find(
            in_quiet_channels(MIN_CHANNELS_FOR_SPACE), text
        ),
    }
    report = await measure(with_goal | extremes, rng, options.searches)
    report["met_goals"] = all(report[kind]["p95_ms"] < COMMUNITY_GOAL_MS for kind in with_goal)
    report["messages"] = await archive.read(made_up_chat.count_messages)
    return report


async def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--community", action="store_true", help="search across 200 channels")
    parser.add_argument("--blocked", action="store_true", help="block 100 accounts first")
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--people", type=int, default=5000)
    parser.add_argument("--searches", type=int, default=300, help="of each kind")
    parser.add_argument("--semantic", action="store_true", help="needs the `semantic` extra")
    parser.add_argument("--keep", type=Path, help="keep the SQLite archives here, or reuse them")
    parser.add_argument("--postgres", help="a scratch database's URL; its archives are kept")
    options = parser.parse_args()
    if options.messages < 2 * WATCHED_MESSAGES or options.people < 1 or options.searches < 2:
        parser.error(f"give at least {2 * WATCHED_MESSAGES} messages, 1 person and 2 searches")

    measure_all = measure_community if options.community else measure_separate_chats
    async with contextlib.AsyncExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        report = await measure_all(stack, options, folder)

    report["database"] = "postgres" if options.postgres else "sqlite"
    report["semantic"] = options.semantic
    report["blocked"] = options.blocked
    print(json.dumps(report))
    return 0 if report["met_goals"] else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
