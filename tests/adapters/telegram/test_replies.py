import asyncio
from dataclasses import replace

import pytest

from adapters.errors import Refused, TryAgain
from adapters.messages import Attachment, Chat, Progress, Target, Upload

GROUP = Chat("telegram", "-1001000000001", direct=False)


def direct(user=1):
    return Target(Chat("telegram", str(user), direct=True), f"key{user}")


async def test_a_long_reply_joins_to_the_original(fake, reply):
    await reply(direct(), "🌿" * 3000)
    assert len(fake.texts(user=1)) == 2
    assert "".join(fake.texts(user=1)) == "🌿" * 3000


@pytest.mark.parametrize("rejections", [0, 1])
async def test_every_character_shows_once_even_if_the_markup_is_rejected(fake, reply, rejections):
    text = "if a < b && c > d, use List<Item>"
    fake.fail("sendMessage", 400, "Bad Request: can't parse entities: at 3", times=rejections)
    await reply(direct(), text)
    assert fake.texts(user=1) == [text]
    assert ("parse_mode" in fake.calls("sendMessage")[-1]) == (not rejections)


@pytest.mark.parametrize("topic", [12, None])
async def test_every_part_and_signal_goes_to_the_topic(fake, adapter, reply, hear, topic):
    message = await hear(1, "hello", group=1, thread=topic)
    target = Target(message.chat, "key", answers=message.id)
    await adapter.show(target, Progress())
    await reply(target, "word " * 1000)
    await adapter.upload(target, Upload("a.txt", b"a", "text/plain"))
    requests = fake.calls("sendChatAction") + fake.calls("sendMessage") + fake.calls("sendDocument")
    places = [(query["chat_id"], query.get("message_thread_id")) for query in requests]
    assert places == [(fake.group_id(1), topic and str(topic))] * 4
    assert [sent.reply_to for sent in fake.sent.values()][:2] == [int(message.id), None]


async def test_a_deleted_question_is_still_answered(fake, reply):
    said = await fake.say(1, "hello", group=1)
    await fake.delete(said)
    await reply(Target(GROUP, "key", answers=said.id), "hi")
    assert fake.texts(group=1) == ["hi"]


async def test_a_direct_chat_streams_in_one_draft_and_repeats_nothing(fake, adapter, reply):
    steps = [
        Progress(),
        Progress(activity="Searching <it>"),
        Progress("**Pe"),
        Progress("**Pear**"),
    ]
    for progress in steps:
        assert [await adapter.show(direct(), progress) for _ in range(2)] == ["", ""]
    await reply(direct(), "**Pear** tart")
    assert len(fake.calls("sendChatAction")) == 1
    assert fake.drafts[1] == ["Searching <it>…", "**Pe", "Pear"]
    assert len({query["draft_id"] for query in fake.calls("sendMessageDraft")}) == 1
    assert fake.texts(user=1) == ["Pear tart"]


async def test_a_full_preview_leaves_out_the_activity(fake, adapter):
    await adapter.show(direct(), Progress("a" * 4090, "Searching memory"))
    assert fake.drafts[1] == ["a" * 4090]


async def test_typing_takes_over_where_drafts_are_refused(fake, adapter):
    fake.fail("sendMessageDraft", 400, "Bad Request: TEXTDRAFT_PEER_INVALID")
    for text in ("a", "ab", "abc"):
        await adapter.show(direct(), Progress(text))
    assert [len(fake.calls(name)) for name in ("sendMessageDraft", "sendChatAction")] == [1, 1]


@pytest.mark.parametrize("final", ["Pear tart", "Pear tart, warm"])
async def test_a_group_preview_becomes_the_reply_even_after_a_restart(fake, adapter, reply, final):
    target = Target(GROUP, "key")
    preview = await adapter.show(target, Progress("Pear"))
    assert await adapter.show(target, Progress("Pear tart"), preview) == preview
    assert fake.texts(group=1) == ["Pear tart"]
    restarted = fake.adapter()
    await reply(target, final, preview, through=restarted)
    await restarted.close()
    assert fake.texts(group=1) == [final]


async def test_a_deleted_preview_gives_way_to_a_new_message(fake, adapter, reply):
    target = Target(GROUP, "key")
    preview = await adapter.show(target, Progress("Pear"))
    await fake.delete(fake.last_reply())
    await reply(target, "Pear tart", preview)
    assert fake.texts(group=1) == ["Pear tart"]


async def test_flood_control_silences_one_chat_and_no_other(fake, adapter, reply):
    fake.throttle(user=1, seconds=1)
    with pytest.raises(TryAgain) as caught:
        await reply(direct(1), "hello")
    assert caught.value.after == 1
    for progress in (Progress(), Progress("more")):
        await adapter.show(direct(1), progress)
    await asyncio.gather(reply(direct(1), "hello"), reply(direct(2), "hi"))
    assert [query["chat_id"] for _, query in fake.requests if query] == ["1", "2", "1"]
    assert fake.texts(user=1) == ["hello"]


async def test_flood_control_on_a_preview_is_remembered(fake, adapter):
    fake.throttle(group=1, seconds=60)
    for text in ("a", "ab", ""):
        assert await adapter.show(Target(GROUP, "key"), Progress(text)) == ""
    assert [method for method, _ in fake.requests] == ["getMe", "sendMessage"]


async def test_a_crowd_is_answered_without_flooding(fake, adapter, reply):
    async def turn(user):
        await adapter.show(direct(user), Progress("h"))
        await reply(direct(user), "hello")

    await asyncio.gather(*map(turn, range(1, 46)))
    assert (len(fake.sent), fake.floods) == (45, 0)


@pytest.mark.parametrize(
    ("code", "description", "kind"),
    [
        (403, "Forbidden: bot was blocked by the user", Refused),
        (400, "Bad Request: TOPIC_CLOSED", Refused),
        (500, "Internal Server Error", TryAgain),
    ],
)
async def test_failures_say_whether_to_try_again(fake, reply, code, description, kind):
    fake.fail("sendMessage", code, description)
    with pytest.raises(kind):
        await reply(direct(), "hello")
    assert len(fake.calls("sendMessage")) == 1


async def test_a_reply_follows_a_group_that_became_a_supergroup(fake, reply):
    fake.fail("sendMessage", 400, "Bad Request: upgraded", migrate_to_chat_id=int(fake.group_id(2)))
    await reply(Target(GROUP, "key"), "hello")
    assert fake.texts(group=2) == ["hello"]


async def test_pictures_go_as_photos_or_else_as_files(fake, adapter):
    chart = Upload("größe 1.png", b"png", "image/png")
    await adapter.upload(direct(), chart)
    assert not fake.calls("sendDocument")
    fake.fail("sendPhoto", 400, "Bad Request: PHOTO_INVALID_DIMENSIONS")
    await adapter.upload(direct(), replace(chart, name="two\r\nlines.png"))
    assert fake.uploads(user=1) == [("größe 1.png", b"png"), ("two lines.png", b"png")]


async def test_an_upload_over_the_limit_is_refused_unsent(fake, adapter):
    with pytest.raises(Refused, match="50 MB"):
        await adapter.upload(direct(), Upload("big.bin", bytes(50_000_001), ""))
    assert not fake.calls("sendDocument")


async def test_a_download_stops_at_the_limit_whatever_size_was_claimed(fake, adapter):
    fake.files["big"] = bytes(2001)
    with pytest.raises(Refused, match="limit"):
        await adapter.download(Attachment("file", "big", "big", size=2001), 2000)
    assert not fake.calls("getFile")
    with pytest.raises(Refused, match="limit"):
        await adapter.download(Attachment("file", "big", "big"), 2000)
    assert len(await adapter.download(Attachment("file", "big", "big"), 2001)) == 2001
    with pytest.raises(Refused):
        await adapter.download(Attachment("file", "gone", "gone"), 2000)


async def test_long_addresses_do_not_push_a_message_over_the_byte_limit(fake, reply):
    await reply(direct(), " ".join(f"[{n}](https://example.org/{'a' * 600})" for n in range(70)))
    words = " ".join(fake.texts(user=1)).split()
    assert [word for word in words if word.isdigit()] == [str(n) for n in range(70)]


async def test_drafts_keep_to_a_chats_limit_and_hold_up_no_other_chat(fake, monkeypatch):
    monkeypatch.setattr("adapters.telegram.adapter.ALL_CHATS", None)  # or that is reached first
    adapter = fake.adapter()
    await adapter.open()
    for length in range(1, 31):
        await adapter.show(direct(), Progress("a" * length))
    await adapter.show(direct(2), Progress("b"))
    await adapter.close()
    assert len(fake.drafts[1]) >= 20 and len(fake.drafts[2]) == 1 and fake.refusals == []
