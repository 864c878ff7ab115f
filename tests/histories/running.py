"""Chooses each history's steps, and runs many histories at once in one bot."""

import asyncio
import random

from tests import world as worlds
from tests.fakes.instant import PLATFORM
from tests.histories import outages, steps
from tests.histories.history import History
from tests.histories.judge import Judge
from tests.histories.town import ADMIN, Town

# Each kind of step, with its weight.
_EVERYDAY_STEPS = {
    steps.talk: 25,
    steps.look: 8,
    steps.rest: 8,
    steps.link: 6,
    steps.forget: 4,
    steps.undo: 4,
    steps.start_new: 4,
    steps.go_incognito: 4,
    steps.compress: 3,
    steps.unlink: 3,
    steps.retry: 2,
    steps.erase: 3,
    steps.overhear: 2,
    steps.reset_group: 1,
    steps.opt_in: 1,
}
AWKWARD_STEPS = {
    steps.give_zone: 3,
    steps.be_refused: 2,
    steps.edit: 3,
    steps.edit_while_blocked: 1,
    steps.edit_after_opting_out: 1,
    steps.delete: 3,
    outages.start_new_in_outage: 1,
    outages.leave_incognito_in_outage: 1,
    outages.forget_in_outage: 1,
    outages.erase_in_outage: 1,
    outages.stop_listening_in_outage: 1,
}
STEPS = _EVERYDAY_STEPS | AWKWARD_STEPS

# The chance that somebody else, somewhere else, takes the next step.
_MOVE_BEFORE_TALK = 0.7
_MOVE_BEFORE_OTHER = 0.25


async def run(home, seeds, *, honcho, restarts=2):
    """Run these seeds' histories, all at once in one bot, and return their judge."""
    judge = Judge()
    async with worlds.running(home) as world:
        if honcho:
            await world.add_honcho(dialectic={"every_turns": 3, "daily_cap": 10**6})
        world.configure(
            platforms={PLATFORM: {"allow": "everyone", "moderators": True, "admins": [ADMIN]}},
            limits={"daily_budget": 10**6},
            session={"compress_at_tokens": 250},
            memory={"semantic": False},
        )
        town = Town(world, judge)
        await town.start()

        histories = [History(seed, town) for seed in seeds]
        total_steps = sum(history.length for history in histories)
        restart_steps = random.Random(seeds[0]).sample(range(total_steps), restarts)
        async with asyncio.TaskGroup() as group:
            group.create_task(town.restart_at(restart_steps))
            for history in histories:
                group.create_task(_live(history))

        await town.inspect_stores()
        judge.faults += world.model.refusals
    judge.counts["histories"] = len(seeds)
    return judge


async def _live(history):
    """Take a history's steps, between a first message and a last search."""
    user = history.users[0]
    where = history.somewhere()
    for step in [steps.talk, *_choose_steps(history)]:
        chance_to_move = _MOVE_BEFORE_TALK if step is steps.talk else _MOVE_BEFORE_OTHER
        if history.random.random() < chance_to_move:
            user = history.somebody()
            where = history.somewhere()
        await step(history, user, where)
        history.count(f"step: {step.__name__}")
        history.town.steps_taken += 1
    await steps.search(history, history.somebody(), history.somewhere())


def _choose_steps(history):
    """Draw steps by weight, and add one by rota, so that a few seeds in a row take every kind."""
    kinds = [*STEPS]
    chosen = history.random.choices(kinds, [*STEPS.values()], k=history.length)
    chosen.insert(history.random.randint(0, len(chosen)), kinds[history.seed % len(kinds)])
    return chosen
