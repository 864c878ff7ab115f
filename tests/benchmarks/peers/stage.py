"""One bot's process between a loopback Telegram and a loopback model."""

import asyncio
import contextlib
import itertools
import tempfile
import time
from pathlib import Path

import psutil

from tests.benchmarks.peers import servers

LAUNCH_SECONDS = 120
REPLY_SECONDS = 60


async def within(seconds, condition):
    """Wait for a condition for a while, and say whether it came to hold."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.02)
    return True


class Stage:
    """Each message ends in a marker of its own, which the model repeats."""

    def __init__(self, bot, folder, telegram, model):
        self.telegram = telegram
        self.model = model
        self.launch_seconds = None  # until its first poll
        self._name = bot.name
        self._folder = folder
        self._log_file = folder / "bot.log"
        self._launch = bot.set_up(folder, telegram.api_url)
        self._numbers = itertools.count(1)
        self._sent_at = {}
        self._process = None

    async def send(self, user, text="hello", group=None):
        """Return the message's marker. In a group, the message mentions the bot."""
        marker = f"MSG{next(self._numbers)}X"
        self._sent_at[marker] = time.monotonic()
        await self.telegram.say(user, f"{text} {marker}", group=group)
        return marker

    async def ask(self, user, text="hello", group=None):
        """Send a message, wait for its answer, and return its marker."""
        marker = await self.send(user, text, group)
        if not await within(REPLY_SECONDS, lambda: marker in self.telegram.shown_at):
            raise self._failure("did not answer")
        return marker

    def waits(self, markers):
        """Return the seconds that it took to answer each of these that has been answered."""
        shown_at = self.telegram.shown_at
        return [shown_at[each] - self._sent_at[each] for each in markers if each in shown_at]

    async def await_answers(self, markers, seconds):
        await within(seconds, lambda: all(each in self.telegram.shown_at for each in markers))

    async def start(self):
        polls = self._count_polls()
        began_at = time.monotonic()
        (self._folder / "work").mkdir(exist_ok=True)
        with self._log_file.open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *self._launch.command,
                env={"LANG": "C.UTF-8", "HOME": str(self._folder)} | self._launch.env,
                cwd=self._folder / "work",
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._process = process
        await within(
            LAUNCH_SECONDS, lambda: self._count_polls() > polls or process.returncode is not None
        )
        if self._count_polls() == polls:
            raise self._failure("did not start")
        self.launch_seconds = time.monotonic() - began_at

    async def kill(self):
        """`kill -9` the bot and all that it has started."""
        for member in self._family():
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        if self._process:
            await self._process.wait()

    def memory_mb(self):
        return sum(member.memory_info().rss for member in self._family()) / 2**20

    def cpu_seconds(self):
        times = [member.cpu_times() for member in self._family()]
        return sum(each.user + each.system for each in times)

    def _family(self):
        if self._process is None or self._process.returncode is not None:
            return []
        leader = psutil.Process(self._process.pid)
        return [leader, *leader.children(recursive=True)]

    def _count_polls(self):
        return len(self.telegram.calls("getUpdates"))

    def _failure(self, what):
        refusals = self.telegram.refusals + self.model.refusals
        log = self._log_file.read_text(errors="replace")[-2000:]
        return RuntimeError(f"{self._name} {what}. Refused: {refusals}. Its log ends:\n{log}")


@contextlib.asynccontextmanager
async def staged(bot):
    """Yield a Stage on which the bot has just started, with nothing stored."""
    with tempfile.TemporaryDirectory(prefix="compare-", ignore_cleanup_errors=True) as folder:
        async with servers.running() as (telegram, model):
            stage = Stage(bot, Path(folder), telegram, model)
            try:
                await stage.start()
                yield stage
            finally:
                await stage.kill()
