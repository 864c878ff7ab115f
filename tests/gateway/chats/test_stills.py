"""Videos, GIFs and stickers reach the model as the one picture that the platform has of them."""

from adapters.discord import content
from agent_core.attachments import reading
from tests.gateway.chats.driving import on
from tests.gateway.chats.test_messages import files_in, photo

MIRA, TOBIN = 101, 102
STILL = photo(b"a cat")[2]
MP4 = b"\0\0\0\x18ftypmp42"
VIDEO = ("cat.mp4", "video/mp4", MP4, STILL)


def assert_both_know_of_the_still(bot, reply, name):
    assert f"only one still picture of {name}." in reply.replace("`", "")
    assert files_in(bot.model.turns[-1]) == [STILL]
    assert "one still of this video" in bot.model.turns[-1].newest


async def test_a_video_is_shown_by_its_still_however_large_it_is(bot, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 100)
    reply = await bot.ask(MIRA, "look", files=[("cat.mp4", "video/mp4", MP4 * 100, STILL)])
    assert_both_know_of_the_still(bot, reply, "cat.mp4")


async def test_a_video_that_is_replied_to_is_shown_by_its_still(bot):
    said = await bot.chat.say(TOBIN, "", files=[VIDEO], group=1, mention=False)
    reply = await bot.ask(MIRA, "what is this?", group=1, reply_to=said)
    assert_both_know_of_the_still(bot, reply, "cat.mp4")


async def test_a_video_without_a_still_is_named_to_both(bot):
    reply = await bot.ask(MIRA, "look", files=[("cat.mp4", "video/mp4", MP4)])
    assert "I couldn't read cat.mp4" in reply.replace("`", "")
    assert "could not be read" in bot.model.turns[0].newest


@on("discord")
async def test_a_still_is_fetched_after_its_address_has_expired(bot):
    said = await bot.chat.say(TOBIN, "", files=[VIDEO], group=1, mention=False)
    adapter = bot.bot.adapters["discord"]
    channel = adapter._discord.client.get_partial_messageable(int(said.channel))
    [still] = content.attachments_of(await channel.fetch_message(int(said.id)))
    bot.chat.signature = "renewed"
    assert await adapter.download(still, 1000) == STILL


@on("discord")
async def test_a_gif_from_the_picker_is_shown_by_its_still(bot):
    chat = bot.chat
    copy = f"{chat.api_url}/files/{chat._attach('', '', STILL)['id']}?hm={chat.signature}"
    gif = {
        "type": "gifv",
        "url": "https://gifs.example/cat",
        "thumbnail": {"url": "https://gifs.example/cat.png", "proxy_url": copy},
        "video": {"url": "https://gifs.example/cat.mp4"},
    }
    reply = await bot.ask(MIRA, "https://gifs.example/cat", embeds=[gif])
    assert_both_know_of_the_still(bot, reply, "animation.gif")


@on("discord")
async def test_a_sticker_is_shown_or_else_named_to_both(bot):
    assert await bot.ask(MIRA, "", sticker_items=[bot.chat.add_sticker("cat", STILL)]) == "Noted."
    assert files_in(bot.model.turns[0]) == [STILL]

    lottie = {"id": "1", "name": "wave", "format_type": 3}
    reply = await bot.ask(MIRA, "", sticker_items=[lottie])
    assert "I couldn't read sticker: wave" in reply.replace("`", "")
    assert "could not be read" in bot.model.turns[1].newest
