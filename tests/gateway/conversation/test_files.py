"""Files go to disk once, reach the model from there, and leave with their message."""

import asyncio
import base64
import json
import os
import random
import shutil

import pytest

from agent_core.attachments import room, store
from agent_core.model import uploads
from agent_core.model.blocks import FILE_GONE, with_data
from tests.fakes.loopback import until
from tests.fakes.model import Failure, blocks

ZIP = ("a.zip", "application/zip", b"PK\3\4\0\0\0\0")


def pdf(size, name="plan.pdf"):
    return (name, "application/pdf", b"%PDF-QUINCE" + random.Random(size).randbytes(size))


def files_in(request):
    content = [block for m in request.body["messages"] for block in blocks(m["content"])]
    return [base64.b64decode(block["source"]["data"]) for block in content if "source" in block]


async def send_album(world, user, text, files):
    await world.chat.say(user, text, files=files)
    await until(lambda: any(text in reply for reply in world.chat.texts(user=user)))
    await world.settled()
    return world.chat.texts(user=user)[-1]


async def test_files_of_any_length_arrive_whole_and_stay_out_of_redis(bot):
    files = [pdf(2 * uploads._CHUNK_BYTES + extra) for extra in (-11, 0, 1, 2**20)]
    await send_album(bot, 101, "MSG1X", files)
    await bot.ask(101, "and again")
    assert [files_in(turn) for turn in bot.model.turns] == [[raw for *_, raw in files]] * 2
    assert sorted(bot.files_with("%PDF-QUINCE")) == ["0"] * 4
    assert not bot.files_with(base64.b64encode(b"%PDF-QUIN").decode())


async def test_what_no_request_could_hold_is_left_out_and_both_sides_are_told(bot, monkeypatch):
    monkeypatch.setattr(room, "MAX_REQUEST_BYTES", 600_000)
    files = [pdf(300_000, "one.pdf"), pdf(300_001, "two.pdf"), pdf(190_000, "three.pdf"), pdf(9)]
    reply = await send_album(bot, 101, "MSG1X", files)
    (request,) = bot.model.turns
    assert files_in(request) == [files[0][2], files[3][2]]
    for name in ("two.pdf", "three.pdf"):
        assert name in reply and f'<file name="{name}">(It could not be read.' in request.newest
    assert "at most 0.45 MB" in reply


@pytest.mark.parametrize("incognito", [False, True])
async def test_neither_an_outage_nor_a_restart_downloads_a_file_again(bot, incognito):
    if incognito:
        await bot.ask(101, "/incognito")
    told_before = len(bot.chat.texts(user=101))
    bot.model.trouble = Failure(529, retry_after=0)
    await bot.chat.say(101, "MSG1X", files=[pdf(100), ZIP])
    await until(lambda: len(bot.chat.texts(user=101)) > told_before)
    await bot.stop()
    bot.model.trouble = None
    await bot.start()
    await until(lambda: "MSG1X" in bot.chat.texts(user=101)[-1])
    assert len(bot.chat.calls("getFile")) == 2
    assert files_in(bot.model.turns[-1]) == [pdf(100)[2]]
    assert "a.zip" in bot.chat.texts(user=101)[-1]


@pytest.mark.parametrize(
    ("before", "after"), [("", "/undo"), ("", "/new"), ("/incognito", "/new"), ("", "")]
)
async def test_a_file_goes_with_its_message_or_its_session(bot, before, after):
    if before:
        await bot.ask(101, before)
    await bot.ask(101, "look", files=[pdf(100)])
    assert bot.files_with("%PDF-QUINCE")
    await (bot.ask(101, after) if after else bot.go_idle())
    await until(lambda: not bot.files_with("%PDF-QUINCE"))


async def test_files_that_outlived_their_session_are_swept_up(bot, home):
    await bot.ask(101, "look", files=[pdf(100)])
    (folder,) = home.glob("places/*/files/*")
    stray = shutil.copytree(folder, folder.with_name("erased"))
    for each in (folder, stray):
        os.utime(each, (0, 0))
    await bot.restart()
    await until(lambda: not stray.exists())
    assert bot.files_with("%PDF-QUINCE") == ["0"]


async def test_waiting_for_memory_holds_up_nobody_without_files(bot):
    memory = bot.bot.runners["telegram"].deps.file_memory
    async with memory.holding(10**12):
        await bot.chat.say(101, "MSG1X", files=[pdf(100)])
        await bot.chat.say(102, "MSG2X")
        await until(lambda: bot.chat.texts(user=102))
        await asyncio.sleep(0.1)
        assert not bot.chat.calls("getFile")
    await until(lambda: bot.chat.texts(user=101) == ["Noted. MSG1X"])


def test_a_file_that_is_erased_before_its_request_goes_out_becomes_a_note(tmp_path):
    picture = with_data({"type": "image", "source": {"type": "base64"}}, tmp_path / "gone")
    request, sizes = uploads.measure_files({"messages": [{"role": "user", "content": [picture]}]})
    assert (request["messages"][0]["content"], sizes) == ([FILE_GONE], {})


def test_files_that_an_earlier_release_kept_are_still_given(home):
    picture = {"type": "image", "source": {"type": "base64", "data": "/9j/"}}
    kept = store.SessionFiles(home, "dm:a", "s")
    kept._listing("k").parent.mkdir(parents=True)
    for stored in ([picture] * 2, {"version": 2, "blocks": [picture] * 2, "tokens": 9600}):
        kept._listing("k").write_text(json.dumps(stored))
        references = kept.references("k")
        assert references == [{"type": "attached", "key": "k"}]
        assert kept.expand([references]) == [[picture] * 2]
