"""What can happen to a layout.

Each function alters the layout that it is given, and returns how the bot learns of that. It
returns None, and alters nothing, if it does not apply.
"""

from typing import NamedTuple

from tests.histories.layout import ROLE, Server


class Change(NamedTuple):
    """What has happened to a server.

    Attributes:
        command: The admin's, if it is their act. Otherwise the platform sends an event.
        user: The only one whose rights have changed, if the channels themselves have not.
    """

    server: Server
    story: str
    command: str = ""
    user: int | None = None


# The admin's acts


def join_community(layout, random):
    if server := _pick(random, layout.joinable, lambda server: not server.community):
        server.community = random.choice([layout.names[0], *layout.names])
        return _by_admin(server, f"on {server.community}")
    return None


def leave_community(layout, random):
    if server := _pick(random, layout.joinable, lambda server: server.community):
        server.community = None
        for channel in layout.channels_of(server):
            _lapse(channel)
        return _by_admin(server, "off")
    return None


def open_by_hand(layout, random):
    if channel := _pick_channel(layout, random, lambda one: one.community and not one.is_open):
        if not channel.has_guests:  # for which the bot must refuse
            channel.by_hand = "open" if channel.is_private else None
        return _by_admin(channel.server, f"open #{channel.id}")
    return None


def close_by_hand(layout, random):
    if channel := _pick_channel(layout, random, lambda one: one.community):
        channel.by_hand = "closed"
        return _by_admin(channel.server, f"close #{channel.id}")
    return None


# Channels


def make_private(layout, random):
    if channel := _pick_channel(layout, random, lambda one: not one.is_private):
        channel.is_private = True
        return Change(channel.server, f"{channel.id} is made private")
    return None


def make_public(layout, random):
    if channel := _pick_channel(layout, random, lambda one: one.is_private):
        channel.is_private = False
        _lapse(channel)
        return Change(channel.server, f"{channel.id} is made public")
    return None


def add_reader(layout, random):
    user = random.choice(layout.visitors)

    def could_join(channel):
        return user in channel.server.members and user not in channel.readers

    if channel := _pick_channel(layout, random, could_join):
        channel.grants.add(user)
        return Change(channel.server, f"{user} is invited to {channel.id}")
    return None


def remove_reader(layout, random):
    """Take away an invitation, which may be a guest's or the role's."""
    grants = [ROLE, *layout.visitors]
    if channel := _pick_channel(layout, random, lambda one: one.grants.intersection(grants)):
        grant = _pick(random, grants, lambda grant: grant in channel.grants)
        channel.grants.remove(grant)
        _lapse(channel)
        return Change(channel.server, f"{grant} is removed from {channel.id}")
    return None


def add_guest(layout, random):
    """Make somebody a guest of one channel, whatever they were before."""
    user = random.choice(layout.visitors)
    channel = _pick_channel(layout, random, lambda _: True)
    _remove_from(layout, channel.server, user)
    channel.server.guests.add(user)
    channel.grants.add(user)
    _lapse(channel)
    return Change(channel.server, f"{user} is now only a guest, in {channel.id}")


# People


def leave_server(layout, random):
    user = random.choice(layout.visitors)
    if server := _pick(random, layout.joinable, lambda one: user in one.members | one.guests):
        was_invited = any(user in channel.grants for channel in layout.channels_of(server))
        _remove_from(layout, server, user)
        return Change(server, f"{user} leaves {server.id}", user=None if was_invited else user)
    return None


def join_server(layout, random):
    user = random.choice(layout.visitors)
    if server := _pick(random, layout.joinable, lambda one: user not in one.members):
        was_guest = user in server.guests
        server.guests.discard(user)
        server.members.add(user)
        return Change(server, f"{user} joins {server.id}", user=None if was_guest else user)
    return None


def switch_role(layout, random):
    """Take the role from its holder, or give it to a member."""
    server = layout.joinable[0]
    if user := _pick(random, layout.visitors, lambda user: user in server.role_holders):
        server.role_holders.remove(user)
        return Change(server, f"{user} loses the role", user=user)
    if user := _pick(random, layout.visitors, lambda user: user in server.members):
        server.role_holders.add(user)
        return Change(server, f"{user} gets the role", user=user)
    return None


# The platform


def go_down(layout, random):
    if server := _pick(random, layout.joinable, lambda server: server.community):
        server.is_down = True
        return Change(server, f"{server.id} is down")
    return None


def come_back(layout, random):
    if server := _pick(random, layout.joinable, lambda server: server.is_down):
        server.is_down = False
        return Change(server, f"{server.id} is back")
    return None


def _by_admin(server, arguments):
    command = f"/community {arguments}"
    return Change(server, f"the admin in {server.id}: {command}", command)


def _lapse(channel):
    """End an admin's opening. A channel that they have closed stays so."""
    if channel.by_hand == "open":
        channel.by_hand = None


def _remove_from(layout, server, user):
    for people in (server.members, server.guests, server.role_holders):
        people.discard(user)
    for channel in layout.channels_of(server):
        if user in channel.grants:
            channel.grants.remove(user)
            _lapse(channel)


def _pick_channel(layout, random, applies):
    channels = [channel for server in layout.joinable for channel in layout.channels_of(server)]
    return _pick(random, channels, applies)


def _pick(random, candidates, applies):
    fitting = [candidate for candidate in candidates if applies(candidate)]
    return random.choice(fitting) if fitting else None
