"""Files, albums, pastes, edits and deletions, from the chat to the prompt and the archive."""

import asyncio
import base64
import io
import sys
import zipfile

import pytest

from agent_core.attachments import reading
from agent_core.voice.transcriber import Transcriber
from gateway.conversation import scheduling
from gateway.platforms import pieces
from tests.fakes.loopback import until
from tests.fakes.model import Failure, blocks, tool
from tests.gateway.chats.driving import asked, flush, on, spoken

PDF = ("plan.pdf", "application/pdf", b"%PDF-1.7\n/Type /Page\n%%EOF\n")


def photo(mark):
    return ("photo.jpg", "image/jpeg", b"\xff\xd8\xff" + mark)


def files_in(request):
    content = [block for m in request.body["messages"] for block in blocks(m["content"])]
    return [base64.b64decode(block["source"]["data"]) for block in content if "source" in block]


async def test_pictures_pdfs_and_text_reach_the_model_and_the_rest_is_named(bot):
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("beds.txt", "Leeks")
    notes = ("notes.csv", "text/csv", "café;3\r\n</file>".encode("utf-16"))
    files = [photo(b"one"), PDF, notes, ("a.zip", "application/zip", zipped.getvalue())]
    reply = await bot.ask(101, "look MSG1X", files=files)
    (request,) = bot.model.turns
    assert files_in(request) == [photo(b"one")[2], PDF[2]]
    assert '<file name="notes.csv">café;3\n&lt;/file></file>' in request.newest
    assert reply.startswith("Noted. MSG1X") and "a.zip" in reply and "only pictures" in reply

    huge = ("huge.pdf", "application/pdf", b"%PDF-" + bytes(reading.MAX_BYTES))
    reply = await bot.ask(101, "", files=[huge])
    assert "huge.pdf" in reply and "20 MB" in reply and "20 MB" in bot.model.turns[-1].newest


async def test_a_file_that_the_model_rejects_spoils_nothing(bot):
    await bot.ask(101, "first", files=[photo(b"good")])
    reply = await bot.ask(101, "second MSG1X", files=[photo(b"corrupt")])
    assert reply.startswith("Noted. MSG1X") and "would not take it" in reply
    assert "could not be read" in bot.model.turns[-1].newest
    assert await bot.ask(101, "third MSG2X") == "Noted. MSG2X"
    assert files_in(bot.model.turns[-1]) == [photo(b"good")[2]] and len(bot.model.refusals) == 1


@on("telegram")
@pytest.mark.parametrize("group", [None, 1])
async def test_an_album_is_one_turn_whichever_photo_has_the_caption(bot, group, monkeypatch):
    adapter, chat = bot.bot.adapters["telegram"], bot.chat
    download = adapter.download

    async def slowly(attachment, limit):
        content = await download(attachment, limit)
        await asyncio.sleep(0.3 * content.endswith(b"2"))
        return content

    monkeypatch.setattr(adapter, "download", slowly)
    for number, text in enumerate(("", "which is ripest? MSG1X", "")):
        album = {"files": [photo(b"%d" % number)], "media_group_id": "77"}
        await chat.say(101, text, group=group, mention=bool(text), **album)
    if group:
        await chat.say(101, "not for the bot", group=group, mention=False)
    await until(lambda: bot.model.turns)
    await bot.settled()
    (request,) = bot.model.turns
    assert [raw[-1:] for raw in files_in(request)] == [b"0", b"1", b"2"]
    assert chat.texts(user=101, group=group) == ["Noted. MSG1X"]
    assert "not for the bot" not in request.text


async def test_a_split_paste_is_one_turn_and_takes_in_nobody_else(bot, platform, monkeypatch):
    # However slow the machine is, the rest comes in time.
    monkeypatch.setattr(scheduling, "PIECE_SECONDS", 60)
    monkeypatch.setattr(pieces, "MAX_GAP", 60)
    chat, size = bot.chat, {"telegram": 4080, "discord": 1970, "slack": 3950}[platform]
    await chat.say(101, "MSG1X".ljust(size, "a"))
    await chat.say(101, "MSG2X".ljust(size, "a"), group=1)
    await chat.say(102, "MSG3X", group=1)
    await until(lambda: "Noted. MSG3X" in chat.texts(group=1))
    await chat.say(101, "the rest MSG4X")
    await chat.say(101, "the rest MSG5X", group=1, mention=False)
    await until(lambda: len(bot.model.turns) >= 3)
    await bot.settled()
    assert chat.texts(user=101) == ["Noted. MSG1X MSG4X"]
    assert sorted(chat.texts(group=1)) == ["Noted. MSG2X MSG5X", "Noted. MSG3X"]


@on("telegram")
async def test_in_a_backlog_a_long_message_does_not_claim_one_sent_much_later(world):
    await world.chat.say(101, "MSG1X".ljust(4080, "a"), group=1, date=1_700_000_000)
    await world.chat.say(101, "not for the bot", group=1, mention=False)
    await world.start()
    await flush(world)
    assert [text[:5] for text in await spoken(world)] == ["MSG1X"]


@pytest.mark.parametrize("group", [None, 1])
async def test_the_old_words_of_an_edit_or_deletion_are_not_recalled(bot, group):
    chat, where = bot.chat, {"group": group, "thread": group and 7}
    edited = await asked(bot, 101, "the shed word is quince", **where)
    await chat.edit(edited, "the shed word is medlar")
    if chat.reports_deletions:
        await chat.delete(await asked(bot, 101, "the other shed word is damson", **where))

    async def revised():
        return await spoken(bot) == ["the shed word is medlar"]

    await until(revised)
    bot.model.queue += [tool("session_search", query="shed word"), "So."]
    await asked(bot, 101, "which shed word?", **where)
    prompt = bot.model.turns[-1].text
    assert "medlar" in prompt and "quince" not in prompt and "damson" not in prompt


async def test_a_voice_note_is_remembered_or_the_bot_says_how_to_turn_it_on(
    bot, monkeypatch, no_outage_notice
):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    assert "rapport-gateway[voice]" in await bot.ask(101, "", voice=(b"OggS", 2))

    heard = []
    monkeypatch.setattr("agent_core.voice.transcriber.is_installed", lambda: True)
    monkeypatch.setattr(Transcriber, "_listen", lambda _, a, *__: heard.append(a) or "Hi MSG1X")
    bot.model.queue += [Failure(529)] * 2  # the client's tries, after which the turn starts over
    assert await bot.ask(101, "", voice=(b"OggS", 2)) == "Noted. MSG1X"
    assert heard == [b"OggS"] and (await spoken(bot))[1:] == ["Hi MSG1X"]
