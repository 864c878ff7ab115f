"""Has one person run each costly command on a large archive, while others wait for their replies.

    python -m tests.benchmarks.stalls [--messages 1000000] [--postgres] [--keep FOLDER]

`rapport run` answers on a loopback Discord with an instant model. Others keep asking, by turns in a
direct chat and in the busiest channel. The goal is that none waits a second longer than is usual
for the same bot at rest. The archive's write lock is tried meanwhile, from this process. In the
last scenarios, the load comes from the dashboard's visitors.
"""

import argparse
import asyncio
import contextlib
import re
import shutil
import statistics
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from agent_core.archive import chats
from agent_core.archive.connect import open_database
from gateway.cleanup import SCRUB, SCRUB_INDEXES
from gateway.config.live import LiveConfig
from gateway.queues.server import connect
from gateway.queues.state import RedisState
from tests import postgres
from tests import world as worlds
from tests.benchmarks import importing, lived_in
from tests.benchmarks.lived_in import BUSY_CHANNEL, FIRST_USER, LURKER, account_of
from tests.benchmarks.visitors import MEMBERS_PATHS, MODERATORS_PATHS, Visitors
from tests.fakes import loopback
from tests.fakes.discord import GUILD
from tests.forwarding import free_port
from tests.world import ADMIN

GOAL_SECONDS = 1.0
SCRUB_SECONDS = 30  # promised, from the confirmation of an erasure
BROWSING_SECONDS = 30
MODERATORS = (600, 601)
PURGED = 100
IMPORTED_SHARE = 0.02  # of the archive's size
QUESTIONS_AT_REST = 20
SECONDS_BETWEEN_QUESTIONS = 0.25
SECONDS_BETWEEN_LOCKS = 0.05
TIMEOUT = 1200
ASKERS = count(100_000)  # each asks once, so that no limit for one person plays a part


async def until(condition):
    async with asyncio.timeout(TIMEOUT):
        while not await condition():
            await asyncio.sleep(0.1)


class Bench:
    """A running bot, and what one person can make it do. The scenarios are in `SCENARIOS`."""

    def __init__(self, world, archive, state, visitors, options):
        self.world = world
        self.chat = world.chat
        self.archive = archive
        self.state = state
        self.visitors = visitors
        self.has_visitors = False
        self.size = options.messages
        self.erased = FIRST_USER + options.erased
        self.to_purge = []

    async def count(self, sql, *parameters):
        return await self.archive.read(lambda tx: tx.value(sql, *parameters))

    async def sent_after(self, sending, saying="", **where):
        """Return once the bot has written in a chat."""
        before = len(self.chat.texts(**where))
        await sending
        async with asyncio.timeout(TIMEOUT):
            while not any(saying in text for text in self.chat.texts(**where)[before:]):
                await asyncio.sleep(0.01)

    async def command(self, user, *texts, group=None, saying=""):
        where = {"user": user} if group is None else {"group": group}
        for text in texts:
            await self.sent_after(self.chat.command(user, text, group=group), saying, **where)

    async def program(self, *arguments):
        process = await self.world.spawn(*arguments)
        if await process.wait():
            sys.exit(self.world.log)

    async def time_reply(self):
        user = next(ASKERS)
        group = BUSY_CHANNEL if user % 2 else None
        where = {"user": user} if group is None else {"group": group}
        started = time.monotonic()
        await self.sent_after(self.chat.say(user, "what of the garden?", group=group), **where)
        seconds = time.monotonic() - started
        await asyncio.sleep(SECONDS_BETWEEN_QUESTIONS)
        return seconds

    async def time_replies_at_rest(self):
        return [await self.time_reply() for _ in range(QUESTIONS_AT_REST)]

    async def time_lock(self):
        started = time.monotonic()
        await self.archive.write(lambda tx: None)
        seconds = time.monotonic() - started
        await asyncio.sleep(SECONDS_BETWEEN_LOCKS)
        return seconds

    async def is_scrubbed(self):
        return not await self.state.chores.has(SCRUB)

    async def is_index_scrubbed(self):
        return not await self.state.chores.has(SCRUB_INDEXES)

    async def prepare(self):
        await loopback.until(lambda: "Listening on discord" in self.world.log, TIMEOUT)
        await self.command(ADMIN, "listen on", group=BUSY_CHANNEL)
        for number in range(PURGED):
            said = await self.chat.say(500, f"offer{number}", group=BUSY_CHANNEL, mention=False)
            self.to_purge.append(said)

    async def invite_visitors(self):
        """Make the server a community, and sign in its admin, two moderators and two members."""
        if self.has_visitors:
            return
        self.has_visitors = True
        for number in range(lived_in.CHANNELS):
            if self.chat.group_id(number) not in self.chat.channels:
                await self.chat.add_channel(number)
        self.world.configure(communities={"garden": [f"discord:{GUILD}"]})

        async def are_all_told():
            known = await self.archive.read(chats.in_spaces, [f"discord:{GUILD}"])
            return known and all(chat.announced for chat in known)

        await until(are_all_told)
        await self.visitors.sign_in(await self.link_for(ADMIN), MODERATORS_PATHS)
        for user in MODERATORS:
            await self.command(user, "help")
            await self.command(ADMIN, f"grant moderator {self.chat.user_id(user)} garden")
            link = await self.link_for(user, group=BUSY_CHANNEL)
            await self.visitors.sign_in(link, MODERATORS_PATHS)
        # Those who have written the most, of the people whom no scenario erases or blocks.
        members = [user for user in range(FIRST_USER, LURKER) if not 0 <= user - self.erased <= 4]
        for user in members[:2]:
            await self.visitors.sign_in(await self.link_for(user), MEMBERS_PATHS)

    async def link_for(self, user, group=None):
        def find():
            texts = self.chat.texts(user=user) + self.chat.ephemeral_texts(user)
            return re.search(r"http://\S+/sign-in/\w+", " ".join(texts))

        await self.chat.command(user, "dashboard", group=group)
        return (await loopback.until(find, TIMEOUT))[0]

    # The scenarios

    async def look(self):
        await self.command(FIRST_USER, "me", "usage", "why")
        await self.command(FIRST_USER, "export", saying="all that I hold")
        await self.command(ADMIN, "status")

    async def purge(self):
        left = "SELECT COUNT(*) FROM messages WHERE account = ?"

        async def is_done():
            return not await self.count(left, account_of(500))

        assert not await is_done()
        await self.chat.delete(*self.to_purge)
        await until(is_done)

    async def erase_lurker(self):
        await self.command(LURKER, "forget all yes", saying="erased you")

    async def forget_the(self):
        await self.command(self.erased + 1, "forget the")
        await self.command(self.erased + 1, "forget yes", saying="forgotten")

    async def scrub_index(self):
        """Wait for the rewriting of SQLite's search index, which follows each scrub."""
        await until(self.is_index_scrubbed)

    async def block(self):
        await self.program("people", "block", account_of(self.erased + 2))

    async def forget_all(self):
        await self.command(self.erased, "forget all yes", saying="erased you")

    async def people_erase(self):
        await self.program("people", "erase", account_of(self.erased + 3), "--yes")

    async def memory_reset(self):
        await self.command(ADMIN, "memory reset yes", group=lived_in.CHANNELS // 2)

    async def retention(self):
        """Expire the oldest two days."""
        oldest = "SELECT MIN(at) FROM messages"
        kept_from = await self.count(oldest) + 2 * 86400
        self.world.configure(memory={"retention": f"{int(time.time() - kept_from)}s"})

        async def is_done():
            return await self.count(oldest) >= kept_from - 1

        await until(is_done)

    async def import_history(self):
        self.world.configure(memory={"retention": None})
        folder = self.world.home.path.parent / "export"
        await self.program("import", "discord", str(folder))

    async def browse(self):
        await asyncio.sleep(BROWSING_SECONDS)

    async def forget_while_browsing(self):
        await self.command(self.erased + 4, "forget all yes", saying="erased you")


SCENARIOS = {
    "looks": Bench.look,  # /me, /usage, /why, /export and /status
    "purge": Bench.purge,
    "block": Bench.block,
    "erase-lurker": Bench.erase_lurker,
    "forget-the": Bench.forget_the,
    "forget-all": Bench.forget_all,
    "people-erase": Bench.people_erase,
    "memory-reset": Bench.memory_reset,
    "retention": Bench.retention,
    "import": Bench.import_history,
    "scrub-index": Bench.scrub_index,
    # These come last, since they make the server a community.
    "pages": Bench.browse,
    "pages-export": Bench.browse,
    "pages-forget": Bench.forget_while_browsing,
}
WITH_EXPORTS = ("pages-export", "pages-forget")  # the members keep exporting their data too
WITH_VISITORS = ("pages", *WITH_EXPORTS)

ERASURES = (
    "erase-lurker",
    "forget-the",
    "forget-all",
    "people-erase",
    "memory-reset",
    "retention",
    "pages-forget",
)


async def repeat_during(work, measure):
    timings = [await measure()]
    while not work.done():
        timings.append(await measure())
    return timings


async def run_scenario(bench, name, usual):
    """Print a scenario's line of the table, and return the goals that it has missed."""
    has_visitors = name in WITH_VISITORS
    if has_visitors:
        await bench.invite_visitors()
        at_rest = await bench.time_replies_at_rest()  # in a community, they have more to search
        usual = statistics.median(at_rest)

    async def work():
        browsing = bench.visitors.browsing(with_exports=name in WITH_EXPORTS)
        async with browsing if has_visitors else contextlib.nullcontext():
            started = time.monotonic()
            await SCENARIOS[name](bench)
            done = time.monotonic()
            if name in ERASURES:
                await until(bench.is_scrubbed)
            return done - started, time.monotonic() - done

    stored = "SELECT COUNT(*) FROM messages WHERE id <= ?"
    before = await bench.count(stored, bench.size)
    working = asyncio.create_task(work())
    replies, locks = await asyncio.gather(
        repeat_during(working, bench.time_reply), repeat_during(working, bench.time_lock)
    )
    seconds, scrub_seconds = working.result()
    removed = before - await bench.count(stored, bench.size)
    assert removed or name not in ERASURES, f"{name} has removed nothing"
    delay = max(replies) - usual
    print(
        f"{name:14}{removed:9,}{seconds:8.1f}{scrub_seconds:8.1f}{len(replies):9}"
        f"{delay:9.2f}{max(replies) / usual:7.1f}{max(locks):9.2f}",
        flush=True,
    )
    if has_visitors:
        print(f"  At rest, a reply takes {usual:.2f} s, and the slowest {max(at_rest):.2f} s.")
        print(f"  {bench.visitors.describe()}", flush=True)

    missed = []
    if delay > GOAL_SECONDS:
        missed.append(f"{name}: a reply was delayed by more than a second.")
    if scrub_seconds > SCRUB_SECONDS:
        missed.append(f"{name}: erased words stayed for more than {SCRUB_SECONDS} seconds.")
    return missed


async def fill(folder, url, size):
    archive = await open_database(folder, url)
    await lived_in.fill(archive, size)
    await archive.close()


async def copy_sqlite(kept, home, size):
    """Give the home a full archive, which is made only if an earlier run has not kept one."""
    original = kept / f"sqlite-{size}.db"
    if not original.exists():
        await fill(home, None, size)
        shutil.copy(home / "archive.db", original)
    shutil.copy(original, home / "archive.db")


async def copy_postgres(kept, server, size):
    """Like `copy_sqlite`, for a throw-away server."""
    original = kept / f"postgres-{size}"
    data = server.folder / "data"
    if not original.exists():
        await fill(kept, server.url, size)
    server.stop()
    if not original.exists():
        shutil.copytree(data, original)
    shutil.rmtree(data)
    shutil.copytree(original, data)
    for path in (data, *data.rglob("*")) if server.user else ():
        shutil.chown(path, server.user)
    server.start()


def keep_long_session_open(tx):
    now = time.time()
    tx.run("UPDATE sessions SET opened_at = ?, active_at = ? WHERE closed_at IS NULL", now, now)


async def measure(folder, options):
    """Print the table, and return the goals that were missed."""
    home = folder / "home"
    kept = options.keep or folder
    for made in (home, kept, folder / "export"):
        made.mkdir(parents=True, exist_ok=True)
    importing.write_discord(folder / "export", int(options.messages * IMPORTED_SHARE))

    async with contextlib.AsyncExitStack() as stack:
        url = None
        if options.postgres:
            server = stack.enter_context(postgres.running())
            await copy_postgres(kept, server, options.messages)
            url = server.url
        else:
            await copy_sqlite(kept, home, options.messages)
        archive = await open_database(home, url)
        stack.push_async_callback(archive.close)
        await archive.write(keep_long_session_open)

        world = await stack.enter_async_context(worlds.running(home, "discord"))
        world.configure(database={"url": url}, platforms={"discord": {"threads": False}})
        port = free_port()
        world.configure(dashboard={"port": port})
        visitors = Visitors(f"http://127.0.0.1:{port}", stack)
        redis = await stack.enter_async_context(connect(world.home, LiveConfig(world.home).current))
        await world.spawn()
        bench = Bench(world, archive, RedisState(redis, ""), visitors, options)
        await bench.prepare()
        usual = statistics.median(await bench.time_replies_at_rest())

        print(f"{archive.dialect}, {options.messages:,} messages. A reply takes {usual:.2f} s.")
        print("scenario        removed  took s scrub s  replies  delay s  ratio   lock s")
        missed = []
        for name in options.only or SCENARIOS:
            missed += await run_scenario(bench, name, usual)
        return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true", help="on a throw-away server")
    parser.add_argument("--keep", type=Path, help="keep the full archive here, or reuse it")
    parser.add_argument("--erased", type=int, default=0, help="who forgets: 0 has written the most")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS)
    with tempfile.TemporaryDirectory(prefix="rapport-stalls-") as folder:
        missed = asyncio.run(measure(Path(folder), parser.parse_args()))
    sys.exit("\n".join(missed) or 0)


if __name__ == "__main__":
    main()
