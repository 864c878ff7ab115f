"""The installed program, run from elsewhere. RAPPORT_TEST_PROGRAM names another copy to try."""

import asyncio
import contextlib
import json
import os
import pty
import re
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE

import aiohttp
import pytest

from gateway.config.editing import set_keys
from tests.fakes.loopback import until
from tests.fakes.model import KEY

PROGRAM = os.environ.get("RAPPORT_TEST_PROGRAM") or Path(sys.executable).with_name("rapport")


@pytest.fixture
def started(tmp_path):
    @contextlib.asynccontextmanager
    async def start(*arguments, **streams):
        process = await asyncio.create_subprocess_exec(
            PROGRAM, *arguments, cwd=tmp_path, start_new_session=True, **streams
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.terminate()
            await process.wait()

    return start


@pytest.fixture
def rapport(started):
    async def run(*arguments):
        async with started(*arguments, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as process:
            out, errors = (raw.decode() for raw in await process.communicate())
        assert "Traceback" not in errors
        return process.returncode, out, errors

    return run


@pytest.mark.parametrize("command", [(), ("run",)])
async def test_no_key_and_no_terminal_names_both_ways_on(rapport, command):
    code, _, errors = await rapport(*command)
    assert code == 78
    assert "ANTHROPIC_API_KEY" in errors
    assert "model.base_url" in errors


async def test_a_broken_config_is_one_line(bot, rapport):
    bot.config_file.write_text("display:\n\tpersonality: x")
    message = f"{bot.config_file}, line 2: YAML allows no tab here. Use spaces.\n"
    assert await rapport("run") == (78, "", message)


async def test_an_unusable_home_is_named(rapport, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RAPPORT_HOME", str(tmp_path / "file/home"))
    code, _, errors = await rapport("run")
    assert code == 78
    assert str(tmp_path / "file/home") in errors


async def test_an_ascii_locale_can_show_any_text(bot, rapport, monkeypatch):
    (bot.path / "SOUL.md").write_bytes("Café".encode())
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Caf\\xe9" in (await rapport("prompt"))[1]


async def test_quick_commands_load_no_heavy_library(bot, rapport, monkeypatch):
    (bot.path / "SOUL.md").write_text("BASE VOICE")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    for command in ("backup b.zip --json", "restore b.zip -p copy --json", "-p copy prompt --json"):
        code, out, imports = await rapport(*command.split())
        assert code == 0
        loaded = set(re.findall(r"(?m)\| +(\w+)$", imports))
        assert "pydantic" in loaded
        assert not loaded & {"anthropic", "discord", "telegram", "slack_bolt", "honcho"}
        report = json.loads(out)
    assert report["layers"][0]["text"] == "BASE VOICE"


@pytest.mark.parametrize("command", ["--help", "status", "people"])
async def test_looking_at_a_bot_loads_no_model_or_platform(bot, rapport, monkeypatch, command):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    code, _, imports = await rapport(command)
    assert code == 0
    loaded = set(re.findall(r"(?m)\| +(\w+)$", imports))
    assert "argparse" in loaded
    assert not loaded & {"anthropic", "discord", "telegram", "slack_bolt", "slack_sdk", "honcho"}


async def test_a_bot_starts_from_the_environment_and_goes_back_to_a_backup(
    bot, claude, platforms, started, rapport, monkeypatch
):
    telegram = platforms["telegram"]
    for name, value in (claude.env | telegram.env).items():
        monkeypatch.setenv(name, value)
    set_keys(bot, {"platforms.telegram.allow": "everyone", "health.port": "none"})

    async def exchange(marker):
        await telegram.say(1, marker)
        await until(lambda: f"Noted. {marker}" in telegram.texts(user=1), 120)

    async with started(stdin=DEVNULL) as process:
        await exchange("MSG1X")
        assert (await rapport("backup", "b.zip"))[0] == 0
        await exchange("MSG2X")
    assert process.returncode == 0
    assert KEY in bot.env_file.read_text()
    assert (await rapport("restore", "b.zip", "--force"))[0] == 0
    async with started("run", stdin=DEVNULL):
        await exchange("MSG3X")
    assert "MSG1X" in claude.turns[-1].text
    assert "MSG2X" not in claude.turns[-1].text


async def test_the_demo_has_its_data_pages_and_style_sheet(started):
    async with started("demo", stdin=DEVNULL, stdout=PIPE) as process:
        link = await anext(line async for line in process.stdout if b"/sign-in/" in line)
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
            page = await browser.post(link.decode().strip())
            assert "#seed-swap" in await page.text()
            assert (await browser.get(page.url.with_path("/static/style.css"))).status == 200
    assert process.returncode == 0


async def test_the_first_run_in_a_terminal_asks_and_then_chats(bot, claude, started):
    set_keys(bot, {"health.port": "none"})
    ours, theirs = pty.openpty()
    screen, loop = bytearray(), asyncio.get_running_loop()
    loop.add_reader(ours, lambda: screen.extend(os.read(ours, 65536)))

    async def answer(cue, typed):
        await until(lambda: cue.encode() in screen, 120)
        os.write(ours, typed.encode())

    try:
        async with started(stdin=theirs, stdout=theirs, stderr=theirs):
            await answer("API key or address", f"{KEY}\n")
            await answer("Bot token (", "\n")
            await answer("this is the terminal chat", "hello MSG1X\n")
            await until(lambda: b"Noted. MSG1X" in screen, 120)
    finally:
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)
    assert KEY.encode() not in screen
    manifest = re.search(r"/\S+slack-manifest\.yaml", screen.decode())[0]
    assert "oauth_config" in Path(manifest).read_text()
