import hashlib
import io
import sys

import pytest
import skills_ref

from agent_core.archive import note_writes
from agent_core.audience import Audience
from agent_core.notes.store import Notes
from agent_core.skills.library import Skills
from common import console
from common.i18n import Reader
from gateway.cli import importing
from gateway.config.errors import ConfigError
from gateway.config.home import Home

MIRA = Audience.alone("telegram:101")


def skill(name):
    return f"---\nname: {name}\ndescription: Use: often\nversion: 1.0.0\n---\nSteps.\n"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def full(hermes):
    hermes.write("SOUL.md", "Voice")
    hermes.write(".env", "TELEGRAM_BOT_TOKEN=1:a\nTELEGRAM_ALLOWED_USERS=101\n")
    hermes.write("memories/USER.md", "Keeps bees.\nTwo hives.\n§\nGrows quince")
    hermes.write("skills/garden/roses/SKILL.md", skill("roses"))
    hermes.write("skills/garden/roses/assets/bud.png", b"\x89PNG\0")
    job = {
        "prompt": "Hi",
        "schedule": {"kind": "interval", "minutes": 60},
        "deliver": "telegram:101",
    }
    hermes.write("cron/jobs.json", {"jobs": [job]})
    hermes.say(hermes.session("101"), "hello")
    return hermes


@pytest.mark.parametrize("killed", [True, False])
async def test_a_dry_run_foretells_a_repeat_adds_nothing_and_the_source_is_untouched(full, killed):
    if not killed:
        full.database.close()
    assert (full.path / "state.db-wal").exists() == killed
    source = contents(full.path)
    rehearsal = await full.run_import(MIRA.account, dry_run=True)
    assert not full.home.path.exists()
    full.home.prepare()
    await full.archived(lambda tx: None)
    empty = contents(full.home.path)
    assert await full.run_import(MIRA.account, dry_run=True) == rehearsal
    assert contents(full.home.path) == empty
    assert await full.run_import(MIRA.account) == rehearsal | {"dry_run": False}
    counts = {"skills": 1, "notes": 2, "messages": 1, "tasks": 1}
    assert counts.items() <= rehearsal["imported"].items()
    moved = contents(full.home.path)
    assert (await full.run_import(MIRA.account))["imported"] == {}
    assert (contents(full.home.path), contents(full.path)) == (moved, source)


async def test_the_notes_wait_for_an_owner_and_go_to_nobody_else(full):
    notes = Notes(full.home.path)
    assert "--owner" in (await full.run_import())["left"]["memories/USER.md"]
    assert not (full.home.path / "places").exists()
    notes.save(MIRA.place, "user", ["Likes tea"])
    await full.run_import(" Telegram:101")
    assert notes.read(MIRA)["user"] == ["Likes tea", "Keeps bees.\nTwo hives.", "Grows quince"]
    assert len(await full.archived(note_writes.touching, MIRA.place)) == 2
    await full.archived(notes.remove_matching, MIRA.place, lambda text: "quince" in text)
    await full.run_import(MIRA.account)
    assert not any(raw and b"quince" in raw for raw in contents(full.home.path).values())


async def test_skills_come_in_the_format_but_not_hermess_own(full):
    for name in ("stock", "changed", "off"):
        full.write(f"skills/{name}/SKILL.md", skill(name))
    stock = hashlib.md5(f"SKILL.md{skill('stock')}".encode()).hexdigest()
    full.write("skills/.bundled_manifest", f"stock:{stock}\nchanged:{'0' * 32}\n")
    full.write("skills/broken/SKILL.md", "No front matter")
    full.write("config.yaml", "skills: {disabled: ['off']}")
    (full.path / "skills/garden/roses/keys").symlink_to(full.path / ".env")
    report = await full.run_import()
    changed, roses = Skills(full.home.path).shared()
    assert (changed.name, skills_ref.validate(roses.folder)) == ("changed", [])
    assert (roses.folder / "assets/bud.png").read_bytes() == b"\x89PNG\0"
    assert not (roses.folder / "keys").exists()
    left = {"skill stock", "skill off", "skills/broken/SKILL.md", "skills/garden/roses/keys"}
    assert left <= report["left"].keys()


@pytest.mark.parametrize("name", ["state.db", "cron/jobs.json", "honcho.json"])
async def test_a_broken_file_is_named_and_holds_up_no_other_part(full, name):
    full.database.close()
    full.write(name, "{ not what it should be" * 10)
    report = await full.run_import(MIRA.account, status=1)
    assert [str(full.path / name) in error for error in report["errors"]] == [True]
    assert report["imported"]["notes"] == 2


async def test_a_wrong_call_is_refused_before_anything_changes(full, tmp_path):
    async def refused(cause, home=full.home, source=full.path, owner=None):
        with pytest.raises(ConfigError, match=cause):
            await importing.run(home, source, owner=owner, dry_run=False, as_json=False)
        assert not home.path.exists()

    await refused("no readable Hermes home", source=tmp_path / "absent")
    await refused("lies in", home=Home(full.path / "rapport"))
    for owner in ("101", "telegram:@mira", "slack:U1", ""):
        await refused("--owner takes", owner=owner)
    full.write("config.yaml", "agent:\n\tsystem_prompt: x")
    await refused("line 2")


class Terminal(io.StringIO):
    def isatty(self):
        return True


async def test_the_progress_bar_is_in_the_operators_language(full, monkeypatch):
    monkeypatch.setattr(console, "_reader", Reader("ja"))
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    await importing.run(full.home, None, owner=None, dry_run=False, as_json=False)
    assert "会話" in terminal.getvalue()


async def test_a_terminal_gets_a_progress_bar_and_a_plain_report(full, monkeypatch, capsys):
    full.write("profiles/work\x1b[2J/config.yaml", "")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    await importing.run(full.home, None, owner=None, dry_run=False, as_json=False)
    report = capsys.readouterr().out
    assert "100%" in terminal.getvalue()
    assert "  messages: 1\n" in report
    assert "    profiles/work [2J\n" in report


async def test_the_archive_may_be_postgresql(full, postgres_url, monkeypatch):
    monkeypatch.setenv("RAPPORT_DATABASE_URL", postgres_url)
    rehearsal = await full.run_import(MIRA.account, dry_run=True)
    assert rehearsal["imported"]["messages"] == 1
    assert (await full.run_import(MIRA.account))["imported"] == rehearsal["imported"]
    assert (await full.run_import(MIRA.account))["imported"] == {}
    assert not (full.home.path / "archive.db").exists()
