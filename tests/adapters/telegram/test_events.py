import pytest
from hypothesis import given
from hypothesis import strategies as st
from telegram import Update, User

from adapters.errors import Refused
from adapters.messages import Command, Revision, Target
from adapters.telegram.events import read_update
from tests.fakes.shapes import CHECKLIST, paragraph, rich
from tests.fakes.telegram import BOT, written

PICTURE = ("pear.jpg", "image/jpeg", b"pear")
FILE = {"file_id": "f", "file_unique_id": "f"}
SIZED = FILE | {"width": 1, "height": 1}
STICKER = SIZED | {"type": "regular", "is_animated": False, "is_video": False}
FORWARDED = {"type": "hidden_user", "date": 1, "sender_user_name": "Tobin"}


async def test_a_direct_message_names_its_account_and_chat(fake, adapter, hear):
    message = await hear(101, "hello", name="Mira")
    assert (message.sender.account, message.sender.name) == (fake.account(101), "Mira")
    assert message.addressed
    assert message.chat == await adapter.direct_chat(message.sender)


@pytest.mark.parametrize(
    ("typed", "text", "addressed", "command"),
    [
        ("good morning", "good morning", False, None),
        ("@Rapport_Bot, hello", "hello", True, None),
        ("🌿🌿 ask @rapport_bot about it", "🌿🌿 ask about it", True, None),
        ("@rapport_bot", "", True, None),
        ("@rapport_bot2 hello", "@rapport_bot2 hello", False, None),
        ("me@rapport_bot", "me@rapport_bot", False, None),
        ("/new", "/new", True, Command("new")),
        ("/New@rapport_bot now", "/New now", True, Command("new", "now")),
        ("@rapport_bot /new", "/new", True, Command("new")),
        ("/new@other_bot", "/new@other_bot", False, None),
        ("/roll", "/roll", False, None),
        ("/roll@rapport_bot", "/roll", True, Command("roll")),
        ("try /new@rapport_bot", "try /new@rapport_bot", False, None),
    ],
)
async def test_what_is_meant_for_the_bot_in_a_group(hear, typed, text, addressed, command):
    message = await hear(1, typed, group=1, mention=False)
    assert (message.text, message.addressed, message.command) == (text, addressed, command)


@pytest.mark.parametrize(
    ("typed", "command"),
    [("/foo", Command("foo")), ("/start abc", Command("start", "abc")), ("/etc/passwd", None)],
)
async def test_commands_in_a_direct_chat(hear, typed, command):
    assert (await hear(1, typed)).command == command


async def test_a_command_that_is_forwarded_or_set_as_code_is_not_run(hear):
    forwarded = await hear(1, "/new", forward_origin=FORWARDED)
    code = await hear(1, "/new", entities=[{"type": "code", "offset": 0, "length": 4}])
    assert (forwarded.command, code.command) == (None, None)
    assert forwarded.text == "[Forwarded from Tobin]\n/new"


@pytest.mark.parametrize("files", [[], [PICTURE]])
async def test_an_unknown_part_is_named_beside_a_known_one_but_a_new_flag_is_not(hear, files):
    message = await hear(1, "look", files=files, hologram={"id": 1}, is_boosted=True)
    unreadable = [one.name for one in message.attachments if one.kind == "unsupported"]
    assert (message.text, unreadable) == ("look", ["hologram"])
    assert len(message.attachments) == len(files) + 1


async def test_code_and_quotations_are_set_apart_except_in_a_command(hear):
    quotation = {"type": "blockquote", "offset": 0, "length": 6}
    code = {"type": "pre", "offset": 12, "length": 3, "language": "py"}
    message = await hear(1, "🌿 a\nb\nwhy?\nx=1", entities=[quotation, code])
    assert message.text == "> 🌿 a\n> b\nwhy?\n```py\nx=1\n```"
    name = {"type": "bot_command", "offset": 0, "length": 4}
    command = await hear(1, "/new abc", entities=[name, code | {"offset": 5}])
    assert command.command == Command("new", "abc")


async def test_a_reply_to_the_bot_is_addressed_unless_it_commands_another(fake, adapter, hear):
    first = await hear(1, "hello", group=1)
    await adapter.send(Target(first.chat, "key"), 0, "Soup or salad?")
    options = {"group": 1, "mention": False, "reply_to": fake.last_reply()}
    reply = await hear(1, "soup", **options)
    assert reply.addressed
    assert (reply.reply_to.text, reply.reply_to.from_assistant) == ("Soup or salad?", True)
    assert reply.chat == first.chat  # the General topic, although the reply has a thread id
    assert not (await hear(1, "/pin@other_bot", **options)).addressed


async def test_a_quote_is_the_selected_part_and_brings_its_picture(fake, inbox, adapter, hear):
    said = await fake.say(2, "pears and plums", group=1, mention=False, files=[PICTURE])
    await inbox.next()
    message = await hear(1, "ripe?", group=1, reply_to=said, quote={"text": "pears", "position": 0})
    assert (message.reply_to.text, message.reply_to.sender.id) == ("pears", "2")
    assert await adapter.download(message.reply_to.attachments[0], 100) == b"pear"


async def test_topics_are_separate_conversations(hear):
    messages = [await hear(1, "hello", group=1, thread=topic) for topic in (12, 34, None)]
    assert [message.chat.thread for message in messages] == ["12", "34", ""]
    assert [message.reply_to for message in messages] == [None] * 3


async def test_an_edit_is_a_revision(fake, inbox, hear):
    said = await fake.say(1, "soup", group=1)
    message = await inbox.next()
    await fake.edit(said, "@rapport_bot salad")
    assert await inbox.next() == Revision(message.chat, said.id, "salad")


async def test_an_album_is_marked_and_keeps_the_full_size_pictures(fake, inbox, adapter, hear):
    album = [await hear(1, "which is ripest?", files=[PICTURE] * 3)]
    album += [await inbox.next(), await inbox.next()]
    assert [message.text for message in album] == ["which is ripest?", "", ""]
    assert all(message.expects_more and message.album == album[0].album != "" for message in album)
    assert [await adapter.download(m.attachments[0], 100) for m in album] == [b"pear"] * 3


async def test_only_a_message_near_the_limit_expects_more(hear):
    pieces = ["a" * 4096, "🌿" * 2048, "b" * 900]
    assert [(await hear(1, piece)).expects_more for piece in pieces] == [True, True, False]


async def test_voice_notes_and_documents(adapter, hear):
    (voice,) = (await hear(1, "", voice=(b"OggS", 3))).attachments
    assert (voice.kind, voice.seconds, voice.media_type) == ("voice", 3, "audio/ogg")
    assert await adapter.download(voice, 100) == b"OggS"
    (pdf,) = (await hear(1, "", files=[("plan.pdf", "application/pdf", b"%PDF")])).attachments
    assert (pdf.kind, pdf.name, pdf.media_type, pdf.size) == (
        "file",
        "plan.pdf",
        "application/pdf",
        4,
    )


@pytest.mark.parametrize(
    ("fields", "kind", "name"),
    [
        ({"audio": FILE | {"duration": 9, "file_name": "memo.m4a"}}, "voice", "memo.m4a"),
        ({"sticker": STICKER}, "file", "sticker.webp"),
        ({"sticker": STICKER | {"is_video": True}}, "unsupported", "sticker"),
        ({"rich_message": rich({"type": "photo", "photo": [SIZED]})}, "file", "photo.jpg"),
        ({"rich_message": rich({"type": "hologram"})}, "unsupported", "hologram"),
        ({"rich_message": rich(paragraph({"type": "sparkle"}))}, "unsupported", "sparkle"),
        ({"live_photo": SIZED | {"duration": 1, "photo": [SIZED]}}, "file", "photo.jpg"),
        ({"video_note": FILE | {"length": 1, "duration": 1}}, "unsupported", "video message"),
        (
            {"animation": FILE | {"width": 1, "height": 1, "duration": 1}, "document": FILE},
            "unsupported",
            "GIF",
        ),
    ],
)
async def test_other_kinds_of_message(hear, fields, kind, name):
    (attachment,) = (await hear(1, "", **fields)).attachments
    assert (attachment.kind, attachment.name) == (kind, name)


async def test_joins_echoes_and_channel_inboxes_are_not_passed_on(fake, hear):
    await fake.say(1, "", group=1, mention=False, new_chat_members=[BOT])
    await fake.say(BOT["id"], "my own words", group=1, bot=True)
    await fake.say(1, "hello", chat={"id": -5, "type": "supergroup", "is_direct_messages": True})
    other_bot = await hear(9, "beep", group=1, bot=True)
    assert (other_bot.text, other_bot.sender.is_bot) == ("beep", True)


async def test_a_hidden_link_shows_its_address(hear):
    link = {"type": "text_link", "offset": 7, "length": 3, "url": "https://example.org/m"}
    message = await hear(1, "🌿 the map here", entities=[link])
    assert message.text == "🌿 the map (https://example.org/m) here"


async def test_struck_words_and_a_preview_without_its_link_are_shown(hear):
    struck = {"type": "strikethrough", "offset": 3, "length": 3}
    preview = {"url": "https://a.example/map"}
    message = await hear(1, "at six seven", entities=[struck], link_preview_options=preview)
    assert message.text == "at ~~six~~ seven\n[Link preview: https://a.example/map]"


async def test_a_rich_message_can_mention_the_bot(hear):
    name = {"type": "mention", "text": "@rapport_bot", "username": "rapport_bot"}
    sent = rich(paragraph([name, " hello"]))
    message = await hear(1, "", group=1, mention=False, rich_message=sent)
    assert (message.text, message.addressed) == ("hello", True)


async def test_a_reply_to_a_task_or_a_notice_says_which(fake, inbox, hear):
    tasks = await fake.say(2, "", checklist=CHECKLIST)
    await inbox.next()
    assert (await hear(2, "how?", reply_to=tasks, reply_to_checklist_task_id=2)).reply_to.text == (
        "Mulch"
    )
    renamed = await fake.say(2, "", group=1, mention=False, new_chat_title="Plots")
    reply = await hear(1, "why?", group=1, reply_to=renamed)
    assert reply.reply_to.text == "[Notice: new chat title, Plots]"


async def test_the_words_of_a_message_that_the_library_cannot_parse_are_kept(hear, caplog):
    message = await hear(1, "private words", poll={"of": "a newer shape"})
    assert message.text == "private words" and "private words" not in caplog.text
    assert [one.name for one in message.attachments] == ["part of the message"]


async def test_anonymous_senders_are_their_chats_and_have_no_direct_chat(fake, adapter, hear):
    group = {"id": int(fake.group_id(1)), "type": "supergroup", "title": "Garden"}
    channel = {"id": -1005, "type": "channel", "title": "News"}
    admin = (await hear(1087968824, "/new", group=1, bot=True, sender_chat=group)).sender
    news = (await hear(136817688, "/new", group=1, bot=True, sender_chat=channel)).sender
    assert (admin.id, admin.moderator, admin.is_bot) == (fake.group_id(1), True, False)
    assert (news.id, news.name, news.moderator, news.is_bot) == ("-1005", "News", False, False)
    for sender in (admin, news):
        with pytest.raises(Refused):
            await adapter.direct_chat(sender)


async def test_moderators_are_looked_up_only_for_commands_in_groups(fake, hear):
    await hear(1, "hello", group=1, moderator=True)
    await hear(1, "/new")
    assert not fake.calls("getChatMember")
    assert (await hear(1, "/new", group=1, moderator=True)).sender.moderator
    assert not (await hear(2, "/new", group=1)).sender.moderator
    fake.fail("getChatMember", 502, "Bad Gateway")
    assert not (await hear(1, "/new", group=1, moderator=True)).sender.moderator


words = st.text(st.characters(codec="utf-8", exclude_characters="@/"), min_size=1).map(str.strip)


@given(words.filter(bool), words.filter(bool))
def test_removing_the_mention_keeps_every_other_character(before, after):
    head = {"message_id": 1, "date": 1, "chat": {"id": -1, "type": "group"}}
    author = {"from": {"id": 1, "is_bot": False, "first_name": "Mira"}}
    body = written(f"{before} @rapport_bot {after}")
    update = Update.de_json({"update_id": 1, "message": head | author | body})
    message = read_update(update, User.de_json(BOT), ())
    assert (message.text, message.addressed) == (f"{before} {after}", True)
