"""What people write on Slack, as the gateway gets it."""

import logging

import pytest

from adapters.errors import Refused
from adapters.messages import Attachment, Command, Revision, Sender, Target
from adapters.slack.listener import ANSWERED_ELSEWHERE, NOT_INVITED
from adapters.visible import MAX_CHARACTERS
from tests.fakes.shapes import TABLE, mrkdwn, rich_text, section
from tests.fakes.slack import BOT, TEAM


async def test_top_level_direct_messages_are_one_conversation(fake, adapter, gateway):
    first = await gateway.hear(1, "if a < b && c > d, &lt;", name="Mira")
    second = await gateway.hear(1, "and?")
    assert first.text == "if a < b && c > d, &lt;"
    assert (first.sender.account, first.sender.name) == (fake.account(1), "Mira")
    assert first.addressed and first.chat.direct and not first.chat.thread
    assert first.chat == second.chat == await adapter.direct_chat(first.sender)


async def test_a_thread_in_a_direct_chat_is_a_conversation_of_its_own(gateway):
    top = await gateway.hear(1, "one")
    aside = await gateway.hear(1, "two", thread="aside")
    assert aside.chat.direct and aside.chat.conversation != top.chat.conversation


async def test_a_mention_comes_twice_is_acknowledged_twice_and_is_stored_once(fake, gateway):
    message = await gateway.hear(1, "what grows in shade?", group=1)
    assert len(fake.acknowledged) == 2
    assert message.text == "what grows in shade?"
    assert message.addressed and message.opens_thread and message.chat.thread == message.id
    assert (message.chat.title, message.chat.workspace) == ("#group-1", TEAM)


async def test_a_retry_is_the_same_message(fake, gateway):
    said = await fake.say(1, "hello", group=1)
    first = await gateway.news()
    await fake.redeliver(said)
    assert await gateway.news() == first


async def test_a_retry_whose_first_delivery_never_came_is_stored(fake, gateway):
    sockets = fake._sockets
    fake._sockets = []
    said = await fake.say(1, "lost")
    fake._sockets = sockets
    await gateway.hear(1, "later")
    await fake.redeliver(said)
    assert [message.text for message in await gateway.news()] == ["lost"]


async def test_each_thread_is_a_conversation_and_all_of_it_is_passed_on(gateway):
    soup = await gateway.hear(1, "soup?", group=1, thread="soup")
    bread = await gateway.hear(1, "bread?", group=1, thread="bread")
    aside = await gateway.hear(2, "yes", group=1, thread="soup", mention=False)
    assert soup.chat == aside.chat != bread.chat
    assert soup.addressed and not soup.opens_thread and not aside.addressed


async def test_answering_or_sharing_the_bots_message_addresses_it(fake, adapter, gateway):
    chatter = await gateway.hear(1, "nice day", group=1, mention=False)
    assert not chatter.addressed and not chatter.chat.thread
    await adapter.send(Target(chatter.chat, "reminder"), 0, "Water the beans")
    assert await gateway.news() == []
    reply = fake.last_reply()
    assert (await gateway.hear(1, "done", group=1, thread=reply, mention=False)).addressed
    shared = await gateway.hear(2, "which?", group=1, reply_to=reply, mention=False)
    assert shared.addressed and shared.reply_to.from_assistant
    assert shared.reply_to.text == "Water the beans"


@pytest.mark.parametrize(
    ("text", "mention", "command"),
    [
        ("!new", False, Command("new")),
        ("!NEW", True, Command("new")),
        ("!allow <@U00000002>", False, Command("allow", "U00000002")),
        ("/nwe", True, Command("nwe")),
        ("!wow", True, None),
        ("/usr/bin is full", False, None),
    ],
)
async def test_typed_commands_work_as_the_first_word_in_a_thread(gateway, text, mention, command):
    message = await gateway.hear(1, text, group=1, thread="soup", mention=mention)
    assert message.command == command
    assert message.chat.thread and message.addressed == bool(mention or command)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("", Command("help")),
        ("ｎｅｗ", Command("new")),
        ("nwe", Command("nwe")),
        ("alow my boss", Command("alow", "my boss")),
        ("/new", Command("new")),
        ("/allow <@U00000002|tobin> <#C00000001|>", Command("allow", "U00000002 C00000001")),
    ],
)
async def test_the_slash_command_takes_a_verb(fake, gateway, text, command):
    said = await fake.command(1, text, group=1, moderator=True)
    (message,) = await gateway.news()
    assert (message.command, message.chat.id) == (command, fake.group_id(1))
    assert message.sender.moderator and fake.acknowledged[said.id] is None


async def test_a_command_in_a_chat_between_two_people_is_answered_in_private(fake, gateway):
    said = await fake.command(1, "me", channel="D0WITHTOBIN")
    (message,) = await gateway.news()
    assert message.chat.id == fake.dm_id(1)
    assert fake.acknowledged[said.id] == {"text": ANSWERED_ELSEWHERE}


async def test_a_command_where_the_bot_is_not_invited_says_so(fake, gateway):
    fake.add_channel(1, is_member=False)
    said = await fake.command(1, "new", group=1)
    assert await gateway.news() == []
    assert fake.acknowledged[said.id] == {"text": NOT_INVITED}


@pytest.mark.parametrize(
    ("kind", "fields", "public"),
    [
        ("channel", {}, True),
        ("channel", {"is_ext_shared": True}, False),
        ("group", {}, False),
        ("mpim", {}, False),
    ],
)
async def test_only_an_unshared_open_channel_is_public(fake, gateway, kind, fields, public):
    fake.add_channel(1, kind, **fields)
    chat = (await gateway.hear(1, "hello", group=1)).chat
    assert (chat.public, chat.direct) == (public, False)


async def test_an_admin_of_another_workspace_keeps_it_and_moderates_nothing(fake, gateway):
    fake.users[fake.user_id(2)] = {"team_id": "T0OTHER"}
    photo = [("a.png", "image/png", b"png")]
    sender = (await gateway.hear(2, "hi", group=1, moderator=True, files=photo)).sender
    assert (sender.account, sender.moderator) == ("slack:T0OTHER:U00000002", False)


async def test_people_are_looked_up_once_and_their_changes_are_followed(fake, gateway):
    await gateway.hear(1, "one", group=1, name="Mira", moderator=True)
    sender = (await gateway.hear(1, "two", group=1, name="Mira K")).sender
    assert (sender.name, sender.moderator) == ("Mira K", False)
    assert len(fake.calls("users.info")) == len(fake.calls("conversations.info")) == 1


async def test_markup_reads_as_people_see_it(gateway):
    await gateway.hear(2, "hi", name="Tobin")
    typed = (
        "<@U00000002> <@U0GONE> <#C1|seeds> <!here> <!subteam^S1|@growers> "
        "<http://a.example|a.example> <https://a.example/?x=1&amp;y=2|map> <mailto:a@b.c|a@b.c>"
    )
    assert (await gateway.hear(1, typed)).text == (
        "@Tobin @U0GONE #seeds @here @growers a.example [map](https://a.example/?x=1&y=2) a@b.c"
    )


async def test_other_bots_are_marked_and_notices_are_dropped(fake, gateway):
    assert (await gateway.hear(7, "ping", group=1, bot=True)).sender.is_bot
    hook = {"subtype": "bot_message", "bot_id": "B1", "username": "CI", "ts": "1900000000.000001"}
    cards = {"attachments": [{"fallback": "Build failed"}], "channel": fake.group_id(1)}
    await fake.deliver({"type": "message", **hook, **cards})
    await fake.say(1, f"<@{BOT}> has joined", group=1, mention=False, subtype="channel_join")
    await fake.deliver({"type": "reaction_added"})
    (message,) = await gateway.news()
    assert message.sender == Sender("slack", "B1", "CI", TEAM, is_bot=True)
    assert message.text == "Build failed"


async def test_edits_and_deletions_are_reported_but_link_previews_are_not(fake, gateway):
    said = await fake.say(1, "at six", group=1)
    root = await fake.say(1, "soup", group=1)
    await fake.say(2, "yes", group=1, thread=root)
    await gateway.news()
    await fake.unfurl(said)
    await fake.edit(said, "at seven")
    await fake.delete(said)
    await fake.delete(root)
    revisions = await gateway.news()
    assert all(isinstance(one, Revision) and one.chat.id == said.channel for one in revisions)
    found = [(one.id, one.text) for one in revisions]
    edited = "at seven\n[Link preview]\n> Example\n> A page"
    assert found == [(said.id, edited), (said.id, None), (root.id, None)]


async def test_the_rest_of_a_long_paste_follows_its_mention(fake, gateway):
    await fake.say(1, "x" * 3900, group=1)
    await fake.say(2, "meanwhile", group=1, mention=False)
    await fake.say(1, "the end", group=1, mention=False)
    start, other, end = await gateway.news()
    assert start.expects_more and end.addressed and end.chat == start.chat
    assert not other.addressed


async def test_a_message_of_an_unknown_shape_holds_up_nothing(fake, gateway, caplog):
    odd = {"type": "message", "channel": "D1", "user": "U1", "ts": "1.1", "text": "quince"}
    await fake.deliver(odd | {"files": 7})
    assert (await gateway.hear(1, "next")).text == "next"
    assert "unknown shape" in caplog.text and "quince" not in caplog.text


async def test_logs_hold_no_text_and_no_secret(adapter, gateway, caplog):
    caplog.set_level(logging.DEBUG)
    await gateway.stop()
    await gateway.restart()
    message = await gateway.hear(1, "quince")
    await adapter.send(Target(message.chat, "key"), 0, "quince")
    assert not any(word in caplog.text for word in ("quince", "xoxb", "xapp", "secret-ticket"))


async def test_earlier_gives_the_start_of_the_thread_and_its_latest(fake, adapter, gateway):
    fake.page_size = 3
    root = await fake.say(2, "Where shall we meet?", group=1, mention=False, name="Tobin")
    for number in range(8):
        await fake.say(3, f"idea {number}", group=1, thread=root, mention=False)
    await gateway.news()
    message = await gateway.hear(1, "summarise this thread", group=1, thread=root)
    await gateway.hear(3, "too late", group=1, thread=root, mention=False)
    quotes = await adapter.earlier(message, 3)
    assert [quote.text for quote in quotes] == ["Where shall we meet?", "idea 6", "idea 7"]
    assert quotes[0].sender.name == "Tobin"
    assert len(await adapter.earlier(message, 50)) == 9
    assert await adapter.earlier(await gateway.hear(1, "new topic", group=1), 50) == []


async def test_files_and_voice_clips_can_be_downloaded(adapter, gateway):
    files = [("plan.pdf", "application/pdf", b"%PDF"), ("page.html", "text/html", b"<p>")]
    found = (await gateway.hear(1, "", files=files, voice=(b"sound", 2.5))).attachments
    assert [(one.kind, one.seconds) for one in found] == [("file", 0), ("file", 0), ("voice", 2.5)]
    assert [await adapter.download(one, 5) for one in found] == [b"%PDF", b"<p>", b"sound"]


async def test_a_shared_channels_file_is_looked_up_and_a_list_is_unsupported(fake, gateway):
    file = fake._file("a.png", "image/png", b"png")
    stub = {"id": file["id"], "file_access": "check_file_info"}
    tasks = {"id": "F9", "mode": "list", "pretty_type": "List", "title": "Jobs"}
    event = {"type": "message", "channel": "D1", "user": "U1", "ts": "1.1"}
    await fake.deliver(event | {"files": [stub, tasks]})
    (message,) = await gateway.news()
    assert message.attachments == (
        Attachment("file", "a.png", file["id"], "image/png", 3),
        Attachment("unsupported", "list: Jobs"),
    )


async def test_a_canvas_is_downloaded_as_a_page(fake, adapter, gateway):
    canvas = fake._file("Plan", "text/html", b"<h1>Plan</h1>", mode="quip")
    sent = canvas | {"mimetype": "application/vnd.slack-docs"}
    await fake.deliver(
        {"type": "message", "channel": "D1", "user": "U1", "ts": "1.1"} | {"files": [sent]}
    )
    (message,) = await gateway.news()
    assert await adapter.download(message.attachments[0], 99) == b"<h1>Plan</h1>"


async def test_a_picture_block_is_fetched_only_if_it_is_slacks_own_file(fake, adapter, gateway):
    file = fake._file("a.png", "image/png", b"png")
    own = {"type": "image", "alt_text": "chart", "slack_file": {"id": file["id"]}}
    linked = {"type": "image", "alt_text": "map", "image_url": file["url_private_download"]}
    first, second = (await gateway.hear(1, "", blocks=[own, linked])).attachments
    assert await adapter.download(first, 9) == b"png"
    with pytest.raises(Refused, match="not on Slack's own servers"):
        await adapter.download(second, 9)


async def test_the_text_and_the_blocks_are_both_read_only_if_they_differ(gateway):
    bold = {"type": "text", "text": "潮", "style": {"bold": True}}
    steps = {
        "type": "rich_text_list",
        "style": "ordered",
        "indent": 1,
        "elements": [section("Dig")],
    }
    typed = [rich_text(section("満", bold, "です"), steps)]
    text = "満*潮*です\n    a. Dig"
    assert (await gateway.hear(1, text, blocks=typed)).text == text
    whole = [rich_text(section("Dig the bed, then sow"))]
    assert (await gateway.hear(1, "Dig the", blocks=whole)).text == "Dig the bed, then sow"
    alert = [{"type": "section", "text": mrkdwn("Disk is full on db1")}]
    assert (await gateway.hear(1, "Disk is full", blocks=alert)).text == "Disk is full on db1"
    assert (await gateway.hear(1, "Alert", blocks=alert)).text == "Alert\nDisk is full on db1"


async def test_a_links_address_is_kept_when_it_ends_like_its_label(gateway):
    message = await gateway.hear(1, "<https://a.example/pricing|pricing>")
    assert message.text == "[pricing](https://a.example/pricing)"


async def test_an_odd_block_or_too_much_text_is_named_and_the_rest_is_read(gateway):
    odd = await gateway.hear(1, "hello", blocks=[{"type": "table"}], attachments=[{"fields": 7}])
    assert odd.text == "hello"
    assert [one.name for one in odd.attachments] == ["part of an unknown kind", "card"]
    long = await gateway.hear(1, "", attachments=[{"text": "a" * 8000}] * 20)
    assert len(long.text) == MAX_CHARACTERS and "very long" in long.attachments[0].name


async def test_an_edit_to_a_table_alone_is_reported(fake, gateway):
    said = await fake.say(1, "see")
    await gateway.news()
    changed = {"attachments": [{"blocks": [TABLE]}], "edited": {"ts": "1900000000.000001"}}
    await fake._change(said.channel, said.id, changed)
    (revision,) = await gateway.news()
    assert revision.text.startswith("see\n| Crop |")


async def test_a_subtype_that_is_not_known_as_a_notice_is_read(gateway):
    assert (await gateway.hear(1, "hello", subtype="hologram_share")).text == "hello"


async def test_a_download_that_cannot_work_says_why(fake, adapter):
    file = fake._file("a.png", "image/png", b"12345")
    unsized = Attachment("file", "a.png", file["id"])
    with pytest.raises(Refused, match="over the limit of 4"):
        await adapter.download(unsized, 4)
    file["url_private_download"] = file["url_private_download"].replace("127.0.0.1", "localhost")
    with pytest.raises(Refused, match="not on Slack's own servers"):
        await adapter.download(unsized, 9)
    fake.scopes.remove("files:read")
    with pytest.raises(Refused, match="lacks files:read"):
        await adapter.download(unsized, 9)
