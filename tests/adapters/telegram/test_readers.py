"""Who is in a group, and the updates that change it."""

import pytest

from adapters.errors import Refused, TryAgain
from adapters.messages import Chat, Sender
from adapters.readers import Channel, Membership
from tests.fakes.telegram import BOT

GROUP = "-1001000000001"
BASIC_GROUP = -4001
FULL = Membership(True, readable=(GROUP,), writable=(GROUP,))


@pytest.fixture
def membership(adapter):
    return lambda user: adapter.membership(Sender("telegram", str(user)), GROUP)


async def test_a_group_is_its_own_only_channel(fake, hear, successor):
    chat = (await hear(1, "hello", group=1)).chat
    assert await successor.channels(GROUP) == [Channel(chat)]
    fake.group(1).bot_status = "member"
    fake.group(1).members_can_write = False
    assert await successor.channels(GROUP) == [Channel(chat, takes_posts=False)]


@pytest.mark.parametrize("username", ["", "allotments"])
@pytest.mark.parametrize("status", ["left", "kicked"])
async def test_a_group_without_the_bot_is_empty(fake, adapter, membership, status, username):
    fake.group(1).bot_status = status
    fake.group(1).username = username
    assert (await adapter.channels(GROUP), await membership(1)) == ([], Membership())


@pytest.mark.parametrize("space", ["101", "allotments"])
async def test_only_a_group_is_a_space(adapter, space):
    assert await adapter.channels(space) == []


@pytest.mark.parametrize("method", ["getChat", "getChatMember"])
@pytest.mark.parametrize(("code", "error"), [(400, Refused), (403, Refused), (502, TryAgain)])
async def test_a_fault_is_not_taken_for_an_empty_group(fake, adapter, method, code, error):
    fake.fail(method, code, "Something else")
    with pytest.raises(error):
        await adapter.channels(GROUP)


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        ({"status": "creator"}, FULL),
        ({"status": "member"}, FULL),
        ({"status": "restricted", "is_member": True, "can_send_messages": True}, FULL),
        ({"status": "restricted", "is_member": True}, Membership(True, readable=(GROUP,))),
        ({"status": "restricted", "is_member": False, "can_send_messages": True}, Membership()),
        ({"status": "left"}, Membership()),
        ({"status": "kicked"}, Membership()),
    ],
)
async def test_membership_follows_the_status(fake, membership, member, expected):
    fake.group(1).members[1] = member
    assert await membership(1) == expected


async def test_an_anonymous_admin_is_a_member_and_a_channel_is_not(membership):
    assert (await membership(GROUP), await membership(-1005)) == (FULL, Membership())


async def test_a_group_is_readable_only_if_its_history_is_known_to_show(fake, membership):
    group = fake.group(1)
    group.shows_history = False
    assert await membership(1) == Membership(True, writable=(GROUP,))
    group.shows_history = True
    group.bot_status = "member"
    assert await membership(1) == Membership(True, writable=(GROUP,))
    group.username = "allotments"
    assert await membership(1) == FULL


async def test_hidden_members_need_the_bot_to_be_an_admin(fake, membership):
    fake.group(1).hides_members = True
    assert await membership(1) == FULL
    fake.group(1).bot_status = "member"
    with pytest.raises(Refused, match="is an admin there"):
        await membership(1)


async def test_a_group_that_is_made_private_and_public(fake, membership):
    await fake.make_private(1, members=[1])
    assert (await membership(1), await membership(2)) == (FULL, Membership())
    await fake.make_public(1)
    assert await membership(2) == FULL


@pytest.mark.parametrize(
    "settings",
    [{"bot_status": "member"}, {"hides_members": True}],
    ids=["service messages", "chat_member"],
)
async def test_leaving_and_joining_are_reported(fake, inbox, hear, settings):
    vars(fake.group(1)).update(settings)
    await fake.leave(2)
    await fake.join(2, group=1)
    await hear(1, "hello", group=1)
    assert inbox.changes == [(GROUP, "2")] * 2


async def test_what_happens_to_the_bot_changes_the_whole_group(fake, inbox, hear):
    await fake.say(1, "", group=1, mention=False, new_chat_members=[BOT])
    await fake.remove_bot(1)
    await hear(1, "hello")
    assert inbox.changes == [(GROUP, None)] * 2


async def test_a_group_that_becomes_a_supergroup_is_gone(fake, adapter, inbox, hear):
    fake.add_basic_group(BASIC_GROUP)
    assert await adapter.channels(str(BASIC_GROUP))
    await fake.upgrade(BASIC_GROUP, group=1)
    await hear(1, "hello")
    assert inbox.changes == [(str(BASIC_GROUP), None), (GROUP, None)]
    assert await adapter.channels(str(BASIC_GROUP)) == []


@pytest.mark.parametrize(
    ("chat", "topic", "link"),
    [
        ("-1001234567890", "", "https://t.me/c/1234567890/7"),
        ("-1001234567890", "5", "https://t.me/c/1234567890/5/7"),
        ("-100123456", "", ""),  # a basic group, for all that it starts the same
        ("101", "", ""),
    ],
)
async def test_links(adapter, chat, topic, link):
    assert adapter.message_link(Chat("telegram", chat, direct=False, thread=topic), "7") == link
