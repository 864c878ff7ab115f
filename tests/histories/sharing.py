"""Steps in which one chat draws on another, and the right to do so comes or goes."""

from tests.histories import changes, steps
from tests.histories.marks import DIRECT, Viewer, Where
from tests.histories.routes import Route, carry_out, message_in, plan_change, some_route, speaker_on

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


def search_across(kind):
    """Return the step that searches for a message before and after one kind of change."""

    async def step(history, user, where):
        await _search_across(history, plan_change(history, [kind]))

    step.__name__ = f"search_across_{kind.__name__}"
    return step


async def search_beside_guest(history, user, where):
    """Search from a channel before and after a guest comes into it."""

    def is_from_there(route, layout):
        return route.where.group and layout.channels[route.where.group].has_guests

    await _search_across(history, plan_change(history, [changes.add_guest], is_from_there))


async def let_opening_lapse(history, user, where):
    """Have the admin open a closed channel, which may then lose a reader."""
    await carry_out(history, plan_change(history, [changes.open_by_hand]))

    def is_to_opened_channel(route, layout):
        return history.layout.channels[route.group].by_hand == "open"

    narrowing = [changes.remove_reader, changes.remove_reader, changes.leave_server]
    await _search_across(history, plan_change(history, narrowing, is_to_opened_channel))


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
        await _search(history, route, await message_in(history, route.group))
        await carry_out(history, plan)
        asker = history.somebody(route.where) if route.where.group else route.user
        await steps.look(history, asker, route.where, "why")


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
        # This turn may have the words only at second hand, from that chat's summary.
        reader = history.somebody(route.where) if route.where.group else route.user
        await steps.talk(history, reader, route.where, tools=[], repeats=True)

    remove = history.random.choice([steps.forget_words, steps.erase, steps.undo, steps.reset_group])
    if remove is steps.forget_words:
        await remove(history, author, wanted, there)
    else:
        await remove(history, author, there)
    await steps.search(history, route.user, route.where)


async def _search_across(history, plan):
    """Search by a plan's route before and after its change. Return the message looked for."""
    if plan is None:
        return None
    route = plan.route
    wanted = await message_in(history, route.group, not_by=history.person(route.user))
    if wanted.reason_to_show(Viewer(route.where.place_for(route.user), route.where)):
        await _search(history, route, wanted)  # which puts it in that conversation's window
    await carry_out(history, plan)
    await _search(history, route, wanted)
    return wanted


async def _search(history, route, wanted):
    await steps.search(history, speaker_on(history, route), route.where, wanted)
