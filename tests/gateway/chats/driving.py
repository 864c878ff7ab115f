"""Ways to talk to the bot that several of these tests share."""

import asyncio

import pytest

from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks


def on(*platforms):
    return pytest.mark.parametrize("platform", platforms)


async def flush(world, **where):
    """Wait until all that has been said in a group is handled, by a command that comes after."""
    await world.ask(1, "/skills", **{"group": 1} | where)


async def asked(world, user, text, **where):
    """Like `world.ask`, but returns a handle on the message."""
    turns = len(world.model.turns)
    said = await world.chat.say(user, text, **where)
    await until(lambda: len(world.model.turns) > turns)
    await world.settled()
    return said


async def spoken(world):
    rows = await world.rows("SELECT text FROM messages WHERE role = 'user' ORDER BY id")
    return [text for (text,) in rows]


def held(world, content):
    """Queues a reply whose stream stays open until the event is set."""
    world.model.queue.append(Answer(blocks(content), pause=(release := asyncio.Event())))
    return release
