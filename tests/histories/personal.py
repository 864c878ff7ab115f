"""Steps about what goes with a person from chat to chat: profiles and representations."""

from tests.histories import changes, routes, steps
from tests.histories.marks import DIRECT, Correction, Portrait, Profile, Where
from tests.histories.model import SUMMARY_OPENING

# Profiles


async def set_profile(history, user, where):
    """Set a profile by command, and speak in a group. Then somebody speaks anywhere."""
    profile = _new_profile(history, user, where)
    _accept(history, profile, where)
    await history.ask(user, f"/profile {profile.lines}", where)
    _replace_earlier(history, profile)
    await steps.talk(history, user, history.some_group(user))
    history.count("profiles")


async def accept_offer(history, user, where):
    """Say yes to a profile that the bot offers, and speak in a group."""
    profile = await _be_offered_profile(history, user, where)
    _accept(history, profile, where)
    async with history.town.without_restart():  # after which a yes would be a plain message
        await history.ask(user, history.random.choice(["yes", "/profile yes"]), where)
    _replace_earlier(history, profile)
    await steps.talk(history, user, history.some_group(user), tools=[])


async def decline_offer(history, user, where):
    """Say no to a profile, or talk of something else. It must then reach no other chat."""
    await _be_offered_profile(history, user, where)
    if history.random.choice([True, False]):
        await history.ask(user, "/profile no", where)
    else:
        await steps.talk(history, user, where, tools=[])
    await history.ask(user, "/profile yes", where)  # too late
    await steps.talk(history, user, history.some_group(user), tools=[])


async def _be_offered_profile(history, user, where):
    await steps.leave_incognito(history, user, where)
    profile = _new_profile(history, user, where, may_name_zone=False)
    await steps.talk(history, user, where, tools=["offer_profile"], subject=profile)
    return profile


async def clear_profile(history, user, where):
    """Clear a profile, in a conversation whose window has it."""
    if not history.profiles_for(user):
        profile = _new_profile(history, user, where)
        _accept(history, profile, where)
        await history.ask(user, f"/profile {profile.lines}", where)
    await steps.talk(history, user, where, tools=[])
    await history.ask(user, "/profile off", where)
    history.clear_profile(user)
    await steps.talk(history, history.somebody(where) if where.group else user, where, tools=[])


def _new_profile(history, user, where, *, may_name_zone=True):
    profile = history.new_mark(Profile, user=user, place=where.place_for(user))
    if may_name_zone and history.random.choice([True, False]):
        profile.zone = history.new_zone(user, DIRECT)
        profile.zone.incognito = False  # a command is the person's own act, in incognito too
    return profile


def _accept(history, profile, where):
    """Note that a profile is about to be saved, and shown in the chat where that is asked for."""
    if old := history.profiles.get(profile.user):
        old.gone = True
    history.profiles[profile.user] = profile
    history.speakers[where].add(profile.user)
    if profile.zone:
        profile.zone.turns[profile.user].add(profile.place)


def _replace_earlier(history, profile):
    """A person has one profile, for all their accounts."""
    for account in history.person(profile.user) - {profile.user}:
        if old := history.profiles.pop(account, None):
            old.gone = True


# Representations


async def be_known_as_chat_closes(history, user, where):
    def is_to_closing_chat(route, layout):
        was_open = history.layout.channels[route.group].is_open
        return was_open and not layout.channels[route.group].is_open

    closing = [changes.close_by_hand, changes.make_private, changes.add_guest]
    await _be_known_across(history, routes.plan_change(history, closing, is_to_closing_chat))


async def be_known_until_leaving(history, user, where):
    leaving = [changes.leave_server, changes.leave_community, changes.add_guest]
    await _be_known_across(history, routes.plan_change(history, leaving))


async def _be_known_across(history, plan):
    """Speak in two chats, and be known in a third, before and after a change."""
    if plan is None:
        return
    route = plan.route
    user = route.user if history.can_write(route.user, Where(route.group)) else history.users[0]
    spoken = [
        await steps.talk(history, user, there, tools=[])
        for there in (Where(route.group), history.some_group(user))
    ]
    # What a chat says while it is closed is not drawn on, even if it opens later.
    spoken = [words for words in spoken if _is_in_open_chat(words)]
    await steps.go_idle(history)
    await _expect_portrait(history, user, route.where, spoken)

    await routes.carry_out(history, plan)
    if history.can_write(user, route.where):
        await _expect_portrait(history, user, route.where, spoken, after=plan.change)
    other = history.random.choice([other for other in history.users if other != user])
    await steps.talk(history, other, history.somewhere(other), tools=[])


async def _expect_portrait(history, user, where, spoken, after=None):
    """Speak. The turn must be given a representation that has those messages that are open."""
    if after and not after.command:
        group = history.layout.channels_of(after.server)[0].id
        await history.town.command("/community", group)  # so that the bot learns of it now
    await history.town.wait_for_portraits(user)
    asked = await steps.talk(history, user, where, tools=[])
    person = history.person(asked.place.owner)
    for words in filter(_is_in_open_chat, spoken):
        if history.layout.is_open_to(words.place.group, asked.place, person):
            portraits = [mark for mark in asked.given if isinstance(mark, Portrait)]
            is_there = any(words.place.group in portrait.drawn_from for portrait in portraits)
            history.judge.expect("a community representation", words, is_there=is_there)


def _is_in_open_chat(words):
    channel = words.history.layout.channels[words.place.group]
    return channel.is_open and not words.place.private_thread


async def correct(history, user, where):
    """Correct one's representations. The new words may go only where that chat's words may."""
    await steps.leave_incognito(history, user, where)
    there = history.some_group(user)
    await steps.talk(history, user, there, tools=[])
    await steps.go_idle(history)
    await history.town.wait_for_portraits(user)

    right = history.new_mark(Correction, user=user, place=where.place_for(user))
    if history.random.choice([True, False]):
        asked = await steps.talk(history, user, where, tools=["correct_memory"], subject=right)
        asked.made.append(right)
    else:
        typed = f"me correct {SUMMARY_OPENING} -> {SUMMARY_OPENING} {right.text}"
        await steps.look(history, user, where, typed)
    await steps.talk(history, user, history.random.choice([there, history.somewhere(user)]))
    history.count("corrections")
