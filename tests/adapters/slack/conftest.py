import asyncio

import pytest

from adapters.messages import MenuItem
from tests.adapters.intake import QuietIntake
from tests.fakes.loopback import until
from tests.fakes.slack import running


class Gateway(QuietIntake):
    """Runs an adapter's `listen`, and keeps what it is given."""

    menu = (MenuItem("new", "Start afresh"), MenuItem("allow", "Let in", "WHO", admin_only=True))

    def __init__(self, fake, adapter):
        self.fake = fake
        self.adapter = adapter
        self.events = []
        self.marks = {}
        self.changes = []  # (space, account or None)
        self.advice = self.task = self.fault = None
        self.offered = 0
        self.storing = asyncio.Event()
        self.storing.set()

    async def accept(self, event):
        self.offered += 1
        await self.storing.wait()
        if self.fault:
            raise self.fault
        self.events.append(event)

    async def readers_changed(self, space, person=None):
        self.changes.append((space, person and person.account))

    async def bookmarks(self):
        return dict(reversed(self.marks.items()))

    async def bookmark(self, name, position):
        self.marks.pop(name, None)
        self.marks[name] = position

    def connected(self, advice=""):
        self.advice = advice

    async def start(self):
        self.advice = None
        self.task = asyncio.create_task(self.adapter.listen(self))
        await until(lambda: self.advice is not None or (self.task.done() and self.task.result()))

    async def stop(self):
        if self.task:
            self.task.cancel()
            await asyncio.gather(self.task, return_exceptions=True)
            await until(lambda: not self.fake.listening)

    async def restart(self):
        """Starts again, and returns what the catch-up brought."""
        before = self.marks["*"]
        await self.start()
        await until(lambda: self.marks["*"] != before)
        return await self.news()

    async def news(self):
        """All that was stored since the last call, once Slack has had every acknowledgement."""
        await until(lambda: not self.fake.unacknowledged)
        events = self.events
        self.events = []
        return events

    async def hear(self, *words, **options):
        await self.fake.say(*words, **options)
        (message,) = await self.news()
        return message


@pytest.fixture
async def fake():
    async with running() as slack:
        yield slack
    assert (slack.refusals, slack.pings) == ([], [])


@pytest.fixture
async def adapter(fake):
    slack = fake.adapter()
    assert await slack.open() == "rapport"
    yield slack
    await slack.close()


@pytest.fixture
async def gateway(fake, adapter):
    listening = Gateway(fake, adapter)
    await listening.start()
    yield listening
    await listening.stop()
