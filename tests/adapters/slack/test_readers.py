"""Who can read each channel, what each person can read, and how changes become known."""

import asyncio
import random
from dataclasses import replace

import pytest

from adapters.errors import PlatformError, TryAgain
from adapters.messages import Chat, Progress, Sender, Target
from adapters.readers import Membership
from adapters.slack import access, changes, people
from tests.fakes.loopback import until
from tests.fakes.slack import BOT, MANIFEST, PER_MINUTE, TEAM

MIRA, TOBIN, GUEST = 1, 2, 3
WHOLE_SPACE = (TEAM, None)


@pytest.fixture(autouse=True)
def patient_messages(monkeypatch):
    monkeypatch.setattr(access, "MESSAGE_SECONDS", 30)


async def channels(adapter):
    return {int(channel.chat.id[1:]): channel for channel in await adapter.channels(TEAM)}


async def restrictions(adapter):
    return {group: channel.restriction for group, channel in (await channels(adapter)).items()}


async def membership(fake, adapter, user):
    found = await adapter.membership(Sender.from_account(fake.account(user)), TEAM)
    readable = {int(id[1:]) for id in found.readable}
    writable = {int(id[1:]) for id in found.writable}
    return found.is_member, readable, writable


def hold(fake, name):
    """Keeps back the answers of one of the fake's methods, as they were when it was asked."""
    method = getattr(fake, name)
    release = asyncio.Event()

    async def held(query):
        answer = await method(query)
        await release.wait()
        return answer

    setattr(fake, name, held)
    return release


# Channels


async def test_each_kind_of_channel_has_its_restriction(fake, adapter):
    fake.page_size = 2
    fake.add_channel(1)
    await fake.make_private(2, members=[MIRA, TOBIN])
    fake.add_channel(3, "mpim")
    await fake.make_private(5, members=[MIRA])
    await fake.add_guest(GUEST, groups=[4, 5])
    fake.add_channel(6, is_ext_shared=True)
    fake.add_channel(7, "group", is_pending_ext_shared=True)
    fake.add_channel(8, is_org_shared=True)
    fake.add_channel(9, is_archived=True)
    fake.add_channel(10, is_member=False)
    await fake.say(MIRA, "a direct chat is no channel")

    expected = {1: "", 2: "private", 3: "private", 9: ""}
    assert await restrictions(adapter) == expected | dict.fromkeys(range(4, 9), "outsiders")
    found = await channels(adapter)
    assert [group for group in found if not found[group].takes_posts] == [9]
    assert set(found[2].grants) == {f"user:{id}" for id in ("U00000001", "U00000002", BOT)}
    for channel in found.values():
        assert channel.chat.public == await adapter.is_public(channel.chat)
        assert channel.chat.public == (channel.restriction == "")


async def test_a_channels_chat_is_the_one_that_its_messages_name(fake, adapter, gateway):
    fake.add_channel(2, "group")
    fake.add_channel(3, "mpim")
    await fake.add_guest(GUEST, groups=[4])
    for group in (1, 2, 3, 4):
        message = await gateway.hear(MIRA, "hello", group=group, mention=False)
        assert (await channels(adapter))[group].chat == message.chat


async def test_another_workspace_has_nothing_and_costs_no_request(fake, adapter):
    await fake.join(MIRA, group=1)
    fake.requests.clear()
    assert await adapter.channels("T0OTHER") == []
    assert await adapter.membership(Sender.from_account(fake.account(MIRA)), "T0") == Membership()
    assert fake.requests == []


@pytest.mark.parametrize("error", ["internal_error", "access_denied"])
@pytest.mark.parametrize("method", ["users.list", "users.conversations", "conversations.members"])
async def test_a_failure_is_never_taken_for_an_answer(fake, adapter, method, error):
    await fake.make_private(1, members=[MIRA])
    fake.fail(method, error)
    with pytest.raises(PlatformError):
        await adapter.channels(TEAM)
    assert await restrictions(adapter) == {1: "private"}


async def large_workspace(fake, *, guests):
    """200 channels, 50 of them private, and 5,000 people. Returns the restrictions."""
    chance = random.Random(1)
    for user in range(5000):
        await fake.join(user, group=0)
    for group in range(1, 200):
        fake.add_channel(group, "channel" if group < 150 else "group")
    expected = {group: "" if group < 150 else "private" for group in range(200)}
    for guest in range(5000, 5000 + guests):
        groups = chance.sample(range(1, 200), 2)
        await fake.add_guest(guest, groups=groups)
        expected |= dict.fromkeys(groups, "outsiders")
    fake.allowance = dict(PER_MINUTE)
    return expected


async def test_a_large_workspace_fits_in_a_minutes_rate_limits(fake, adapter):
    expected = await large_workspace(fake, guests=36)
    assert await restrictions(adapter) == expected
    fake.requests.clear()
    assert await restrictions(adapter) == expected
    assert [method for method, _ in fake.requests] == ["users.conversations"]


async def test_after_a_rate_limit_the_next_attempt_goes_on_from_there(fake, adapter):
    expected = await large_workspace(fake, guests=72)
    with pytest.raises(TryAgain) as caught:
        await adapter.channels(TEAM)
    assert caught.value.after
    fake.allowance = dict(PER_MINUTE)  # a minute later
    adapter._slack.api._paused_until.clear()
    assert await restrictions(adapter) == expected


async def test_many_guests_in_few_channels_are_found_by_channel(fake, adapter):
    fake.add_channel(1)
    for guest in range(200):
        await fake.add_guest(guest, groups=[2])
    fake.allowance = dict(PER_MINUTE)
    assert await restrictions(adapter) == {1: "", 2: "outsiders"}


# Membership


async def test_a_member_reads_the_public_channels_and_a_guest_only_their_own(fake, adapter):
    fake.page_size = 2
    fake.add_channel(1)
    await fake.make_private(2, members=[MIRA])
    await fake.make_private(3, members=[TOBIN])
    fake.add_channel(5, is_member=False)
    await fake.add_guest(GUEST, groups=[3, 4, 5])
    assert await membership(fake, adapter, MIRA) == (True, {1, 2, 4}, {1, 2, 4})
    assert await membership(fake, adapter, GUEST) == (False, {3, 4}, {3, 4})
    await fake.leave(MIRA, group=2)  # no event reaches this worker
    assert await membership(fake, adapter, MIRA) == (True, {1, 4}, {1, 4})


@pytest.mark.parametrize(
    ("fields", "is_member"),
    [
        ({"deleted": True}, False),
        ({"is_stranger": True}, False),
        ({"is_invited_user": True}, False),
        ({"is_ultra_restricted": True}, False),
        ({"team_id": "T0OTHER"}, False),
        ({"team_id": "T0SISTER", "enterprise_user": {"teams": ["T0SISTER", TEAM]}}, True),
    ],
)
async def test_only_a_full_active_account_is_a_member(fake, adapter, fields, is_member):
    fake.add_channel(1)
    await fake.join(MIRA)
    fake.users[fake.user_id(MIRA)] |= fields
    groups = {1} if is_member else set()
    assert await membership(fake, adapter, MIRA) == (is_member, groups, groups)


async def test_an_unknown_person_is_no_member_but_a_failure_is_no_answer(fake, adapter):
    assert await membership(fake, adapter, MIRA) == (False, set(), set())
    fake.fail("users.info", "access_denied")
    with pytest.raises(PlatformError):
        await membership(fake, adapter, MIRA)


async def test_limits_on_posting_are_followed(fake, adapter):
    admins = {"type": ["admin"]}
    fake.add_channel(1, is_general=True, properties={"posting_restricted_to": admins})
    named = admins | {"user": [fake.user_id(MIRA)]}
    fake.add_channel(2, properties={"posting_restricted_to": named})
    fake.add_channel(3, is_read_only=True)
    fake.add_channel(4, is_archived=True)
    await fake.say(MIRA, "hello")
    await fake.say(TOBIN, "hello", moderator=True)
    assert await membership(fake, adapter, MIRA) == (True, {1, 2, 3, 4}, {2})
    assert await membership(fake, adapter, TOBIN) == (True, {1, 2, 3, 4}, {1, 2, 3})


# Changes


def test_the_manifest_subscribes_to_every_change():
    wanted = {*changes.MEMBER_EVENTS, *changes.CHANNEL_EVENTS, *changes.USER_EVENTS}
    assert wanted <= set(MANIFEST["settings"]["event_subscriptions"]["bot_events"])


async def test_each_change_is_reported_and_holds_from_the_next_message(fake, adapter, gateway):
    await fake.join(MIRA, group=1)
    await fake.join(TOBIN, group=1)
    steps = [
        (lambda: fake.add_guest(GUEST, groups=[1]), "outsiders"),
        (lambda: fake.leave(GUEST, group=1), ""),
        (lambda: fake.add_guest(TOBIN, groups=[1]), "outsiders"),
        (lambda: fake.join(TOBIN), ""),
        (lambda: fake.join(GUEST, group=1), "outsiders"),
        (lambda: fake.leave(GUEST), ""),
        (lambda: fake.make_private(1), "private"),
        (lambda: fake.make_public(1), ""),
        (lambda: fake.share_with_another_organisation(1), "outsiders"),
    ]
    for change, restriction in steps:
        await channels(adapter)
        await gateway.news()
        gateway.changes.clear()
        await change()
        message = await gateway.hear(MIRA, "hello", group=1)
        assert WHOLE_SPACE in gateway.changes
        assert message.chat.public == (restriction == "")
        assert await restrictions(adapter) == {1: restriction}


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("channel_rename", {"channel": {"id": "C00000001", "name": "seeds"}}),
        ("channel_id_changed", {"old_channel_id": "C00000001", "new_channel_id": "C2"}),
        ("channel_left", {"channel": "C00000001"}),
    ],
)
async def test_each_shape_of_event_names_its_channel(fake, gateway, kind, fields):
    await gateway.hear(MIRA, "one", group=1)
    gateway.changes.clear()
    fake.channels[fake.group_id(1)]["name"] = "seeds"
    await fake.emit(kind, **fields)
    assert (await gateway.hear(MIRA, "two", group=1)).chat.title == "#seeds"
    assert gateway.changes == [WHOLE_SPACE]


async def test_a_change_to_a_full_member_concerns_them_alone(fake, gateway):
    await gateway.hear(MIRA, "hello", group=1)
    gateway.changes.clear()
    await fake.leave(MIRA)
    await gateway.news()
    assert gateway.changes == [(TEAM, fake.account(MIRA))]


async def test_a_message_does_not_overtake_a_report(fake, gateway):
    await gateway.hear(MIRA, "one")
    stored = asyncio.Event()

    async def slow_report(space, person=None):
        await stored.wait()
        gateway.events.append("report")

    gateway.readers_changed = slow_report
    await fake.join(MIRA, group=1)
    await fake.say(TOBIN, "two")
    await until(lambda: len(fake.calls("users.info")) == 2)
    await asyncio.sleep(0.05)
    stored.set()
    assert (await gateway.news())[0] == "report"


async def test_a_join_during_a_reading_of_the_members_is_not_lost(fake, adapter, gateway):
    await fake.add_guest(GUEST, groups=[2])
    await fake.join(MIRA, group=1)
    await gateway.news()
    release = hold(fake, "_conversations_members")
    asking = asyncio.create_task(adapter.is_public(Chat("slack", fake.group_id(1), direct=False)))
    await until(lambda: fake.calls("conversations.members"))
    await fake.join(GUEST, group=1)
    await gateway.news()
    release.set()
    assert not await asking


async def test_a_reconnection_drops_all_that_was_known(fake, gateway):
    assert (await gateway.hear(MIRA, "one", group=1)).chat.public
    await gateway.stop()
    gateway.changes.clear()
    await fake.add_guest(GUEST, groups=[1])
    await fake.say(MIRA, "two", group=1)
    await fake.say(MIRA, "three", group=2)
    assert [message.chat.public for message in await gateway.restart()] == [False, True]
    assert gateway.changes == [WHOLE_SPACE]


async def test_without_events_a_guest_is_found_on_expiry(fake, adapter, monkeypatch):
    fake.add_channel(1)
    assert await restrictions(adapter) == {1: ""}
    await fake.add_guest(GUEST, groups=[1])
    assert await restrictions(adapter) == {1: ""}
    monkeypatch.setattr(people, "REUSE_SECONDS", 0.5)
    await asyncio.sleep(0.5)
    assert await restrictions(adapter) == {1: "outsiders"}


# Messages


@pytest.mark.parametrize("fields", [{"is_restricted": True}, {"team_id": "T0OTHER"}])
@pytest.mark.parametrize("how", ["say", "command"])
async def test_an_outsiders_message_proves_it_and_is_news_once(fake, adapter, gateway, how, fields):
    fake.subscriptions -= {"team_join", "user_change", "member_joined_channel"}
    assert (await gateway.hear(MIRA, "hello", group=1)).chat.public
    gateway.changes.clear()
    fake.users[fake.user_id(GUEST)] = fields
    for _ in range(2):
        await getattr(fake, how)(GUEST, "new", group=1)
    await fake.say(MIRA, "welcome", group=1)
    assert [message.chat.public for message in await gateway.news()] == [False] * 3
    assert gateway.changes == [WHOLE_SPACE]
    assert await restrictions(adapter) == {1: "outsiders"}


async def test_an_ordinary_message_makes_no_request(fake, gateway):
    await fake.add_guest(GUEST, groups=[2])
    await gateway.hear(MIRA, "one", group=1)
    fake.requests.clear()
    assert (await gateway.hear(MIRA, "two", group=1)).chat.public
    assert fake.requests == []


async def test_the_list_of_people_is_renewed_with_no_message_asking(fake, gateway, monkeypatch):
    monkeypatch.setattr(people, "REFRESH_SECONDS", 0.01)
    await gateway.stop()
    await gateway.start()
    await until(lambda: len(fake.calls("users.list")) > 4)
    assert (await gateway.hear(MIRA, "hello", group=1)).chat.public


async def test_a_failed_check_keeps_the_message_and_does_not_pool_it(fake, gateway, caplog):
    await fake.add_guest(GUEST, groups=[2])
    fake.fail("conversations.members", "internal_error")
    assert not (await gateway.hear(MIRA, "one", group=1)).chat.public
    assert "counts as closed" in caplog.text
    assert (await gateway.hear(MIRA, "two", group=1)).chat.public


async def test_a_writer_whom_slack_will_not_name_is_not_pooled(fake, gateway):
    fake.fail("users.info", "user_not_visible")
    assert not (await gateway.hear(MIRA, "hello", group=1)).chat.public


@pytest.mark.parametrize("slow", ["users.list", "conversations.members"])
async def test_a_slow_check_goes_on_behind_the_message(fake, gateway, monkeypatch, slow):
    await gateway.stop()
    await fake.add_guest(GUEST, groups=[2])
    fake.add_channel(1)
    fake.requests.clear()
    release = hold(fake, "_" + slow.replace(".", "_"))
    await gateway.start()
    with monkeypatch.context() as patch:
        patch.setattr(access, "MESSAGE_SECONDS", 0.2)
        assert not (await gateway.hear(MIRA, "one", group=1)).chat.public
    release.set()
    assert (await gateway.hear(MIRA, "two", group=1)).chat.public
    assert len(fake.calls(slow)) == 1


# Links and ids


async def test_a_link_takes_no_request(fake, adapter):
    chat = Chat("slack", "C1", direct=False, workspace=TEAM)
    root, reply = "1700000000.000100", "1700000001.000200"
    thread = replace(chat, thread=root)
    fake.requests.clear()
    address = "https://garden.slack.com/archives/C1/"
    assert adapter.message_link(chat, root) == address + "p1700000000000100"
    assert adapter.message_link(thread, root) == address + "p1700000000000100"
    in_thread = f"p1700000001000200?thread_ts={root}&cid=C1"
    assert adapter.message_link(thread, reply) == address + in_thread
    assert adapter.message_link(chat, "12.7.f00d") == ""  # a slash command
    assert adapter.message_link(replace(chat, workspace="T0OTHER"), root) == ""
    assert fake.requests == []


@pytest.mark.parametrize("has_draft", [False, True])
@pytest.mark.parametrize("group", [None, 1], ids=["edited", "streamed"])
async def test_send_returns_the_id_that_a_quote_has(fake, adapter, gateway, group, has_draft):
    asked = await gateway.hear(MIRA, "soup?", group=group)
    target = Target(asked.chat, "key", asked.id, asked.sender, asked.opens_thread)
    draft = await adapter.show(target, Progress("Le")) if has_draft else ""
    sent = await adapter.send(target, 0, "Leek", preview=draft)
    assert await adapter.send(target, 0, "Leek", again=True) == sent
    answer = await gateway.hear(MIRA, "why?", group=group, reply_to=fake.last_reply())
    assert answer.reply_to.id == sent


async def test_only_the_bots_own_space_has_a_name(adapter):
    assert await adapter.space_title(TEAM) == "Allotments"
    assert await adapter.space_title("123") == ""
