"""What the gateway relies on from every platform. A new one adds its name to PLATFORMS."""

import asyncio
import importlib
import logging
import re
import traceback
from dataclasses import replace

import pytest

from adapters.errors import Misconfigured, Refused, TryAgain
from adapters.messages import Command, Progress, Revision, Sender, Target, Upload
from tests.fakes.loopback import until

PLATFORMS = ["telegram", "discord", "slack"]
PDF = ("plan.pdf", "application/pdf", b"%PDF-1.7 beans")


@pytest.fixture(params=PLATFORMS)
async def fake(request):
    async with importlib.import_module(f"tests.fakes.{request.param}").running() as fake:
        yield fake
    assert fake.refusals == []


async def heard_until(inbox, text):
    """The texts up to this one, without redeliveries, which the gateway drops."""
    await until(lambda: any(event.text == text for event in inbox.events))
    texts = {event.id: event.text for event in inbox.events}
    inbox.events.clear()
    return list(texts.values())


async def test_a_direct_message_is_answered(fake, hear, reply, answering):
    message = await hear(1, "a < b & größe 🌿", name="Mira")
    assert (message.text, message.addressed, message.chat.direct) == (
        "a < b & größe 🌿",
        True,
        True,
    )
    assert (message.sender.account, message.sender.name) == (fake.account(1), "Mira")
    await reply(answering(message), "Hello")
    assert fake.texts(user=1) == ["Hello"]


async def test_namesakes_are_two_accounts_and_a_new_name_is_not(fake, hear):
    speakers = [(1, "Mira"), (2, "Mira"), (1, "Mirabel")]
    messages = [await hear(user, "hello", group=1, name=name) for user, name in speakers]
    assert [message.sender.account for message in messages] == [fake.account(n) for n in (1, 2, 1)]


async def test_a_group_is_heard_but_only_a_mention_is_addressed(fake, hear, reply, answering):
    chatter = await hear(1, "good morning", group=1, mention=False)
    question = await hear(2, "what is for lunch?", group=1)
    assert (chatter.addressed, question.addressed) == (False, True)
    assert (question.text, question.chat.id) == ("what is for lunch?", fake.group_id(1))
    assert not question.chat.direct
    await reply(answering(question), "Soup")
    assert (fake.texts(group=1), fake.texts(user=2)) == (["Soup"], [])


async def test_threads_are_conversations_of_one_channel(fake, hear, reply, answering):
    first, second = [await hear(1, "hello", group=1, thread=thread) for thread in (12, 34)]
    assert first.chat.id == second.chat.id == fake.group_id(1)
    assert first.chat.conversation != second.chat.conversation
    assert (await hear(2, "me too", group=1, thread=12)).chat == first.chat
    await reply(answering(first), "Soup")
    await reply(answering(second), "Salad")
    assert [fake.texts(group=1, thread=thread) for thread in (12, 34)] == [["Soup"], ["Salad"]]


async def test_a_personal_answer_to_a_group_command_stays_out_of_the_group(
    fake, adapter, inbox, hear, reply, answering
):
    await fake.command(1, "personality pirate here", group=1)
    message = await inbox.next()
    assert (message.command, message.addressed) == (Command("personality", "pirate here"), True)
    private = await adapter.direct_chat(Sender.from_account(message.sender.account))
    await reply(replace(answering(message), chat=private, opens_thread=False), "quince")
    assert (fake.texts(user=1), fake.texts(group=1)) == (["quince"], [])
    assert (await hear(1, "thanks")).chat.conversation == private.conversation


@pytest.mark.parametrize("fake", ["telegram", "discord"], indirect=True)
@pytest.mark.parametrize("way", ["posted", "previewed", "command"])
async def test_send_returns_the_id_that_a_reply_quotes(fake, adapter, inbox, hear, answering, way):
    if way == "command":
        await fake.command(1, "new", group=1)
    else:
        await fake.say(1, "hello", group=1, thread=12)
    target = answering(await inbox.next())
    preview = await adapter.show(target, Progress("So")) if way == "previewed" else ""
    sent_id = await adapter.send(target, 0, "Soup", preview=preview)
    thread = None if way == "command" else 12
    answer = await hear(2, "why?", group=1, thread=thread, reply_to=fake.last_reply())
    assert (answer.reply_to.id, answer.reply_to.text) == (sent_id, "Soup")


async def test_a_command_knows_a_moderator(fake, inbox, connect):
    await connect()
    for user, moderator in [(1, True), (2, False)]:
        await fake.command(user, "new", group=1, moderator=moderator)
        assert (await inbox.next()).sender.moderator == moderator


async def test_other_bots_are_marked_and_its_own_words_are_not_heard(hear, reply, answering):
    await reply(answering(await hear(1, "hello", group=1)), "Hello")
    message = await hear(9, "beep", group=1, bot=True)
    assert (message.text, message.sender.is_bot) == ("beep", True)


async def test_a_redelivery_has_the_same_identity(fake, inbox, connect):
    await connect()
    said = await fake.say(1, "hello", group=1)
    first = await inbox.next()
    await fake.redeliver(said)
    await fake.say(1, "next", group=1)
    while (again := await inbox.next()).text != "next":
        assert again == first


async def test_messages_sent_during_a_stop_arrive_in_order(fake, inbox, hear, connect, stop):
    await hear(1, "hello")
    await stop()
    for text in ("one", "two"):
        await fake.say(1, text)
    await connect()
    await fake.say(1, "three")
    assert [text for text in await heard_until(inbox, "three") if text != "hello"] == [
        "one",
        "two",
        "three",
    ]


@pytest.mark.parametrize("group", [None, 1])
async def test_a_kill_before_the_store_loses_nothing(fake, inbox, connect, stop, group):
    await connect()
    inbox.store_is_up.clear()
    await fake.say(1, "keep me", group=group)
    await until(lambda: inbox.offered)
    await stop()
    inbox.store_is_up.set()
    await connect()
    assert await heard_until(inbox, "keep me") == ["keep me"]


@pytest.mark.parametrize("group", [None, 1])
async def test_edits_and_deletions_name_their_message(fake, inbox, connect, group):
    await connect()
    said = await fake.say(1, "soup", group=group)
    message = await inbox.next()
    await fake.edit(said, "salad")
    revisions = [await inbox.next()]
    if fake.reports_deletions:
        await fake.delete(said)
        revisions.append(await inbox.next())
    for revision, text in zip(revisions, ["salad", None], strict=False):
        assert isinstance(revision, Revision)
        assert (revision.chat.id, revision.id, revision.text) == (message.chat.id, message.id, text)


async def test_a_long_reply_loses_no_word(fake, hear, reply, answering):
    words = [f"w{number}" for number in range(1300)]
    await reply(answering(await hear(1, "hello")), " ".join(words))
    assert " ".join(fake.texts(user=1)).split() == words


@pytest.mark.parametrize("group", [None, 1])
async def test_a_half_written_reply_is_finished_by_the_next_process(
    fake, adapter, successor, hear, reply, answering, group
):
    target = answering(await hear(1, "hello", group=group))
    preview = ""
    for progress in (Progress(), Progress(activity="Searching memory"), Progress("Pear and")):
        preview = await adapter.show(target, progress, preview)
    await reply(target, "Plum tart", preview, through=successor, again=True)
    assert fake.texts(user=1, group=group) == ["Plum tart"]


async def test_a_rate_limit_holds_up_one_chat_only(fake, adapter, hear, reply, answering):
    slow = answering(await hear(1, "hello"))
    other = answering(await hear(2, "hello"))
    fake.throttle(user=1, seconds=600)
    with pytest.raises(TryAgain) as caught:
        await reply(slow, "Soup")
    assert caught.value.after == 600
    waiting = asyncio.create_task(adapter.pace(slow.chat))
    await adapter.show(slow, Progress("Soup"))
    await reply(other, "Salad")
    assert (await hear(3, "still there?")).text == "still there?"
    assert (fake.texts(user=1), fake.texts(user=2), waiting.done()) == ([], ["Salad"], False)
    waiting.cancel()


async def test_files_come_in_within_a_limit_and_go_out(fake, adapter, hear, answering):
    message = await hear(1, "read this", files=[PDF])
    (file,) = message.attachments
    assert (file.kind, file.name, file.media_type) == ("file", *PDF[:2])
    assert await adapter.download(file, len(PDF[2])) == PDF[2]
    with pytest.raises(Refused):
        await adapter.download(replace(file, size=0), len(PDF[2]) - 1)
    await adapter.upload(answering(message), Upload("me.json", b"{}", "application/json"))
    assert fake.uploads(user=1) == [("me.json", b"{}")]


async def test_a_voice_message(adapter, hear):
    (voice,) = (await hear(1, "", voice=(b"OggS", 3))).attachments
    assert (voice.kind, voice.seconds) == ("voice", 3)
    assert await adapter.download(voice, 100) == b"OggS"


async def test_a_reminder_needs_no_message_to_answer(fake, successor, hear, reply):
    chat = (await hear(1, "remind us", group=1, thread=12)).chat
    await reply(Target(chat, "reminder"), "Water the beans", through=successor)
    assert fake.texts(group=1, thread=12) == ["Water the beans"]


async def test_a_revoked_token_is_named_and_recovered_from(fake, adapter, inbox, connect, stop):
    await connect()
    fake.revoke()
    with pytest.raises(Misconfigured, match=f"{fake.platform.upper()}_BOT_TOKEN") as caught:
        await adapter.open()
    story = "".join(traceback.format_exception(caught.value))
    assert not any(token in story for token in fake.env.values())
    await stop()
    fake.restore()
    assert await adapter.open()
    await connect()
    await fake.say(1, "back again")
    assert (await inbox.next()).text == "back again"


async def test_logs_hold_no_token_and_no_words(fake, inbox, connect, reply, answering, caplog):
    caplog.set_level(logging.DEBUG)
    await connect()
    await fake.say(1, "quince")
    await reply(answering(await inbox.next()), "quince")
    assert fake.texts(user=1) == ["quince"]
    assert not re.search("|".join(map(re.escape, ["quince", *fake.env.values()])), caplog.text)


async def test_thirty_turns_in_a_chat_share_one_sign_and_leave_its_limit_to_the_answers(
    fake, adapter, hear, answering
):
    target = answering(await hear(1, "hello", group=1, thread=12))
    turns = [replace(target, key=f"turn{number}") for number in range(30)]
    for turn in turns:
        await adapter.show(turn, Progress("", ""))
    shown_before = len(fake.texts(group=1, thread=12))
    for turn in turns:
        await adapter.show(turn, Progress("Beans need", ""))
    assert len(fake.texts(group=1, thread=12)) == shown_before <= 2
    if fake.platform != "slack":  # which has no such sign
        assert count_typing(fake) == 1
    assert not adapter.has_room(target.chat)
    assert adapter.time_to_send(target.chat, 1) >= 25


def count_typing(fake):
    if fake.platform == "discord":
        return sum(path.endswith("/typing") for _, path, _ in fake.requests)
    return len(fake.calls("sendChatAction"))
