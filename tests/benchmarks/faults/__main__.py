"""What survives kills and outages: `python -m tests.benchmarks.faults [--short] [--seed N]`.

Three `rapport run` processes are killed at random while people write, edit and delete, and while
the stores and the services fail in turn. The seed fixes what is said and the order and length of
the faults; the moment that each one hits is the machine's. It needs Linux.
"""

import argparse
import asyncio
import contextlib
import math
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from agent_core.archive.connect import open_database
from gateway.queues.state import RedisState
from tests import postgres, redis_server
from tests import world as worlds
from tests.benchmarks.faults.judge import judge_memory, judge_people
from tests.benchmarks.faults.people import CROWD_SIZES, PATIENCE
from tests.benchmarks.faults.storm import KILL, Storm
from tests.fakes.loopback import until

# A run in which any of these never happened proves nothing.
MUST_HAPPEN = (
    "messages",
    "crowds",
    "edits",
    "deletions",
    "replies",
    "reflections",
    "Honcho messages",
)
MUST_NOT_HAPPEN = (
    "messages lost",
    "out of order",
    "edits lost",
    "deletions lost",
    "not stored exactly once",
    "reflections doubled",
    "Honcho messages doubled",
    "Honcho messages missing",
    "work left undone",
    "workers that failed",
    "tracebacks logged",
)


async def comes_to_rest(storm, archive):
    """Whether all is answered, and every session closed, reflected on and mirrored."""
    chats = storm.world.chats
    shared = RedisState(storm.redis.client, "")
    queues = (*map(shared.mailboxes.queue, chats), shared.reflections, shared.mirroring)
    unfinished = "SELECT COUNT(*) FROM sessions WHERE summary IS NULL OR changes > mirrored"
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        await asyncio.sleep(0.5)
        if chats["telegram"].pending or chats["slack"].unacknowledged:
            continue
        if any([await queue.depth() for queue in queues]):
            continue
        if not await archive.read(lambda tx: tx.value(unfinished)):
            return True
    return False


async def judge(storm, archive):
    counts = Counter({"work left undone": int(not await comes_to_rest(storm, archive))})
    counts["workers that failed"] = await storm.fleet.stop()
    said = "SELECT text FROM messages WHERE role = 'user'"
    stored = await archive.read(lambda tx: tx.column(said))
    for people in storm.people:
        counts.update(judge_people(people, storm.flushed, stored))
    counts.update(await archive.read(judge_memory, storm.world.honcho))
    tracebacks = [line for line in storm.fleet.log if 'File \\"' in line or "Traceback" in line]
    counts["tracebacks logged"] = len(tracebacks)
    print(*tracebacks[:3], sep="", end="")
    return counts


async def weather(home, given, database_url):
    """Return the counts of the faults, and of what came of them."""
    async with (
        redis_server.running("--dir", str(home.parent)) as redis,
        worlds.running(home, "telegram", "slack") as world,
    ):
        await world.add_honcho(recall_deadline="0.5s")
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
            kills = given.kills or (8 if given.short else 200)
            await storm.run(kills, per_second=10 if given.short else 4, minutes=given.minutes)
            print("The faults are over. Waiting for the bot to finish its work.", flush=True)
            await until(storm.fleet.all_serving, PATIENCE)
            return storm.faults, await judge(storm, archive)
        finally:
            await archive.close()
            if given.log:
                given.log.write_text("".join(storm.fleet.log))


def report(counts, kills, *, short):
    """Print the counts, and return the names of those that miss their goal."""
    for name in (*MUST_HAPPEN, "lost in flight at a flush"):
        print(f"{name:28}{counts[name]:6}")
    repeated = counts["replies repeated"]
    share = repeated / (counts["replies"] or 1)
    # A short run has too few replies for a share: one unlucky kill would decide it. Many replies
    # go out at once after an outage, and a kill just then repeats each of them on Telegram.
    limit = kills + max(CROWD_SIZES) if short else counts["replies"] / 100
    rates = f"{repeated / kills:.2f} for each kill, {share:.2%} of replies"
    print(f"{'replies repeated':28}{repeated:6}  must be under {limit:.0f}; {rates}")
    for name in sorted(name for name in counts if name.startswith("repeated in")):
        print(f"  {name:26}{counts[name]:6}")
    for name in MUST_NOT_HAPPEN:
        print(f"{name:28}{counts[name]:6}  must be 0")

    misses = [name for name in MUST_HAPPEN if not counts[name]]
    misses += [name for name in MUST_NOT_HAPPEN if counts[name]]
    if repeated >= limit:
        misses.append("replies repeated")
    return misses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="8 kills, and briefer outages")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int)
    parser.add_argument("--minutes", type=float, default=math.inf, help="then stop the kills")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    parser.add_argument("--log", type=Path, help="keep the workers' log in this file")
    given = parser.parse_args()
    began_at = time.monotonic()
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="rapport-faults-"))
        home = Path(folder, "home")
        home.mkdir()
        url = stack.enter_context(postgres.running()).url if given.postgres else None
        faults, counts = asyncio.run(weather(home, given, url))
    print(f"Seed {given.seed}, {time.monotonic() - began_at:.0f} s:", end=" ")
    print(", ".join(f"{name} × {count}" for name, count in faults.items()))
    misses = report(counts, faults[KILL], short=given.short)
    print(f"Missed: {', '.join(misses)}." if misses else "All held.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
