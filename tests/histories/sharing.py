"""Steps in which one chat draws on another, and the right to do so comes or goes."""

import copy
from typing import NamedTuple

from tests.histories import changes, steps
from tests.histories.changes import Change
from tests.histories.layout import Layout
from tests.histories.marks import DIRECT, Viewer, Where, Words

_NARROWING = (
    changes.leave_community,
    changes.close_by_hand,
    changes.make_private,
    changes.remove_reader,
    changes.add_guest,
    changes.leave_server,
    changes.switch_role,
)
_WIDENING = (
    changes.join_community,
    changes.open_by_hand,
    changes.make_public,
    changes.add_reader,
    changes.join_server,
)
CHANGES = _NARROWING + _WIDENING
_TRIES = 10  # to draw a change that applies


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


async def change_rights(history, user, where):
    """Search for a message before and after a change that bears on who may read it."""
    await _search_across(history, plan_change(history, CHANGES))


async def let_opening_lapse(history, user, where):
    """Have the admin open a closed channel, which may then lose a reader."""
    await carry_out(history, plan_change(history, [changes.open_by_hand]))
    await _search_across(history, plan_change(history, [changes.remove_reader]))


async def lose_platform(history, user, where):
    """While a server gives no answer, nothing of it is shared. Then all of it is again."""
    if plan := plan_change(history, [changes.go_down]):
        wanted = await _search_across(history, plan)
        await carry_out(history, plan_change(history, [changes.come_back]))
        await _search(history, plan.route, wanted)


async def listen_everywhere(history, user, where):
    """Have the admin turn listening on, which must reach the open chats and no others."""
    group = history.random.choice([*history.layout.channels])
    community = history.layout.channels[group].community
    history.story.append(f"the admin in {group}: /community listen on")
    await history.town.command("/community listen on", group)
    for channel in history.layout.channels.values():
        if channel.is_open and channel.community == community:
            history.listened_in.add(channel.id)
    there = Where(group)
    words = await steps.say_to_others(history, history.somebody(there), there)
    await steps.search(history, user, where, words)


async def block(history, user, where):
    """Search for somebody's words while they are blocked, and once they are allowed again."""
    route = some_route(history)
    there = Where(route.group)
    wanted = await steps.talk(history, history.somebody(there), there)
    others = [other for other in history.users if other not in history.person(wanted.user)]
    if not others:
        return
    reader = history.random.choice(others)
    places = [where for where in (there, route.where) if history.can_write(reader, where)]
    route = Route(reader, history.random.choice(places or [DIRECT]), route.group)

    if history.random.choice([True, False]):
        await steps.go_idle(history)
    await _search(history, route, wanted)
    await history.town.set_standing("block", wanted.user, history.story)
    history.blocked.add(wanted.user)
    await _search(history, route, wanted)
    history.blocked.remove(wanted.user)
    await history.town.set_standing("allow", wanted.user, history.story)
    history.count("blocks")


async def ask_why(history, user, where):
    """Ask what an answer was given, after some of that may have closed."""
    if plan := plan_change(history, _NARROWING):
        route = plan.route
        await _search(history, route, await _message_in(history, route.group))
        await carry_out(history, plan)
        asker = history.somebody(route.where) if route.where.group else route.user
        await steps.look(history, asker, route.where, "why")


async def run_task(history, user, where):
    """Schedule a search. It must go by the rights of when it runs, whatever they were before."""
    plan = plan_change(history, CHANGES)
    if plan is None:
        return
    user, where, group = plan.route
    if history.is_incognito(user, where):
        await steps.start_new(history, user, where)
    fields = steps.searching(history, await _message_in(history, group))
    task = history.new_mark(Words, user=user, place=where.place_for(user), where=where, **fields)
    await steps.talk(history, user, where, tools=["task"], subject=task)
    await carry_out(history, plan)
    await fire(history, task)


async def fire(history, task):
    """Make a scheduled task fall due, and wait for its answer."""

    async def is_answered():
        return task.answer

    history.story.append(f"{task.text} falls due")
    await history.town.bring_forward(task)
    await history.town.wait_until(is_answered)
    await history.settle(task.user, task.where)
    history.count("tasks")


async def remove_what_was_borrowed(history, user, where):
    """Have a message repeated in another chat, then remove it in one of several ways."""
    route = some_route(history)
    there = Where(route.group)
    author = history.somebody(there)
    wanted = await steps.talk(history, author, there, tools=[], repeats=False)
    tools = history.random.choice([["look_for"], ["look_for", "memory"]])
    await steps.talk(history, route.user, route.where, tools=tools, subject=wanted, repeats=True)
    if history.random.choice([True, False]):
        await steps.go_idle(history)
        await steps.search(history, history.somebody(route.where), route.where)

    remove = history.random.choice([steps.forget_words, steps.erase, steps.undo, steps.reset_group])
    if remove is steps.forget_words:
        await remove(history, author, wanted, there)
    else:
        await remove(history, author, there)
    await steps.search(history, route.user, route.where)


# Changes, and the routes that they bear on


def plan_change(history, kinds):
    """Return a change of one of these kinds, or None if none applies."""
    for _ in range(_TRIES):
        kind = history.random.choice(kinds)
        layout = copy.deepcopy(history.layout)
        if change := kind(layout, history.random):
            before = _routes_in(history, history.layout)
            after = _routes_in(history, layout)
            cut = [route for route in before if route not in after]
            opened = [route for route in after if route not in before]
            route = _choose_route(history, cut or opened or before)
            return Plan(kind.__name__, change, layout, route)
    return None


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


async def _search_across(history, plan):
    """Search by a plan's route before and after its change. Return the message looked for."""
    if plan is None:
        return None
    route = plan.route
    wanted = await _message_in(history, route.group, not_by=history.person(route.user))
    if wanted.reason_to_show(Viewer(route.where.place_for(route.user), route.where)):
        await _search(history, route, wanted)  # which puts it in that conversation's window
    await carry_out(history, plan)
    await _search(history, route, wanted)
    return wanted


async def _search(history, route, wanted):
    await steps.search(history, speaker_on(history, route), route.where, wanted)


def speaker_on(history, route):
    """Return a route's user or, if they can no longer write there, somebody who can."""
    is_still_there = history.can_write(route.user, route.where)
    return route.user if is_still_there else history.somebody(route.where)


async def _message_in(history, group, not_by=frozenset()):
    """Return a message of a group, which is a new one if need be, and another's if it can be."""
    there = Where(group)
    place = there.place_for(None)
    for words in reversed(history.stored()):
        if words.place == place and words.user not in not_by and not words.refusal:
            return words
    readers = history.layout.channels[group].readers
    return await steps.talk(history, min(readers - not_by or readers), there, tools=[])
