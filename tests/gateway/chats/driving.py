"""Ways to talk to the bot that several of these tests share."""

import asyncio
from datetime import UTC, datetime

import pytest

from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks
from tests.world import ADMIN

# Both in UTC and in Kolkata this is hours away, so it falls due only when a test makes it.
DAILY_HOUR = (datetime.now(UTC).hour + 12) % 24
DAILY = f"0 {DAILY_HOUR} * * *"


def on(*platforms):
    return pytest.mark.parametrize("platform", platforms)


async def flush(world, **where):
    """Wait until all that has been said in a group is handled, by a command that comes after."""
    where = {"group": 1} | where

    def answers():
        shown = world.chat.texts(group=where["group"]) + world.ephemeral(ADMIN)
        return [text for text in shown if "skills" in text.lower()]

    # Not any text will do, since what was said before may bring one too.
    before = len(answers())
    await world.chat.command(ADMIN, "skills", **where)
    await until(lambda: len(answers()) > before)
    await world.handled()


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
