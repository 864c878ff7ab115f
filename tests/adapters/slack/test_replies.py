"""Each reply ends as one message, whatever fails on the way."""

import asyncio
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.errors import Misconfigured, Refused, TryAgain
from adapters.messages import Button, Progress, Target, Upload
from adapters.slack import formatting
from tests.fakes.slack import PING, Said

PLACES = pytest.mark.parametrize("group", [None, 1], ids=["edited", "streamed"])


@pytest.fixture
def ask(gateway):
    async def ask(group=None, user=1, **options):
        asked = await gateway.hear(user, "soup?", group=group, **options)
        return Target(asked.chat, f"key {asked.id}", asked.id, asked.sender, asked.opens_thread)

    return ask


@pytest.fixture
async def successor(fake):
    """The adapter of the process that takes over after a crash."""
    adapter = fake.adapter()
    yield adapter
    await adapter.close()


async def test_each_reply_goes_to_its_own_thread_without_link_previews(fake, adapter, ask):
    for name in ("soup", "bread"):
        target = await ask(1, thread=name)
        await adapter.send(target, 0, f"About {name}")
        await adapter.send(target, 1, "More")
    assert fake.texts(group=1, thread="soup") == ["About soup", "More"]
    assert fake.texts(group=1, thread="bread") == ["About bread", "More"]
    assert {(c["unfurl_links"], c["unfurl_media"]) for c in fake.calls("chat.postMessage")} == {
        (False, False)
    }


async def test_a_direct_reply_is_edited_as_it_grows(fake, adapter, gateway, ask):
    target = await ask()
    seen = []
    draft = ""
    for progress in (Progress(), Progress("", "Searching memory"), *[Progress("Leek")] * 2):
        draft = await adapter.show(target, progress, draft)
        seen += fake.texts(1)
    assert seen == ["*Working…*", "*Searching memory…*", *["Leek\n\n*Writing…*"] * 2]
    assert len(fake.calls("chat.update")) == 2
    await adapter.send(target, 0, "Leek soup", preview=draft)
    assert fake.texts(1) == ["Leek soup"]
    assert await gateway.news() == [] and not fake.calls("conversations.history")


async def test_a_reply_in_a_thread_streams_and_shows_its_tools(fake, adapter, ask):
    target = await ask(1)
    draft = ""
    for progress in (Progress(), Progress("**Le"), Progress("**Leek**", "Searching memory")):
        draft = await adapter.show(target, progress, draft)
    (message,) = fake.sent(group=1)
    assert (message["text"], message["thread_ts"]) == ("**Leek**", target.answers)
    tasks = list(message["tasks"].values())
    assert tasks == [["Working", "complete"], ["Searching memory", "in_progress"]]
    await adapter.send(target, 0, "**Leek** soup", preview=draft)
    assert fake.texts(group=1) == ["**Leek** soup"]
    assert message["streaming_state"] == "completed" and not fake.calls("chat.postMessage")


@pytest.mark.parametrize("trouble", ["starts over", "expires", "is refused", "has no recipient"])
async def test_edits_take_over_when_a_stream(fake, adapter, ask, trouble):
    target = await ask(1)
    if trouble == "is refused":
        fake.fail("chat.startStream", "channel_type_not_supported")
    if trouble == "has no recipient":
        target = replace(target, recipient=None)
    draft = await adapter.show(target, Progress("Onion" if trouble == "starts over" else "Le"))
    if trouble == "expires":
        fake.sent(group=1)[0]["streaming_state"] = "errored"
    draft = await adapter.show(target, Progress("Leek"), draft)
    assert fake.texts(group=1) == ["Leek\n\n*Writing…*"]
    await adapter.send(target, 0, "Leek soup", preview=draft)
    assert fake.texts(group=1) == ["Leek soup"]


@PLACES
@pytest.mark.parametrize("handle_kept", [True, False])
@pytest.mark.parametrize("reply_stored", [True, False])
async def test_a_half_written_reply_is_finished_after_a_crash(
    fake, adapter, successor, ask, group, handle_kept, reply_stored
):
    target = await ask(group)
    draft = await adapter.show(target, Progress("Onion")) * handle_kept
    await successor.open()
    if not reply_stored:
        draft = await successor.show(target, Progress("Le"), draft)
    await successor.send(target, 0, "Leek soup", preview=draft, again=reply_stored)
    assert fake.texts(1, group) == ["Leek soup"]
    assert fake.sent(1, group)[0].get("streaming_state") != "in_progress"


@pytest.mark.parametrize("streams_first", [True, False])
async def test_a_reply_never_takes_over_somebody_elses_stream(fake, adapter, ask, streams_first):
    first = await ask(1)
    later = await fake.say(2, "And me?", group=1, thread=Said(first.answers, first.chat.id))
    second = replace(first, key="second", answers=later.id)
    streaming, other = (first, second) if streams_first else (second, first)
    draft = await adapter.show(streaming, Progress("Onion"))
    await adapter.send(other, 0, "Leek soup", again=True)
    await adapter.send(streaming, 0, "Onion soup", preview=draft)
    assert fake.texts(group=1) == ["Onion soup", "Leek soup"]


async def test_each_stream_of_a_crowd_is_found_again_after_a_crash(fake, adapter, successor, ask):
    first = await ask(1)
    later = await fake.say(2, "And me?", group=1, thread=Said(first.answers, first.chat.id))
    second = replace(first, key="second", answers=later.id)
    for target in (first, second):
        stop = Button(f"stop {target.key}", "Stop")
        await adapter.show(replace(target, buttons=(stop,)), Progress("Soup"))
    await successor.open()
    await successor.send(second, 0, "Leek soup", again=True)
    await successor.send(first, 0, "Onion soup", again=True)
    assert fake.texts(group=1) == ["Onion soup", "Leek soup"]


@PLACES
async def test_a_part_that_arrived_unconfirmed_is_not_repeated(fake, adapter, ask, group):
    target = await ask(group)
    await adapter.send(target, 0, "Same", again=True)
    fake.lose_answer("chat.postMessage")
    with pytest.raises(TryAgain):
        await adapter.send(target, 1, "Same")
    for index in (0, 1, 2):
        await adapter.send(target, index, "Same", again=True)
    await adapter.send(replace(target, key="a reminder", answers=""), 0, "Same", again=True)
    assert fake.texts(1, group) == ["Same"] * 4


@PLACES
async def test_a_draft_that_arrived_unconfirmed_is_used(fake, adapter, ask, group):
    target = await ask(group)
    fake.lose_answer("chat.startStream" if group else "chat.postMessage")
    with pytest.raises(TryAgain):
        await adapter.show(target, Progress("Le"))
    await adapter.send(target, 0, "Leek")
    assert fake.texts(1, group) == ["Leek"]


@PLACES
async def test_a_deleted_draft_is_replaced_once(fake, adapter, ask, group):
    target = await ask(group)
    draft = await adapter.show(target, Progress())
    await fake.delete(fake.last_reply())
    await adapter.show(target, Progress("Le"), draft)
    for again in (False, True):
        await adapter.send(target, 0, "Leek", preview=draft, again=again)
    assert fake.texts(1, group) == ["Leek"]


async def test_refused_markup_goes_out_once_as_plain_text(fake, adapter, ask):
    target = await ask()
    draft = await adapter.show(target, Progress())
    fake.fail("chat.update", "invalid_blocks")
    fake.fail("chat.postMessage", "invalid_blocks")
    await adapter.send(target, 0, *adapter.render("`List<Item>` a < b"), preview=draft)
    assert fake.texts(1) == ["`List<Item>` a < b"]
    assert fake.calls("chat.postMessage")[-1]["mrkdwn"] is False


async def test_a_thread_that_takes_no_reply_is_answered_in_its_channel(fake, adapter, ask):
    fake.fail("chat.postMessage", "cannot_reply_to_message")
    await adapter.send(await ask(1), 0, "Leek")
    assert ["thread_ts" in message for message in fake.sent(group=1)] == [False]


@PLACES
async def test_nobody_is_notified_even_piece_by_piece(fake, adapter, ask, group):
    text = "<!channel> `<!here>` <!subteam^S123> <@U00000002>"
    target = await ask(group)
    draft = ""
    for end in (1, 3, 13, 14, len(text)):
        draft = await adapter.show(target, Progress(text[:end], "<!here>"), draft)
    await adapter.send(target, 0, *adapter.render(text), preview=draft)
    assert fake.texts(1, group)[0].replace("\u200b", "") == text
    assert fake.pings == []


@given(st.lists(st.sampled_from([*"<!@> \n*", "here", "U1", "\ud800"])).map("".join))
def test_streamed_text_only_grows_and_notifies_nobody(text):
    whole = formatting.streamable(text)
    assert all(whole.startswith(formatting.streamable(text[:end])) for end in range(len(text)))
    assert not PING.search(whole)


@pytest.mark.parametrize("text", ["🌿" * 20_000, "<a" * 9_000, "# a\n" * 60], ids=len)
@PLACES
async def test_a_long_reply_fits_as_a_draft_and_in_parts(fake, adapter, ask, group, text):
    target = await ask(group)
    draft = await adapter.show(target, Progress(text, "x" * 500))
    parts = formatting.render(text)
    for index, part in enumerate(parts):
        await adapter.send(target, index, part, preview="" if index else draft)
    assert [message["text"] for message in fake.sent(1, group)] == parts


async def test_a_throttled_chat_gets_nothing_and_holds_up_no_other(fake, adapter, ask):
    slow = await ask()
    other = await ask(user=2)
    fake.throttle(user=1, seconds=700)
    with pytest.raises(TryAgain) as caught:
        await adapter.send(slow, 0, "Leek")
    assert caught.value.after == 700
    waiting = asyncio.create_task(adapter.pace(slow.chat))
    assert await adapter.show(slow, Progress("Le")) == ""
    await adapter.pace(other.chat)
    await adapter.send(other, 0, "Bread")
    assert not waiting.done() and len(fake.calls("chat.postMessage")) == 2
    waiting.cancel()


async def test_no_draft_is_begun_while_it_could_not_be_finished(fake, adapter, ask):
    first = await ask()
    second = await ask(user=2)
    draft = await adapter.show(first, Progress())
    fake.fail("chat.update", "ratelimited", status=429, wait=700)
    assert await adapter.show(first, Progress("Le"), draft) == draft
    assert await adapter.show(second, Progress()) == ""
    await adapter.send(second, 0, "Bread")
    assert fake.texts(2) == ["Bread"] and len(fake.calls("chat.update")) == 1


async def test_a_crowd_is_answered_within_the_workspaces_limits(fake, adapter, ask):
    for user in range(60):
        target = await ask(user, user)
        draft = await adapter.show(target, Progress())
        await adapter.send(target, 0, "Leek", preview=draft)
        assert fake.texts(group=user) == ["Leek"]
    assert 0 < len(fake.calls("chat.stopStream")) <= 20
    assert len(fake.calls("chat.stopStream")) < len(fake.calls("chat.update")) <= 50


@pytest.mark.parametrize(
    ("code", "options", "error", "words"),
    [
        ("not_in_channel", {}, Refused, "Invite the bot"),
        ("messages_tab_disabled", {}, Refused, "Messages Tab"),
        ("missing_scope", {"needed": "chat:write"}, Misconfigured, "lacks chat:write"),
        ("token_revoked", {}, Misconfigured, "SLACK_BOT_TOKEN"),
        ("internal_error", {}, TryAgain, "internal_error"),
        ("", {"status": 503}, TryAgain, "503"),
    ],
)
async def test_a_failure_says_what_to_do(fake, adapter, ask, code, options, error, words):
    fake.fail("chat.postMessage", code, **options)
    with pytest.raises(error, match=words):
        await adapter.send(await ask(), 0, "Leek")


async def test_a_file_is_uploaded_to_the_thread(fake, adapter, ask):
    target = await ask(1)
    upload = Upload("export.json", b"{}", "application/json")
    await adapter.upload(target, upload)
    assert fake.uploads(group=1) == [("export.json", b"{}")]
    assert fake.sent(group=1)[0]["thread_ts"] == target.answers
    with pytest.raises(Refused, match="empty"):
        await adapter.upload(target, replace(upload, content=b""))
    fake.scopes.remove("files:write")
    with pytest.raises(Refused, match="lacks files:write"):
        await adapter.upload(target, upload)
