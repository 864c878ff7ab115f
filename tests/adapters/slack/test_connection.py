"""Nothing is lost between connections, and each failure names its fix."""

import asyncio

import pytest

from adapters.errors import Misconfigured, TryAgain
from adapters.slack import history, listener
from adapters.slack.adapter import SlackAdapter
from adapters.slack.scopes import NEEDED_SCOPES, OPTIONAL_SCOPES, USEFUL_SCOPES
from tests.fakes.loopback import until
from tests.fakes.slack import APP_TOKEN, BOT_TOKEN, MANIFEST


def texts(events):
    return [event.text for event in events]


async def test_an_event_is_acknowledged_only_once_it_is_stored(fake, gateway):
    gateway.storing.clear()
    await fake.say(1, "one")
    await fake.say(2, "two")
    await until(lambda: gateway.offered == 2)
    assert not fake.acknowledged
    gateway.storing.set()
    assert sorted(texts(await gateway.news())) == ["one", "two"]


async def test_a_failing_store_ends_the_line_and_loses_nothing(fake, gateway):
    gateway.fault = RuntimeError("the store failed")
    await fake.say(1, "one")
    with pytest.raises(RuntimeError, match="the store failed"):
        await gateway.task
    assert not fake.acknowledged
    gateway.fault = None
    assert texts(await gateway.restart()) == ["one"]


async def test_stopping_while_the_store_waits_leaves_no_task_behind(fake, gateway):
    gateway.storing.clear()
    await fake.say(1, "one")
    await until(lambda: gateway.offered)
    await gateway.stop()
    gateway.storing.set()
    await until(lambda: not [t for t in asyncio.all_tasks() if "SocketMode" in repr(t)])
    assert not gateway.events and not fake.acknowledged


async def test_a_burst_is_stored_in_order_despite_look_ups(fake, gateway):
    for number in range(30):
        await fake.say(number % 7, str(number), group=1)
    assert texts(await gateway.news()) == [str(number) for number in range(30)]


async def test_the_first_start_leaves_the_past_alone(fake, gateway):
    await gateway.stop()
    gateway.marks.clear()
    await fake.say(1, "long ago")
    await gateway.start()
    assert (await gateway.hear(1, "now")).text == "now"
    assert not fake.calls("conversations.history")


async def test_a_restart_catches_up_everywhere_in_order_and_once(fake, gateway):
    fake.page_size = 2
    root = await fake.say(1, "before", group=1)
    await gateway.news()
    await gateway.stop()
    await fake.say(1, "reply", group=1, thread=root, mention=False)
    for word in ("one", "two", "three"):
        await fake.say(1, word, group=1)
    await fake.say(1, "last reply", group=1, thread=root, mention=False)
    await fake.say(9, "a stranger's first")
    caught = await gateway.restart()
    assert texts(caught) == ["reply", "one", "two", "three", "last reply", "a stranger's first"]
    assert caught[0].chat.thread == root.id and caught[1].opens_thread
    await gateway.stop()
    assert await gateway.restart() == []


async def test_a_missed_mention_that_has_replies_by_now_still_opens_its_thread(fake, gateway):
    await gateway.stop()
    root = await fake.say(1, "soup?", group=1)
    await fake.say(2, "yes", group=1, thread=root, mention=False)
    first, second = await gateway.restart()
    assert first.opens_thread and first.chat == second.chat


async def test_a_thread_far_back_in_its_channel_is_still_followed(fake, gateway):
    fake.page_size = 2
    root = await fake.say(1, "soup?", group=1)
    for number in range(5):
        await fake.say(2, str(number), group=1, mention=False)
    await gateway.news()
    await gateway.stop()
    await fake.say(1, "and bread?", group=1, thread=root, mention=False)
    assert texts(await gateway.restart()) == ["and bread?"]


async def test_an_edit_made_meanwhile_is_caught_up(fake, gateway):
    said = await fake.say(1, "at six")
    await gateway.news()
    await gateway.stop()
    await fake.edit(said, "at seven")
    (revision,) = await gateway.restart()
    assert (revision.id, revision.text) == (said.id, "at seven")


async def test_catching_up_goes_back_only_so_far(fake, gateway, monkeypatch):
    await gateway.stop()
    stale = await fake.say(1, "stale")
    await fake.say(1, "fresh")
    monkeypatch.setattr(history, "horizon", lambda: stale.id)
    assert texts(await gateway.restart()) == ["fresh"]


async def test_a_new_message_comes_after_the_missed_ones_of_its_chat(fake, gateway, monkeypatch):
    monkeypatch.setattr(listener.Allowance, "take", lambda self: False)
    await gateway.stop()
    await fake.say(1, "one")
    await gateway.start()
    await fake.say(1, "two")
    assert texts(await gateway.news()) == ["one", "two"]


async def test_throttled_history_delays_no_new_message_and_loses_no_old(fake, gateway):
    await gateway.stop()
    await fake.say(1, "one")
    fake.fail("conversations.history", "ratelimited", status=429, wait=600)
    await gateway.start()
    await until(lambda: fake.calls("conversations.history"))
    await until(lambda: gateway.adapter._slack.api.pause_left("conversations.history"))
    assert (await gateway.hear(1, "two")).text == "two"
    await gateway.stop()
    await gateway.adapter.close()
    assert texts(await gateway.restart()) == ["one", "two"]


async def test_an_unreadable_channel_does_not_stop_the_catch_up(fake, gateway):
    await gateway.stop()
    await fake.say(1, "gone", group=1)
    await fake.say(1, "here")
    fake.fail("conversations.history", "not_in_channel")
    assert texts(await gateway.restart()) == ["here"]


async def test_slacks_routine_refresh_is_no_failure(fake, gateway):
    await fake.drop("refresh_requested")
    await fake.say(1, "in the gap")
    await until(lambda: gateway.events)
    assert texts(await gateway.news()) == ["in the gap"]
    assert fake.connections == 2 and not gateway.task.done()


@pytest.mark.parametrize(
    ("reason", "error", "words"),
    [
        (None, TryAgain, "was lost"),
        ("too_many_websockets", TryAgain, "too_many_websockets"),
        ("link_disabled", Misconfigured, "Turn Socket Mode on"),
    ],
)
async def test_a_lost_line_is_reported_and_not_reopened_unseen(fake, gateway, reason, error, words):
    await fake.drop(reason)
    with pytest.raises(error, match=words):
        await gateway.task
    assert fake.connections == 1


@pytest.mark.parametrize(
    ("bot", "app", "words"),
    [
        ("xoxb-wrong", APP_TOKEN, "rejects SLACK_BOT_TOKEN"),
        ("xoxb-wr\nong", APP_TOKEN, "rejects SLACK_BOT_TOKEN"),
        (BOT_TOKEN, "xapp-wrong", "rejects SLACK_APP_TOKEN"),
        (BOT_TOKEN, BOT_TOKEN, "rejects SLACK_APP_TOKEN"),
        (BOT_TOKEN, "", "also needs SLACK_APP_TOKEN"),
    ],
)
async def test_a_bad_token_is_named_but_not_shown(fake, bot, app, words):
    adapter = SlackAdapter(bot, app, f"{fake.api_url}/api/")
    with pytest.raises(Misconfigured, match=words) as caught:
        await adapter.open()
        await adapter.check()
    await adapter.close()
    assert "wr" not in str(caught.value).replace("write", "") and "fake" not in str(caught.value)


async def test_a_missing_scope_is_named(fake, adapter, gateway):
    assert gateway.advice == ""
    await gateway.stop()
    fake.scopes.remove("files:read")
    await gateway.start()
    assert "lacks files:read" in gateway.advice
    fake.scopes.remove("im:history")
    with pytest.raises(Misconfigured, match=r"im:history.*reinstall"):
        await adapter.open()


def test_the_manifest_asks_for_just_the_scopes_in_use():
    in_use = NEEDED_SCOPES + USEFUL_SCOPES + OPTIONAL_SCOPES
    assert MANIFEST["oauth_config"]["scopes"]["bot"] == sorted(in_use)
