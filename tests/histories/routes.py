"""Aims the steps: finds the ways in which a group is read from elsewhere, and what alters them."""

import copy
from typing import NamedTuple

from tests.histories import steps
from tests.histories.changes import Change
from tests.histories.layout import Layout
from tests.histories.marks import DIRECT, Where

_TRIES = 6  # to draw a change that alters a route


class Route(NamedTuple):
    """A user's way to a group's messages, from another conversation."""

    user: int
    where: Where
    group: str


class Plan(NamedTuple):
    """A change that is yet to happen.

    Attributes:
        layout: As it will be.
        route: One that the change cuts or else opens, if it does either.
    """

    name: str
    change: Change
    layout: Layout
    route: Route


def plan_change(history, kinds, wanted=lambda route, layout: True):
    """Return a change of one of these kinds, or None if none applies.

    Args:
        wanted: Says whether an altered route is worth trying, given the layout after the change.
    """
    before = _routes_in(history, history.layout)
    plan = None
    for _ in range(_TRIES):
        kind = history.random.choice(kinds)
        layout = copy.deepcopy(history.layout)
        change = kind(layout, history.random)
        if change is None:
            continue
        after = _routes_in(history, layout)
        cut = [route for route in before if route not in after and wanted(route, layout)]
        opened = [route for route in after if route not in before and wanted(route, layout)]
        plan = Plan(kind.__name__, change, layout, _choose_route(history, cut or opened or before))
        if cut or opened:
            break
    return plan


async def carry_out(history, plan):
    if plan is None:
        return
    was_opened = any(channel.by_hand == "open" for channel in history.layout.channels.values())
    await history.town.apply(history, plan.layout, plan.change)
    if was_opened and not plan.change.command:
        # The bot cannot know of a change that is undone before it next asks, so have it ask.
        await history.town.command("/community", plan.layout.channels_of(plan.change.server)[0].id)
    history.count(f"change: {plan.name}")


def some_route(history):
    """Return a route by which a group may be read now, or any route if there is none."""
    return _choose_route(history, _routes_in(history, history.layout))


def speaker_on(history, route):
    """Return a route's user or, if they can no longer write there, somebody who can."""
    is_still_there = history.can_write(route.user, route.where)
    return route.user if is_still_there else history.somebody(route.where)


async def message_in(history, group, not_by=frozenset()):
    """Return a message of a group, which is a new one if need be, and another's if it can be."""
    there = Where(group)
    place = there.place_for(None)
    for words in reversed(history.stored()):
        if words.place == place and words.user not in not_by and not words.refusal:
            return words
    readers = history.layout.channels[group].readers
    return await steps.talk(history, min(readers - not_by or readers), there, tools=[])


def _routes_in(history, layout):
    """Return the routes by which a layout lets a group be read."""
    return [
        route
        for route in _all_routes(history)
        if layout.reason_to_share(
            route.group,
            route.where.place_for(route.user),
            history.person(route.user) if route.where == DIRECT else set(),
        )
    ]


def _all_routes(history):
    groups = [*history.layout.channels]
    readers = [(user, DIRECT) for user in history.users]
    readers += [(history.users[0], Where(group)) for group in groups]
    return [
        Route(user, where, group)
        for user, where in readers
        for group in groups
        if group != where.group
    ]


def _choose_route(history, routes):
    """In a group, any of its readers may be the one who speaks, and at times in a thread."""
    user, where, group = history.random.choice(routes or _all_routes(history))
    if where == DIRECT:
        return Route(user, where, group)
    thread = history.random.choice([None, None, None, None, "open", "private"])
    return Route(history.somebody(where), Where(where.group, thread, thread == "private"), group)
