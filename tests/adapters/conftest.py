"""The gateway's side of an adapter. Each platform's folder supplies `fake`."""

import asyncio

import pytest

from adapters.messages import MenuItem, Target
from tests.adapters.intake import QuietIntake
from tests.fakes.loopback import until


class Inbox(QuietIntake):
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
        self.saved = {}
        self.changes = []  # of readers: the space, and the person's id or None

    def completions(self, command):
        return ["none", "pirate", "poet"] if command == "personality" else []

    async def bookmarks(self):
        return dict(reversed(self.saved.items()))

    async def bookmark(self, name, position):
        self.saved.pop(name, None)
        self.saved[name] = position

    async def accept_all(self, events):
        for event in events:
            await self.accept(event)

    async def accept(self, event):
        self.offered += 1
        await self.store_is_up.wait()
        self.events.append(event)

    async def readers_changed(self, space, person=None):
        self.changes.append((space, person and person.id))

    def connected(self, advice=""):
        self.advice = advice

    async def next(self):
        await until(lambda: self.events)
        return self.events.pop(0)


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
async def listeners(adapter):
    tasks = []
    yield tasks
    await cancel(tasks)


async def cancel(tasks):
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
def listen(adapter, inbox, listeners):
    """Starts listening, and returns the task."""

    def start():
        inbox.advice = None
        listeners.append(asyncio.create_task(adapter.listen(inbox)))
        return listeners[-1]

    return start


@pytest.fixture
def connect(fake, inbox, listen):
    """Like `listen`, but waits until events are flowing."""

    async def start():
        task = listen()
        await until(lambda: task.done() or (inbox.advice is not None and fake.listening))
        assert not task.done(), task.exception()
        return task

    return start


@pytest.fixture
def stop(fake, listeners):
    async def stop():
        await cancel(listeners)
        await until(lambda: not fake.listening)

    return stop


@pytest.fixture
async def hear(fake, inbox, connect):
    """Says something, and returns it as the gateway gets it."""
    await connect()

    async def hear(*words, **options):
        await fake.say(*words, **options)
        return await inbox.next()

    return hear


@pytest.fixture
async def successor(fake):
    """The adapter of the next process, which remembers nothing."""
    successor = fake.adapter()
    await successor.open()
    yield successor
    await successor.close()


@pytest.fixture
def reply(adapter):
    """Delivers Markdown the way the gateway does."""

    async def reply(target, text, preview="", *, through=adapter, again=False):
        for index, part in enumerate(through.render(text)):
            await through.pace(target.chat)
            await through.send(target, index, part, preview="" if index else preview, again=again)

    return reply


@pytest.fixture
def answering():
    def target(message):
        return Target(
            message.chat,
            f"{message.chat.id}:{message.id}",
            answers=message.id,
            recipient=message.sender,
            opens_thread=message.opens_thread,
            reply_token=message.reply_token,
        )

    return target
