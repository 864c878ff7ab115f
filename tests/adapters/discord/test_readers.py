"""Who can read a server's channels, and the events that change it."""

import random
from dataclasses import replace

import pytest

from adapters.errors import Refused, TryAgain
from adapters.messages import Chat, Sender
from adapters.readers import Membership
from tests.fakes import discord as server
from tests.fakes.discord import (
    ADMINISTRATOR,
    BOT,
    BOT_ROLE,
    CONNECT,
    EVERYDAY,
    GARDENERS,
    GUILD,
    HISTORY,
    MODERATORS,
    SEND,
    VIEW,
)
from tests.fakes.loopback import until

LINK = f"https://discord.com/channels/{GUILD}"


@pytest.fixture
def membership(fake, adapter):
    return lambda user: adapter.membership(Sender("discord", fake.user_id(user)), GUILD)


def has_narrowed(before, after):
    return bool(set(before.grants) - set(after.grants) or set(after.bars) - set(before.bars))


async def test_every_channel_with_messages_that_the_bot_can_see_is_listed(fake, adapter):
    kinds = [server.TEXT, server.ANNOUNCEMENT, server.VOICE_CHANNEL, server.STAGE, server.FORUM]
    for group, kind in enumerate([*kinds, server.MEDIA, server.CATEGORY, server.DIRECTORY]):
        await fake.add_channel(group, kind=kind)
    await fake.add_thread(0, 1)
    await fake.overwrite(8, BOT, deny=VIEW)
    await fake.overwrite(9, BOT_ROLE, deny=SEND)
    listed = {one.chat.id: one.takes_posts for one in await adapter.channels(GUILD)}
    takes_posts = {0: True, 1: True, 2: True, 3: True, 4: False, 5: False, 9: False}
    assert listed == {fake.group_id(group): takes for group, takes in takes_posts.items()}


@pytest.mark.parametrize(
    ("settings", "restriction"),
    [
        ({}, ""),
        ({"deny": SEND}, ""),
        ({"deny": CONNECT}, ""),
        ({"deny": VIEW}, "private"),
        ({"deny": VIEW, "deny_to": GARDENERS}, "private"),
        ({"deny": HISTORY}, "history_hidden"),
        ({"deny": HISTORY, "deny_to": GARDENERS}, "history_hidden"),
        ({"nsfw": True}, "age_restricted"),
        ({"kind": server.VOICE_CHANNEL}, ""),
        ({"kind": server.VOICE_CHANNEL, "deny": CONNECT}, "private"),
        ({"kind": server.STAGE, "nsfw": True}, "age_restricted"),
    ],
)
async def test_one_rule_says_which_channels_are_public(
    fake, hear, successor, settings, restriction
):
    await fake.add_channel(1, **settings)
    chat = (await hear(1, "hello", group=1, mention=False)).chat
    (channel,) = await successor.channels(GUILD)
    assert (channel.chat, channel.restriction) == (chat, restriction)
    assert chat.public == await successor.is_public(chat) == (not restriction)


async def test_one_person_a_server_wide_setting_and_guests_restrict_a_channel(fake, adapter):
    await fake.add_channel(1)
    await fake.leave(7, group=2)
    await fake.add_channel(3, kind=server.VOICE_CHANNEL, deny=VIEW)
    await fake.edit_role(GUILD, EVERYDAY & ~HISTORY)
    await fake.set_features("GUESTS_ENABLED")
    restrictions = [one.restriction for one in await adapter.channels(GUILD)]
    assert restrictions == ["history_hidden", "private", "outsiders"]


CHANGES = {
    "role loses view": (True, lambda fake: fake.edit_role(GARDENERS, 0)),
    "role is deleted": (True, lambda fake: fake.delete_role(GARDENERS)),
    "role is denied": (True, lambda fake: fake.overwrite(1, GARDENERS, deny=VIEW)),
    "everyone is denied": (True, lambda fake: fake.overwrite(1, GUILD, deny=VIEW)),
    "history goes": (True, lambda fake: fake.edit_role(GUILD, SEND)),
    "allow goes": (True, lambda fake: fake.overwrite(1, fake.user_id(1))),
    "member is denied": (True, lambda fake: fake.leave(3, group=1)),
    "age restriction": (True, lambda fake: fake.edit_channel(1, nsfw=True)),
    "role gains view": (False, lambda fake: fake.edit_role(MODERATORS, VIEW)),
    "role gains all": (False, lambda fake: fake.edit_role(MODERATORS, ADMINISTRATOR)),
    "role is allowed": (False, lambda fake: fake.overwrite(1, GARDENERS, allow=VIEW)),
    "deny goes": (False, lambda fake: fake.overwrite(1, fake.user_id(2))),
    "other role is deleted": (False, lambda fake: fake.delete_role(MODERATORS)),
    "writing is denied": (False, lambda fake: fake.overwrite(1, GARDENERS, deny=SEND)),
    "bot loses history": (False, lambda fake: fake.overwrite(1, BOT_ROLE, deny=HISTORY)),
    "renamed": (False, lambda fake: fake.edit_channel(1, name="shed")),
}


@pytest.mark.parametrize(("narrows", "change"), CHANGES.values(), ids=CHANGES)
async def test_narrowing_on_a_server_that_is_hidden_from_everyone(fake, adapter, narrows, change):
    fake.permissions |= {GUILD: EVERYDAY & ~VIEW, GARDENERS: VIEW, MODERATORS: HISTORY}
    await fake.overwrite(1, BOT, allow=VIEW)
    await fake.join(1, group=1)
    await fake.leave(2, group=1)
    (before,) = await adapter.channels(GUILD)
    await change(fake)
    (after,) = await adapter.channels(GUILD)
    assert has_narrowed(before, after) == narrows


async def test_nobody_loses_a_channel_unnoticed(fake, adapter, membership):
    """The library works out each member's permissions, without the grants and bars."""
    chance = random.Random(1)
    holders = {1: [], 2: [GARDENERS], 3: [MODERATORS], 4: [GARDENERS, MODERATORS]}
    fake.roles |= {fake.user_id(user): roles for user, roles in holders.items()}
    fake.permissions[BOT_ROLE] = ADMINISTRATOR
    await fake.add_channel(1)
    roles = [GUILD, GARDENERS, MODERATORS]

    async def look():
        (channel,) = await adapter.channels(GUILD)
        return channel, {user for user in holders if (await membership(user)).readable}

    losses = 0
    before, readers_before = await look()
    for _ in range(80):
        allow, deny = (chance.choice([0, 0, VIEW, HISTORY, VIEW | HISTORY]) for _ in range(2))
        if chance.random() < 0.4:
            await fake.edit_role(chance.choice(roles), chance.choice([allow, allow, ADMINISTRATOR]))
        else:
            target = chance.choice([*roles, fake.user_id(4)])
            await fake.overwrite(1, target, allow=allow, deny=deny & ~allow)
        after, readers = await look()
        if readers_before - readers:
            losses += 1
            assert has_narrowed(before, after)
        assert after.restriction or readers == set(holders)
        before, readers_before = after, readers
    assert losses >= 5


async def test_what_a_member_can_read_and_write(fake, membership):
    await fake.add_channel(1)
    await fake.make_private(2, members=[1])
    await fake.add_channel(3, deny=HISTORY)
    await fake.add_channel(4, nsfw=True)
    await fake.add_channel(5, deny=SEND)
    await fake.add_channel(6, kind=server.VOICE_CHANNEL, deny=CONNECT)

    def member(readable, writable):
        ids = (tuple(map(fake.group_id, groups)) for groups in (readable, writable))
        return Membership(True, *ids)

    assert await membership(1) == member([1, 2, 5], [1, 2, 3, 4])
    assert await membership(2) == member([1, 5], [1, 3, 4])
    await fake.make_public(2)
    timed_out = {"communication_disabled_until": "2999-01-01T00:00:00+00:00"}
    fake.member_fields[fake.user_id(2)] = timed_out
    assert await membership(2) == member([1, 2, 5], [])


async def test_who_is_not_a_member(fake, membership):
    await fake.add_channel(1)
    fake.member_fields = {fake.user_id(1): {"pending": True}, fake.user_id(2): {"flags": 1 << 4}}
    await fake.leave(3)
    assert [await membership(user) for user in (1, 2, 3)] == [Membership()] * 3
    await fake.join(3)
    assert (await membership(3)).is_member


async def test_a_large_server_takes_three_requests(fake, adapter, membership):
    for group in range(500):
        await fake.add_channel(group)
    fake.requests.clear()
    assert len(await adapter.channels(GUILD)) == len((await membership(1)).readable) == 500
    assert len(fake.requests) == 3 + 3


@pytest.mark.parametrize("path", [GUILD, "channels", BOT])
@pytest.mark.parametrize(("status", "error"), [(403, Refused), (503, TryAgain)])
async def test_a_fault_is_not_taken_for_an_empty_server(fake, adapter, path, status, error):
    fake.fail("GET", path, status)
    with pytest.raises(error):
        await adapter.channels(GUILD)


async def test_a_server_without_the_bot_is_empty(fake, adapter, membership):
    await fake.add_channel(1)
    assert await adapter.channels("123") == await adapter.channels("allotments") == []
    await fake.remove_bot()
    assert (await adapter.channels(GUILD), await membership(1)) == ([], Membership())


EVENTS = {
    "channel created": lambda fake: fake.add_channel(2),
    "channel changed": lambda fake: fake.make_private(1),
    "channel deleted": lambda fake: fake.delete_channel(1),
    "role changed": lambda fake: fake.edit_role(GARDENERS, VIEW),
    "role deleted": lambda fake: fake.delete_role(GARDENERS),
    "server changed": lambda fake: fake.set_features("GUESTS_ENABLED"),
    "bot's roles changed": lambda fake: fake.give_bot_role(GARDENERS),
    "bot removed": lambda fake: fake.remove_bot(),
}


@pytest.mark.parametrize("change", EVENTS.values(), ids=EVENTS)
async def test_a_change_is_reported(fake, inbox, hear, change):
    await hear(1, "hello", group=1)
    inbox.changes.clear()
    await change(fake)
    assert await until(lambda: inbox.changes) == [(GUILD, None)]


async def test_each_session_reports_what_it_may_have_missed(inbox, connect, stop):
    await connect()
    await stop()
    inbox.changes.clear()
    await connect()
    assert set(inbox.changes) == {(GUILD, None)}


async def test_a_change_is_reported_before_the_message_after_it(fake, inbox, hear, monkeypatch):
    await hear(1, "hello", group=1)
    inbox.changes.clear()
    known = []

    async def accept(event):
        known.append(list(inbox.changes))

    monkeypatch.setattr(inbox, "accept", accept)
    await fake.make_private(1, members=[1])
    await fake.say(1, "quince", group=1)
    assert await until(lambda: known) == [[(GUILD, None)]]


async def test_links(fake, adapter):
    await fake.add_channel(1)
    await fake.add_channel(2, kind=server.FORUM)
    text, forum = (Chat("discord", fake.group_id(n), False, "50", GUILD) for n in (1, 2))
    assert adapter.message_link(replace(text, thread=""), "60") == f"{LINK}/{text.id}/60"
    assert adapter.message_link(text, "60") == f"{LINK}/50/60"
    assert adapter.message_link(text, "50") == adapter.message_link(forum, "50") == f"{LINK}/50"
    await adapter.channels(GUILD)
    assert adapter.message_link(text, "50") == f"{LINK}/{text.id}/50"
    assert adapter.message_link(forum, "50") == f"{LINK}/50/50"
    assert adapter.message_link(Chat("discord", "70", direct=False), "60") == ""


async def test_only_the_bots_own_space_has_a_name(adapter):
    assert await adapter.space_title(GUILD) == "Allotments"
    assert await adapter.space_title("123") == ""
