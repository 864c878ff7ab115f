from dataclasses import replace

import pytest

from adapters.discord.content import WITHHELD
from adapters.errors import Refused
from adapters.messages import Command
from tests.fakes.discord import BOT_ROLE, CREATE_THREADS, FORUM, GUILD, MODERATORS, VIEW, Said

PICTURE = ("pear.png", "image/png", b"pear")


async def test_a_mention_opens_a_thread_in_which_the_talk_goes_on(
    fake, inbox, hear, reply, answering
):
    said = await fake.say(1, "what is for   lunch?", group=1)
    question = await inbox.next()
    assert (question.opens_thread, question.chat.thread) == (True, said.id)
    await reply(answering(question), "Soup")
    assert fake.channels[said.id]["name"] == "what is for lunch?"
    assert fake.texts(group=1, thread=said) == ["Soup"]
    follow_up = await hear(2, "which soup?", group=1, thread=said, mention=False)
    assert (follow_up.addressed, follow_up.chat) == (True, question.chat)
    assert not (await hear(2, "hello", group=1, thread=7, mention=False)).addressed


async def test_without_the_permission_it_answers_in_the_channel(fake, hear, reply, answering):
    await fake.add_channel(1, deny=CREATE_THREADS)
    question = await hear(1, "hello", group=1)
    assert (question.opens_thread, question.chat.thread) == (False, "")
    await reply(answering(question), "Soup or salad?")
    (sent,) = fake.sent(group=1)
    assert sent["message_reference"]["message_id"] == question.id
    answer = await hear(1, "soup", group=1, mention=False, reply_to=Said(sent["id"], ""))
    assert (answer.addressed, answer.chat) == (True, question.chat)
    assert (answer.reply_to.text, answer.reply_to.from_assistant) == ("Soup or salad?", True)


async def test_threads_can_be_turned_off(fake, adapter, inbox, connect):
    adapter._threads = False
    await connect()
    await fake.say(1, "hello", group=1)
    assert (await inbox.next()).chat.thread == ""


async def test_who_can_read_a_chat(fake, hear):
    await fake.add_channel(2, deny=VIEW)
    await fake.add_channel(3, deny=VIEW, deny_to=MODERATORS)
    await fake.add_thread(1, 5, private=True)
    places = [(1, None), (1, 4), (1, 5), (2, None), (3, None)]
    chats = [(await hear(1, "hi", group=group, thread=thread)).chat for group, thread in places]
    assert [chat.public for chat in chats] == [True, True, False, False, False]
    assert [chat.private_thread for chat in chats] == [False, False, True, False, False]
    assert {chat.workspace for chat in chats} == {GUILD}


async def test_roles_are_known_in_a_server_and_in_a_direct_chat(fake, hear):
    fake.strangers.add(fake.user_id(3))
    in_server = (await hear(1, "hello", group=1, moderator=True)).sender
    direct = (await hear(2, "hello", moderator=True)).sender
    assert set(in_server.roles) == set(direct.roles) == {GUILD, MODERATORS}
    assert (in_server.moderator, direct.moderator) == (True, False)
    assert (await hear(3, "hello")).sender.roles == ()


async def test_mentions_read_as_names_but_commands_get_ids(fake, hear):
    await hear(2, "hello", group=1, name="Tobin")
    tobin = fake.user_id(2)
    channel = fake.group_id(1)
    text = f"<@&{BOT_ROLE}> ask <@{tobin}> or <@&{MODERATORS}> in <#{channel}> <:leaf:123>"
    message = await hear(1, text, group=1, mention=False)
    assert (message.text, message.addressed) == (
        "ask @Tobin or @Moderators in #group-1 :leaf:",
        True,
    )
    typed = await hear(1, f"!block <@{tobin}>", group=1)
    assert (typed.command, typed.opens_thread) == (Command("block", tobin), False)


async def test_notices_and_link_previews_are_not_passed_on(fake, inbox, hear):
    said = await fake.say(1, "https://example.org", group=1)
    await inbox.next()
    await fake.unfurl(said)
    await fake.say(1, "", group=1, mention=False, type=6)  # a pin
    assert (await hear(1, "next", group=1)).text == "next"


async def test_a_purge_is_one_deletion_for_each_message(fake, inbox, hear):
    said = [await fake.say(1, text, group=1, thread=4) for text in ("one", "two")]
    await fake.delete(*said)
    events = [await inbox.next() for _ in range(4)][2:]
    assert [(event.chat.id, event.id, event.text) for event in events] == [
        (fake.group_id(1), one.id, None) for one in said
    ]


async def test_the_rest_of_a_paste_follows_its_first_piece(hear):
    first = await hear(1, "a" * 1950, group=1)
    other = await hear(2, "meanwhile", group=1, mention=False)
    rest = await hear(1, "b" * 900, group=1, mention=False)
    later = await hear(1, "unrelated", group=1, mention=False)
    assert (first.expects_more, rest.expects_more) == (True, False)
    assert (rest.chat, rest.addressed) == (first.chat, True)
    assert not (other.addressed or later.addressed)


async def test_without_the_content_intent_mentions_still_work(fake, inbox, connect):
    fake.message_content = False
    await connect()
    assert "Message Content Intent" in inbox.advice
    await fake.say(1, "unreadable", group=1, mention=False)
    await fake.say(1, f"<@&{BOT_ROLE}> hello", group=1, mention=False)
    await fake.say(1, "hello", group=1)
    assert (await inbox.next()).attachments == (WITHHELD,)
    assert (await inbox.next()).text == "hello"


async def test_a_reply_brings_the_picture_that_it_asks_about(fake, adapter, inbox, hear):
    said = await fake.say(2, "", group=1, mention=False, files=[PICTURE])
    await inbox.next()
    message = await hear(1, "ripe?", group=1, reply_to=said)
    assert message.reply_to.sender.id == fake.user_id(2)
    assert await adapter.download(message.reply_to.attachments[0], 100) == b"pear"


async def test_the_pictures_of_cards_are_fetched_from_discords_copy(fake, adapter, hear):
    def copy(content):
        file = fake._attach("chart.png", "image/png", content)
        proxy_url = f"{fake.api_url}/files/{file['id']}?hm={fake.signature}"
        return {"url": "https://a.example/chart.png", "proxy_url": proxy_url}

    page = {"type": "article", "title": "News", "thumbnail": copy(b"logo")}
    embeds = [{"type": "rich", "image": copy(b"chart")}, page]
    gallery = {"type": 12, "items": [{"media": copy(b"pear"), "description": "A pear"}]}
    message = await hear(1, "", embeds=embeds, components=[gallery])
    assert [await adapter.download(one, 100) for one in message.attachments] == [b"chart", b"pear"]
    assert message.text == "[Link preview]\n> News\n[Picture: A pear]"
    assert (await hear(1, "hidden", embeds=embeds, flags=1 << 2)).text == "hidden"


async def test_a_file_has_the_name_that_people_see(fake, hear):
    attach = fake._attach
    fake._attach = lambda *file: attach(*file) | {"title": "議事録"}
    message = await hear(1, "", files=[("4f1c.pdf", "application/pdf", b"%PDF")])
    assert message.attachments[0].name == "議事録.pdf"


async def test_a_card_of_an_odd_shape_is_named_and_the_words_are_kept(hear):
    message = await hear(1, "look", embeds=[{"type": "rich", "image": {"url": "https://[x"}}])
    assert message.text == "look"
    assert [one.name for one in message.attachments] == ["part of an unknown kind"]


@pytest.mark.parametrize(
    "beside",
    [
        {"type": 99},
        {"type": 17, "components": [{"type": 99}]},
        {"type": 9, "components": [], "accessory": {"type": 99}},
    ],
)
async def test_an_unknown_component_is_named_beside_known_ones(hear, beside):
    message = await hear(1, "", components=[{"type": 10, "content": "Hello"}, beside])
    assert message.text.startswith("Hello")
    assert [one.name for one in message.attachments] == ["component"]


async def test_people_in_a_card_are_named(fake, adapter, inbox, hear):
    card = {"type": "rich", "description": f"<@{fake.user_id(7)}> beat <@5>"}
    await fake.say(2, "", group=1, thread=4, mention=False, embeds=[card])
    await inbox.next()
    message = await hear(1, "who won?", group=1, thread=4, embeds=[card])
    earlier = await adapter.earlier(message, 5)
    assert "@user7 beat @5" in message.text
    assert "@user7 beat @5" in earlier[-1].text


async def test_a_card_is_read_though_its_people_cannot_be_named(fake, hear):
    user_id = fake.user_id(7)
    fake.fail("GET", f"/users/{user_id}", 403)
    message = await hear(1, "", embeds=[{"type": "rich", "description": f"<@{user_id}> won"}])
    assert f"@{user_id} won" in message.text


async def test_a_reply_to_a_notice_says_which(fake, hear):
    joined = await fake.say(2, "", group=1, mention=False, type=7)
    message = await hear(1, "say hello", group=1, reply_to=joined)
    assert message.reply_to.text == "[Notice: new member]"


async def test_an_expired_address_is_renewed_while_the_message_exists(fake, adapter, inbox, hear):
    said = await fake.say(1, "", files=[PICTURE])
    (file,) = (await inbox.next()).attachments
    fake.signature = "second"
    assert await adapter.download(file, 100) == b"pear"
    await fake.delete(said)
    with pytest.raises(Refused):
        await adapter.download(file, 100)


async def test_files_are_fetched_only_from_discord(fake, adapter, hear):
    (file,) = (await hear(1, "", files=[PICTURE])).attachments
    # The same server under another name, so a missing check would show as a download.
    elsewhere = replace(file, reference=file.reference.replace("127.0.0.1", "localhost"))
    with pytest.raises(Refused, match="own servers"):
        await adapter.download(elsewhere, 100)


async def test_earlier_is_the_starter_and_the_end_of_the_thread(fake, adapter, inbox, connect):
    starter = await fake.say(1, "Lunch?", group=1, mention=False)
    await fake.say(1, "elsewhere", group=1, mention=False)
    await fake.add_thread(1, 4, starter=starter)
    for text in ("soup", "salad", "stew"):
        await fake.say(2, text, group=1, thread=4, mention=False)
    await connect()
    await fake.say(1, "summarise", group=1, thread=4)
    while (message := await inbox.next()).text != "summarise":
        pass
    assert [one.text for one in await adapter.earlier(message, 3)] == ["Lunch?", "salad", "stew"]
    assert len(await adapter.earlier(message, 50)) == 4


async def test_a_forum_post_is_a_thread(fake, adapter, inbox, hear, reply, answering):
    await fake.add_channel(1, kind=FORUM)
    await fake.add_post(2, "My beans wilt", group=1, thread=4)
    await inbox.next()
    message = await hear(1, "why?", group=1, thread=4)
    assert [one.text for one in await adapter.earlier(message, 9)] == ["My beans wilt"]
    await reply(answering(message), "Water")
    assert fake.texts(group=1, thread=4) == ["Water"]
