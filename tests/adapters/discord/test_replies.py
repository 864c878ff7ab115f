import asyncio

import pytest

from adapters.errors import Refused, TryAgain
from adapters.messages import Progress, Upload
from tests.fakes.discord import ATTACH, CREATE_THREADS, HISTORY, SEND, Said


def writes(fake):
    return [body for method, _, body in fake.requests if method != "GET" and "content" in body]


@pytest.fixture
async def direct(hear, answering):
    return answering(await hear(1, "hello"))


async def test_a_code_block_is_closed_and_reopened_in_each_message(fake, direct, reply):
    lines = [f"SELECT {number} FROM beds WHERE crop = 'beans';" for number in range(125)]
    await reply(direct, "\n".join(["```sql", *lines, "```"]))
    parts = [text.split("\n") for text in fake.texts(user=1)]
    assert [(part[0], part[-1]) for part in parts] == [("```sql", "```")] * 3
    assert [line for part in parts for line in part[1:-1]] == lines


async def test_no_send_or_edit_can_ping(fake, adapter, inbox, hear, reply, answering):
    text = "@everyone @here <@&555>"
    target = answering(await hear(1, "hello", group=1, thread=4))
    preview = await adapter.show(target, Progress(text))
    await reply(target, f"{text} {'word ' * 500}", preview)
    await fake.command(1, "help", group=1)
    await reply(answering(await inbox.next()), text)
    assert [body["allowed_mentions"] for body in writes(fake)] == [{"parse": []}] * 4


async def test_sending_again_after_a_crash_repeats_nothing(
    fake, adapter, successor, hear, reply, answering
):
    target = answering(await hear(1, "hello", group=1))
    export = answering(await hear(1, "export"))
    for sender in (adapter, successor):
        await reply(target, "word " * 500, through=sender)
        await reply(answering(await hear(2, "hello")), "Here", through=sender)
        await sender.upload(export, Upload("a.txt", b"a", "text/plain"))
    assert len(fake.texts(group=1)) == 2
    assert fake.uploads(user=1) == [("a.txt", b"a")]
    assert fake.texts(user=2) == ["Here", "Here"]  # to two messages


async def test_a_preview_shows_typing_then_the_tool_then_the_text(fake, adapter, direct):
    preview = ""
    seen = []
    for progress in (Progress(), Progress(activity="Searching memory"), Progress("🌿" * 3000)):
        for _ in range(2):
            preview = await adapter.show(direct, progress, preview)
        seen += fake.texts(user=1)
    assert sum(path.endswith("/typing") for _, path, _ in fake.requests) == 1
    assert seen[0] == "-# Searching memory…"
    assert seen[1].startswith("🌿🌿") and seen[1].endswith("\n-# Writing…")
    assert len(seen) == len(writes(fake)) == 2


@pytest.mark.parametrize("handle_kept", [True, False])
@pytest.mark.parametrize("deleted", [True, False])
async def test_a_preview_ends_as_one_reply(
    fake, adapter, successor, direct, reply, handle_kept, deleted
):
    preview = await adapter.show(direct, Progress("Pear"))
    if deleted:
        await fake.delete(Said(fake.sent(user=1)[0]["id"], direct.chat.id))
    await reply(direct, "Pear tart", preview if handle_kept else "", through=successor)
    assert fake.texts(user=1) == ["Pear tart"]


@pytest.mark.parametrize("expired", [False, True])
async def test_a_slash_command_is_answered_in_place_or_else_below(
    fake, inbox, hear, reply, answering, expired
):
    said = await fake.command(1, "help", group=1)
    target = answering(await inbox.next())
    fake.interactions[f"token-{said.id}"]["at"] -= 901 * expired
    await reply(target, "I can cook")
    assert [sent["content"] for sent in fake.sent(group=1)] == [""] * expired + ["I can cook"]


async def test_a_question_deleted_before_its_thread_is_still_answered(
    fake, inbox, hear, reply, answering
):
    said = await fake.say(1, "hello", group=1)
    target = answering(await inbox.next())
    await fake.delete(said)
    await reply(target, "Hello")
    assert [sent["channel_id"] for sent in fake.sent(group=1)] == [fake.group_id(1)]


async def test_only_a_public_threads_reply_falls_back_to_its_channel(fake, hear, reply, answering):
    await fake.add_thread(1, 5, private=True)
    public, private = [answering(await hear(1, "hi", group=1, thread=n)) for n in (4, 5)]
    del fake.channels[public.chat.thread], fake.channels[private.chat.thread]
    await reply(public, "Soup")
    with pytest.raises(Refused):
        await reply(private, "quince")
    assert fake.texts(group=1) == ["Soup"]


async def test_without_history_it_answers_without_pointing(fake, hear, reply, answering):
    await fake.add_channel(1, deny=HISTORY | CREATE_THREADS)
    await reply(answering(await hear(1, "hello", group=1)), "Hello")
    assert fake.texts(group=1) == ["Hello"]


async def test_a_missing_permission_names_the_setting(fake, hear, reply, answering):
    await fake.add_channel(1, deny=SEND | ATTACH | CREATE_THREADS)
    with pytest.raises(Refused, match="Edit Channel > Permissions"):
        await reply(answering(await hear(1, "hello", group=1)), "Hello")


@pytest.mark.parametrize(
    ("status", "code", "kind", "cause"),
    [(403, 50007, Refused, "Privacy Settings"), (502, 0, TryAgain, "502")],
)
async def test_failures_say_whether_to_try_again(fake, direct, reply, status, code, kind, cause):
    fake.fail("POST", "/messages", status, code)
    with pytest.raises(kind, match=cause):
        await reply(direct, "Hello")
    assert len(writes(fake)) == 1


async def test_an_upload_over_the_limit_says_so(fake, adapter, direct):
    fake.upload_limit = 3
    with pytest.raises(Refused, match="upload limit"):
        await adapter.upload(direct, Upload("a.txt", b"four", "text/plain"))


async def test_a_rate_limit_is_waited_out(fake, direct, reply):
    fake.throttle(user=1, seconds=1)
    with pytest.raises(TryAgain):
        await reply(direct, "Hello")
    await reply(direct, "Hello")
    assert fake.texts(user=1) == ["Hello"]


async def test_a_global_rate_limit_pauses_every_chat(fake, adapter, direct, hear, answering):
    other = answering(await hear(2, "hello"))
    fake.throttle(user=1, seconds=600, everywhere=True)
    for target in (direct, other):
        assert await adapter.show(target, Progress("Soup")) == ""
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(adapter.pace(other.chat), 0.05)
    assert len(writes(fake)) == 1
