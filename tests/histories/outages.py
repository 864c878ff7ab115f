"""Steps in which the model is down, and a command goes past the turn that waits for it."""

import asyncio
import contextlib
from dataclasses import dataclass, field

from tests.histories import steps
from tests.histories.marks import DIRECT


@dataclass
class Outage:
    """A time in which the model fails every request of one history."""

    has_failed_a_turn: asyncio.Event = field(default_factory=asyncio.Event)


@contextlib.asynccontextmanager
async def _waiting_turn(history, user, where):
    """Keep a new message waiting for the model, and yield its mark. Then let its turn end."""
    history.outage = Outage()
    history.story.append("the model is down")
    words = history.new_words(user, where, tools=steps.some_tools(history))
    history.post_words(words)
    await history.town.wait_for(history.outage.has_failed_a_turn.wait())
    yield words
    history.outage = None
    history.story.append("the model is back")
    await history.settle(user, where)
    history.count("outages")


async def start_new_in_outage(history, user, where):
    await _end_session_in_outage(history, user, where, "/new")


async def leave_incognito_in_outage(history, user, where):
    await steps.go_incognito(history, user, DIRECT)
    command = history.random.choice(["/incognito off", "/new"])
    await _end_session_in_outage(history, user, DIRECT, command)


async def _end_session_in_outage(history, user, where, command):
    """The waiting message is still answered, and is still incognito if it was sent so."""
    async with _waiting_turn(history, user, where) as waiting:
        await history.ask(user, command, where)
    assert waiting.made, "the waiting message got no answer"
    if where == DIRECT:
        history.end_incognito([user])
    await steps.search(history, user, where)


async def forget_in_outage(history, user, where):
    await steps.leave_incognito(history, user, where)
    async with _waiting_turn(history, user, where) as waiting:
        await steps.forget_words(history, user, waiting, where)
    await steps.search(history, user, where)


async def erase_in_outage(history, user, where):
    async with _waiting_turn(history, user, where):
        await steps.erase(history, user, where)
    await steps.search(history, history.somebody(where), where)


async def stop_listening_in_outage(history, user, where):
    """The bot may keep no words sent after the command, nor any that the command goes past."""
    where = where if where.group else history.some_group(user)
    command = history.random.choice(["/listen out", "/listen out", "/listen off"])
    await steps.start_listening(history, user, where)
    asker = history.somebody(where)
    async with _waiting_turn(history, asker, where):
        if asker == user:  # only their own turn holds up their words
            history.post_words(history.new_words(user, where, addressed=False, turned_away=True))
        confirmation = history.post(user, command, where)
        history.post_words(history.new_words(user, where, addressed=False, turned_away=True))
        await history.answer_to(confirmation)
    if command == "/listen out":
        history.opted_out.add(user)
    else:
        await history.ask(user, "/listen on", where)  # or later edits would be turned away
    await steps.search(history, history.somebody(where), where)
