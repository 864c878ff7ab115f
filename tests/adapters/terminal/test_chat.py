import asyncio
import contextlib
import os
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prompt_toolkit.application import create_app_session

from adapters.errors import Refused
from adapters.messages import Command, Progress, Target, Upload
from adapters.terminal.adapter import CHAT, TerminalAdapter
from adapters.terminal.formatting import coloured
from adapters.terminal.pipe import LONGEST_LINE
from tests.fakes.loopback import until

COLOURS = re.compile(r"\x1b\[[\d;]*m")
UNASKED = Target(CHAT, "reminder")


@pytest.fixture
def piped(inbox, answering, tmp_path, monkeypatch):
    """Runs a whole chat over these bytes, echoing each line. Returns the messages."""

    async def run(content):
        (tmp_path / "in").write_bytes(content)
        adapter = TerminalAdapter()

        async def echo(message):
            inbox.events.append(message)
            await adapter.send(answering(message), 0, f"re: {message.text}")

        monkeypatch.setattr(inbox, "accept", echo)
        with (tmp_path / "in").open() as stdin, monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", stdin)
            await adapter.listen(inbox)
        return inbox.events

    return run


class Keyboard:
    """The far end of a pseudo-terminal."""

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.output = b""
        self.adapter = TerminalAdapter()

    def drain(self):
        self.output += os.read(self.descriptor, 65536)

    def press(self, keys):
        os.write(self.descriptor, keys.encode())

    async def sees(self, text):
        await until(lambda: text.encode() in self.output)


@pytest.fixture
def at_keyboard(inbox, monkeypatch):
    @contextlib.asynccontextmanager
    async def sit_down():
        far, near = os.openpty()
        monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
        monkeypatch.setenv("TERM", "xterm")
        with (
            os.fdopen(os.dup(near)) as stdin,
            os.fdopen(near, "w", encoding="utf-8") as stdout,
            monkeypatch.context() as patch,
            create_app_session(),
        ):
            patch.setattr(sys, "stdin", stdin)
            patch.setattr(sys, "stdout", stdout)
            keyboard = Keyboard(far)
            asyncio.get_running_loop().add_reader(far, keyboard.drain)
            keyboard.chat = asyncio.create_task(keyboard.adapter.listen(inbox))
            try:
                await keyboard.sees("/help")
                yield keyboard
            finally:
                keyboard.chat.cancel()
                await asyncio.wait([keyboard.chat])
                asyncio.get_running_loop().remove_reader(far)
        os.close(far)

    return sit_down


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_file_reads_the_same_however_it_was_saved(piped, capsys, encoding, ending):
    messages = await piped(ending.join(["/New now", "", "größe 🌿", "last"]).encode(encoding))
    assert [message.command for message in messages] == [Command("new", "now"), None, None]
    assert capsys.readouterr().out == "re: /New now\nre: größe 🌿\nre: last\n"


async def test_one_person_in_one_chat_with_ids_that_never_repeat(piped):
    await piped(b"hello\n/quit\nunread\n")
    cut_in_a_character = "\u00a0\nhello€".encode()[:-2]
    first, second = await piped(cut_in_a_character)
    assert (first.sender.account, second.text) == ("terminal:local", "hello\ufffd")
    assert first.id != second.id
    assert first.chat == second.chat == await TerminalAdapter().direct_chat(first.sender)


async def test_an_endless_line_is_refused(piped, capsys):
    assert await piped(b"a" * (2 * LONGEST_LINE)) == []
    assert "1,000,000 characters" in capsys.readouterr().err


async def test_a_piped_line_waits_for_its_own_reply(inbox, answering, monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, b"one\ntwo\n")
    os.close(writing)
    with os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        adapter = TerminalAdapter()
        chat = asyncio.create_task(adapter.listen(inbox))
        for _ in range(2):
            message = await inbox.next()
            await adapter.send(UNASKED, 0, "Water the beans")
            await asyncio.sleep(0.02)
            assert not (inbox.events or chat.done())
            await adapter.send(answering(message), 0, *adapter.render(""))
        await chat


async def test_a_reply_streams_and_is_rendered(at_keyboard, inbox, answering):
    async with at_keyboard() as keyboard:
        keyboard.press("ello\x01h\r")  # Ctrl-A goes to the start of the line
        message = await inbox.next()
        assert message.text == "hello"
        await keyboard.adapter.show(answering(message), Progress("**Pear**", "Searching"))
        await keyboard.sees("Pear")
        await keyboard.sees("Searching")
        await keyboard.adapter.send(answering(message), 0, "**Pear** tart")
        await keyboard.sees("\x1b[1mPear\x1b[0m tart")
        keyboard.press("\x04")
        await keyboard.chat


async def test_ctrl_c_stops_a_reply_and_keeps_what_was_typed(at_keyboard, inbox, answering):
    async with at_keyboard() as keyboard:
        keyboard.press("dropped\x03hello\rand \x03then\r")
        messages = [await inbox.next() for _ in range(3)]
        assert [message.text for message in messages] == ["hello", "/stop", "and then"]
        assert messages[1].command == Command("stop")


async def test_completion_and_a_paste_of_several_lines(at_keyboard, inbox):
    async with at_keyboard() as keyboard:
        keyboard.press("/pe\t pi\t\r\x1b[200~one\rtwo\x1b[201~\r")
        assert (await inbox.next()).command == Command("personality", "pirate")
        assert (await inbox.next()).text == "one\ntwo"
        keyboard.press("/quit\r")
        await keyboard.chat


ESCAPES = [
    "\x1b]0;title\x07",
    "\x9b2J",
    "\r",
    "\x08",
    "&#27;",
    "&#13;",
    "<http://a.example/%1b[2J>",
]


@given(
    st.lists(
        st.sampled_from([*ESCAPES, "`", "```\n", "\n", "**", "[a](", ")"]) | st.text(max_size=4),
        max_size=8,
    )
)
def test_the_only_escapes_are_colours(pieces):
    assert not re.search(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", COLOURS.sub("", coloured("".join(pieces)))
    )


async def test_escapes_are_inert_in_a_pipe_too(capsys):
    await TerminalAdapter().send(UNASKED, 0, "a\x1b[2Jb")
    assert capsys.readouterr().out == "a\ufffd[2Jb\n"


def test_nothing_is_hidden_or_cut_short():
    markdown = f"use List<Item>\n[map](https://example.org/m)\n\n|a|\n|-|\n|{'z' * 500}|"
    shown = COLOURS.sub("", coloured(markdown))
    assert re.search(r"List<Item>\nmap \(https://example.org/m\)", shown)
    assert shown.count("z") == 500


async def test_uploads_stay_in_the_folder_and_overwrite_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "me.json").write_text("mine")
    for name in ("me.json", "../me.json", ".profile", "", "🌿" * 300 + ".txt"):
        await TerminalAdapter().upload(UNASKED, Upload(name, b"new", ""))
    saved = {path.name: path.read_text() for path in tmp_path.iterdir()}
    new = ["me-2.json", "me-3.json", "profile", "file", "_" * 56 + ".txt"]
    assert saved == {"me.json": "mine"} | dict.fromkeys(new, "new")
    assert (tmp_path / "me-2.json").stat().st_mode & 0o777 == 0o600
    assert str(tmp_path / "me-2.json") in capsys.readouterr().out


async def test_an_upload_with_nowhere_to_go_names_the_fix(home, monkeypatch):
    monkeypatch.chdir(home)
    home.rmdir()
    with pytest.raises(Refused, match="a folder that you can write to"):
        await TerminalAdapter().upload(UNASKED, Upload("me.json", b"{}", ""))
