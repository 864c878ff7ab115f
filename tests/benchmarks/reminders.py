"""What many reminders at once cost live replies: `python -m tests.benchmarks.reminders`.

Each reminder goes to its owner's direct chat, within Telegram's real limits. Other people write to
one `rapport run` throughout, and their waits are compared with those before the reminders fell due.
"""

import argparse
import asyncio
import itertools
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from agent_core.archive.connect import open_database
from tests import world as worlds
from tests.fakes.loopback import until
from tests.scheduled import add_reminders

FIRST_OWNER, FIRST_SPEAKER = 100_000, 1000
SPEAKERS = 50
QUIET_SECONDS = 15
MOST_DELAY = 1  # second


class Speakers:
    """People who write in rotation, and the reminders that arrive beside their replies."""

    def __init__(self, chat, per_second):
        self.reminded = []
        self._chat = chat
        self._per_second = per_second
        self._people = itertools.cycle(range(FIRST_SPEAKER, FIRST_SPEAKER + SPEAKERS))
        self._waiting = {}
        self._post = chat._post
        chat._post = self._note

    def _note(self, query, **content):
        person = int(query["chat_id"])
        if person >= FIRST_OWNER:
            self.reminded.append(person)
        else:
            self._waiting[person].pop(0).set_result(time.monotonic())
        return self._post(query, **content)

    async def ask(self):
        person = next(self._people)
        reply = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(person, []).append(reply)
        began = time.monotonic()
        await self._chat.say(person, "hello")
        return await asyncio.wait_for(reply, 300) - began

    async def talk_until(self, is_over):
        """Return the seconds that each reply took."""
        questions = []
        while not is_over():
            questions.append(asyncio.create_task(self.ask()))
            await asyncio.sleep(1 / self._per_second)
        return await asyncio.gather(*questions)


def report(name, waits):
    median = statistics.median(waits)
    print(f"{name}: {len(waits)} replies, median {median:.3f} s, worst {max(waits):.3f} s")


async def measure(home, count, per_second, *, tasks):
    async with worlds.running(home, "telegram") as world:
        world.model.keep_requests = False
        world.configure(limits={"daily_spend_per_person": None, "daily_budget": None})
        speakers = Speakers(world.chat, per_second)
        await world.spawn()
        await until(lambda: world.chat.listening, 300)
        await speakers.ask()  # the first turn loads more than the rest

        due_at = int(time.time()) + QUIET_SECONDS
        archive = await open_database(home)
        owners = range(FIRST_OWNER, FIRST_OWNER + count)
        await archive.write(partial(add_reminders, task=int(tasks)), owners, due_at)
        await archive.close()

        before = await speakers.talk_until(lambda: time.time() > due_at - 1)
        gives_up_at = due_at + 60 + count
        during = await speakers.talk_until(
            lambda: len(speakers.reminded) >= count or time.time() > gives_up_at
        )
        took = time.time() - due_at

    report("Before", before)
    report("During", during)
    delay = max(during) - statistics.median(before)
    reached = len(set(speakers.reminded))
    print(f"The worst reply was {delay:.2f} s later than the median one before.")
    print(f"{reached} of {count} went out in {took:.0f} s, with {world.chat.floods} refusals.")
    return delay <= MOST_DELAY and sorted(speakers.reminded) == list(owners)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reminders", type=int, default=2000)
    parser.add_argument("--per-second", type=float, default=3, help="live messages")
    parser.add_argument("--tasks", action="store_true", help="have the model carry each one out")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rapport-reminders-") as folder:
        (home := Path(folder) / "home").mkdir()
        held = asyncio.run(measure(home, given.reminders, given.per_second, tasks=given.tasks))
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
