import asyncio

import pytest

from adapters.messages import MenuItem
from tests.fakes.loopback import until
from tests.fakes.telegram import running


class Inbox:
    menu = (
        MenuItem("help", "What I can do", aliases=("start",)),
        MenuItem("new", "Start afresh"),
        MenuItem("personality", "Change my manner", "NAME [here]"),
        MenuItem("block", "Block somebody", admin_only=True),
    )

    def __init__(self):
        self.events = []
        self.advice = None  # until it is connected
        self.store_is_up = asyncio.Event()
        self.store_is_up.set()
        self.offered = 0

    async def accept(self, event):
        self.offered += 1
        await self.store_is_up.wait()
        self.events.append(event)

    def connected(self, advice=""):
        self.advice = advice

    async def next(self):
        await until(lambda: self.events)
        return self.events.pop(0)


@pytest.fixture
async def fake():
    async with running() as fake:
        yield fake
    assert fake.refusals == []


@pytest.fixture
async def adapter(fake):
    adapter = fake.adapter()
    await adapter.open()
    yield adapter
    await adapter.close()


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
async def listen(adapter, inbox):
    """Starts listening, and returns the task."""
    tasks = []

    def start():
        tasks.append(asyncio.create_task(adapter.listen(inbox)))
        return tasks[-1]

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
async def hear(fake, inbox, listen):
    """Says something, and returns it as the gateway gets it."""
    listen()

    async def hear(*words, **options):
        await fake.say(*words, **options)
        return await inbox.next()

    return hear
