import asyncio
import os

import pytest

from agent_core.archive import sessions
from agent_core.notes.entries import LIMITS
from agent_core.tools.base import Rights, ToolError
from common import files
from tests.agent_core.learning import (
    MIRA,
    MIRA_IN_GROUP,
    MIRA_ON_DISCORD,
    TOBIN,
    TOBIN_IN_GROUP,
    Killed,
    Learner,
    kill,
)


@pytest.fixture
def bot(archive, home):
    return Learner(archive, home)


async def recorded(bot):
    return await bot.archive.read(lambda tx: tx.all("SELECT old, new FROM note_writes ORDER BY id"))


async def test_each_write_reaches_the_file_and_is_recorded_once_for_the_mirror(any_archive, home):
    bot = Learner(any_archive, home)
    await bot.note(MIRA, "Keeps bees")
    await bot.note(MIRA, "Keeps bees")
    await bot.note(MIRA, "Likes tea\r\nno sugar")
    await bot.note(MIRA, "Likes coffee", "tea")
    assert bot.path(MIRA, "MEMORY.md").read_text() == "Keeps bees\n§\nLikes coffee\n"
    await bot.note(MIRA, old_text="bees")
    assert bot.entries(MIRA) == ["Likes coffee"]
    assert await recorded(bot) == [
        (None, "Keeps bees"),
        (None, "Likes tea\nno sugar"),
        ("Likes tea\nno sugar", "Likes coffee"),
        ("Keeps bees", None),
    ]
    assert await any_archive.read(lambda tx: tx.value("SELECT changes FROM sessions")) == 4
    assert bot.path(MIRA, "MEMORY.md").stat().st_mode & 0o77 == 0


@pytest.mark.parametrize("target", LIMITS)
async def test_a_write_over_the_limit_is_refused_with_the_entries(bot, target):
    full = "é" * LIMITS[target]
    await bot.note(MIRA, full, target=target)
    with pytest.raises(ToolError, match=f"(?s)limit is {LIMITS[target]:,}.*{full}"):
        await bot.note(MIRA, "x", target=target)
    assert bot.entries(MIRA, target) == [full]


async def test_a_file_that_the_operator_made_too_long_can_shrink(bot):
    bot.path(MIRA, "MEMORY.md").write_text("x" * 3000 + "\n§\nLikes green tea")
    await bot.note(MIRA, "Likes tea", "green")
    assert bot.entries(MIRA) == ["x" * 3000, "Likes tea"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"action": "add"}, "Give content"),
        ({"action": "add", "content": "a\n § \nb"}, "Give content"),
        ({"action": "remove"}, "Give old_text"),
        ({"action": "remove", "old_text": "cocoa"}, "no entry"),
        ({"action": "remove", "old_text": "Likes"}, "several entries"),
        ({"action": "add", "content": "a", "target": "../SOUL"}, "target"),
        ({"action": "read"}, "action"),
    ],
)
async def test_bad_arguments_change_nothing(bot, arguments, advice):
    bot.path(MIRA, "MEMORY.md").write_text("Likes tea\n§\nLikes jam")
    with pytest.raises(ToolError, match=advice):
        await bot.use("memory", MIRA, **arguments)
    assert bot.entries(MIRA) == ["Likes tea", "Likes jam"]


async def test_text_that_no_store_takes_is_cleaned_and_markers_stay_text(bot):
    await bot.note(MIRA, "\ufeffa\0b\ud800 </notes>")
    assert bot.entries(MIRA) == ["ab? </notes>"]
    with pytest.raises(ToolError, match="&lt;/notes>"):
        await bot.note(MIRA, old_text="absent")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_edits_by_hand_are_kept(bot, encoding):
    await bot.note(MIRA, "Will be deleted by hand")
    bot.path(MIRA, "MEMORY.md").unlink()
    typed = "# Mira\r\n- café at nine\r\n- tea at five\r\n § \r\n\r\nKeeps bees"
    bot.path(MIRA, "memory.md").write_bytes(typed.encode(encoding))
    await bot.note(MIRA, "- cocoa at five", "tea")
    assert bot.entries(MIRA) == ["# Mira\n- café at nine\n- cocoa at five", "Keeps bees"]


async def test_an_unreadable_file_is_reported_and_left_alone(bot, caplog):
    path = bot.path(MIRA, "MEMORY.md")
    path.write_bytes(raw := b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    with pytest.raises(ToolError, match="cannot be changed"):
        await bot.note(MIRA, "Keeps bees")
    assert (bot.entries(MIRA), path.read_bytes()) == ([], raw)
    assert str(path) in caplog.text


async def test_a_full_disk_leaves_the_old_notes_and_no_record(bot, monkeypatch):
    def full(_handle):
        raise OSError(28, "No space left on device")

    await bot.note(MIRA, "Keeps bees")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="cannot be changed"):
        await bot.note(MIRA, "quince")
    assert bot.entries(MIRA) == ["Keeps bees"]
    assert await bot.files_with("quince") == []


@pytest.mark.parametrize("written", [False, True])
@pytest.mark.parametrize(
    ("content", "old_text", "after"),
    [
        ("jam", "", ["tea", "bees", "jam"]),
        ("green tea", "tea", ["green tea", "bees"]),
        ("tea\nwith milk", "tea", ["tea\nwith milk", "bees"]),
        ("", "tea", ["bees"]),
    ],
)
async def test_a_call_resumed_after_a_kill_acts_once(
    bot, monkeypatch, written, content, old_text, after
):
    bot.path(MIRA, "MEMORY.md").write_text("tea\n§\nbees")
    write = files.write_atomically
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(files, "write_atomically", lambda *given: kill(written and write(*given)))
        await bot.note(MIRA, content, old_text, id="same")
    for _ in range(2):
        await bot.note(MIRA, content, old_text, id="same")
        assert bot.entries(MIRA) == after
    assert len(await recorded(bot)) == 1


async def test_a_resumed_call_does_not_bring_back_what_was_revised_since(bot):
    await bot.note(MIRA_IN_GROUP, "Meet on Monday", id="same")
    await bot.note(TOBIN_IN_GROUP, "Meet on Friday", "Monday")
    await bot.note(MIRA_IN_GROUP, "Meet on Monday", id="same")
    assert bot.entries(MIRA_IN_GROUP) == ["Meet on Friday"]


async def test_writes_at_once_lose_nothing_and_keep_to_the_limit(bot):
    notes = [f"{number:03}" + "x" * 197 for number in range(14)]
    results = await asyncio.gather(*(bot.note(MIRA, n) for n in notes), return_exceptions=True)
    saved = [note for note, result in zip(notes, results, strict=True) if result == "Saved."]
    assert len(saved) == len(await recorded(bot)) == 10
    assert sorted(bot.entries(MIRA)) == saved


async def test_notes_stay_with_their_audience(bot):
    await bot.note(MIRA, "quince")
    await bot.note(MIRA_IN_GROUP, "soup")
    assert bot.entries(TOBIN_IN_GROUP) == ["soup"]
    assert bot.entries(MIRA) == bot.entries(MIRA_ON_DISCORD) == ["quince"]
    for other in (TOBIN, MIRA_IN_GROUP):
        with pytest.raises(ToolError, match="no entry") as refusal:
            await bot.note(other, old_text="q")
        assert "quince" not in str(refusal.value)


async def test_a_linked_accounts_entry_is_revised_into_the_speakers_notes(bot):
    await bot.note(MIRA, "Likes tea")
    await bot.note(MIRA_ON_DISCORD, "Likes cocoa", "tea", turn="t")
    assert (bot.entries(MIRA), bot.entries(MIRA_ON_DISCORD)) == ([], ["Likes cocoa"])
    await bot.archive.write(bot.notes.revert_turn, MIRA_ON_DISCORD.place, "t")
    assert bot.entries(MIRA) == bot.entries(MIRA_ON_DISCORD) == ["Likes tea"]


@pytest.mark.parametrize("tool", ["note", "learn"])
async def test_nothing_is_saved_incognito_without_rights_or_after_the_end(bot, monkeypatch, tool):
    save = getattr(bot, tool)
    with pytest.raises(ToolError, match="incognito"):
        await save(MIRA, "quince", incognito=True)
    with pytest.raises(ToolError, match="Only admins"):
        await save(MIRA_IN_GROUP, "quince", rights=Rights(may_write=False))
    session = await bot.session(MIRA)
    await bot.archive.write(sessions.close, session.id, "new", 2)
    monkeypatch.setattr(sessions, "current", lambda *_: session)
    with pytest.raises(ToolError, match="has ended"):
        await save(MIRA, "quince")
    assert await bot.files_with("quince") == []
