"""A turn that waits or starts over takes today's settings, and repeats no finished tool call."""

import asyncio
import json

import pytest

from gateway.conversation.turn.held_up import HELD_UP
from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks, tool
from tests.gateway.chats.driving import asked
from tests.world import ADMIN

MIRA, TOBIN = 101, 102


def remind():
    return tool("remind", text="Water SECRETa", at="2060-01-01T09:00+00:00")


@pytest.mark.parametrize("cure", ["command", "config and restart"])
async def test_a_turn_that_waits_on_a_mistyped_model_takes_the_corrected_name(world, cure):
    await world.start(model={"name": "claude-sonet"})
    await world.chat.say(ADMIN, "hello MSG1X")
    await until(lambda: HELD_UP in world.chat.texts(user=ADMIN))
    if cure == "command":
        await world.chat.command(ADMIN, "model claude-sonnet-5-6")
    else:
        await world.restart(model={"name": "claude-sonnet-5-6"})
    await until(lambda: "Noted. MSG1X" in world.chat.texts(user=ADMIN))


@pytest.mark.parametrize("model_repeats_the_call", [False, True])
async def test_an_undo_elsewhere_does_not_run_a_finished_call_again(bot, model_repeats_the_call):
    await asked(bot, TOBIN, "a tpyo", group=1, thread=5)
    release = asyncio.Event()
    bot.model.queue += [remind(), Answer(blocks("lost"), pause=release)]
    bot.model.queue += [remind(), "Done."] if model_repeats_the_call else ["Done."]
    await bot.chat.say(MIRA, "remind me", group=1, thread=6)
    await until(lambda: len(bot.model.turns) == 3)

    await bot.chat.command(TOBIN, "undo", group=1, thread=5)

    async def undone():
        return not await bot.rows("SELECT 1 FROM messages WHERE text = 'a tpyo'")

    await until(undone)
    release.set()
    await bot.settled()
    assert bot.chat.texts(group=1, thread=6)[-1] == "Done."
    assert await bot.rows("SELECT COUNT(*) FROM reminders") == [(1,)]
    restarted = bot.model.turns[3]
    assert "succeeded" in restarted.results[0] and "do not repeat" in restarted.results[0]
    # Its arguments and its result are gone, since they may hold the words that were removed.
    assert "SECRETa" not in json.dumps(restarted.body["messages"])
    assert bot.model.refusals == []


async def test_the_same_call_twice_in_one_turn_runs_twice(bot):
    bot.model.queue += [remind(), remind(), "Both set."]
    assert await bot.ask(MIRA, "remind me twice") == "Both set."
    assert await bot.rows("SELECT COUNT(*) FROM reminders") == [(2,)]
