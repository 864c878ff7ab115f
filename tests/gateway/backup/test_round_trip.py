import asyncio
import json
import zipfile

import pytest

from agent_core import words
from agent_core.archive import (
    choices,
    epochs,
    fences,
    messages,
    people,
    schema,
    search_index,
    sessions,
)
from agent_core.archive.connect import open_database
from agent_core.audience import EVERYBODY, Audience
from agent_core.honcho.memory import HonchoMemory
from agent_core.honcho.mirror import place
from agent_core.knowledge import uploads
from agent_core.settings import HonchoSettings
from gateway.backup import BackupError, tables
from gateway.backup.restoring import FORMER_CONFIG, restore
from gateway.backup.saving import save
from gateway.cli.arguments import parse_arguments
from gateway.cli.backup import backup as backup_command
from gateway.config.editing import set_keys
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.secrets import read_env, save_secrets
from tests.fakes import honcho
from tests.fakes.loopback import until

MIRA = Audience.alone("telegram:101")
FILES = {
    "SOUL.md": b"BASE VOICE\r\n",
    "places/dm.telegram.101/USER.md": "Keeps bees 🐝".encode(),
    "skills/tea/assets/cup.bin": bytes(range(256)),
    "uploads/everybody/会則 2026.md": b"Dues are paid in March.",
}


def say(tx, *texts):
    people.register(tx, MIRA.account, "Mira")
    session = sessions.current(tx, "chat") or sessions.start(tx, MIRA.place, "chat", 1.25)
    said = (messages.NewMessage(text, "user", MIRA.account, "Mira", text, 2.1) for text in texts)
    return [messages.add(tx, session, one) for one in said]


async def within(bot, work, *arguments):
    bot.prepare()
    archive = await open_database(bot.path, load_config(bot).database.url)
    try:
        return await archive.write(work, *arguments)
    finally:
        await archive.close()


def everything(tx):
    kept = set(tables.list_saved(tx)) - {"places"}
    return {name: sorted(tx.all(f"SELECT * FROM {name}"), key=repr) for name in kept}


def texts(tx):
    return tx.column("SELECT text FROM messages ORDER BY id")


async def populate(bot):
    await within(bot, say, "my locker word is quince", "明天去图书馆还书 100% ? ' \\ \n🌿")
    await within(bot, choices.put, MIRA.place, "personality", "pirate")
    for name, content in FILES.items():
        (bot.path / name).parent.mkdir(parents=True, exist_ok=True)
        (bot.path / name).write_bytes(content)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "saved.zip"


@pytest.fixture
def other(tmp_path):
    return Home(tmp_path / "other")


@pytest.mark.parametrize("postgres", ["neither", "source", "target"])
async def test_a_bot_comes_back_whole(bot, other, file, postgres, request):
    bot.config_file.write_text("# mine\nplatforms: {telegram: {admins: [101]}}\n")
    url = None if postgres == "neither" else request.getfixturevalue("postgres_url")
    if url:
        set_keys(bot if postgres == "source" else other, {"database.url": url})
    await populate(bot)
    *_, newest = await within(bot, say, *(f"filler {n}" for n in range(520)))
    await within(bot, messages.delete, [newest])

    await save(bot, file)
    await restore(other, file)

    assert file.stat().st_mode & 0o777 == 0o600
    assert await within(other, everything) == await within(bot, everything)
    assert {name: (other.path / name).read_bytes() for name in FILES} == FILES
    config = load_config(other)
    assert config.platforms.telegram.admins == ["101"]
    assert config.database.url == (url if postgres == "target" else None)
    assert other.config_file.read_text().startswith("# mine")
    assert await within(other, search_index.lookup, MIRA, list(words.terms("quince"))) == [1]
    assert (await within(other, say, "later"))[0].id > newest.id


async def test_a_backup_amid_writes_is_one_moment(bot, other, file, archive):
    await archive.write(say, "first")
    with bot.occupied():
        saving = asyncio.create_task(save(bot, file))
        while not saving.done():
            await archive.write(lambda tx: say(tx, f"number {len(texts(tx))}"))
    await restore(other, file)
    changes = await within(other, lambda tx: tx.value("SELECT changes FROM sessions"))
    assert changes == len(await within(other, texts)) == saving.result().tables["messages"].rows


async def test_going_back_needs_force_and_leaves_nothing_later(bot, file, any_database_url):
    set_keys(bot, {"database.url": any_database_url or "none"})
    save_secrets(bot, {"TELEGRAM_BOT_TOKEN": "old", "HONCHO_API_KEY": "kept"})
    await populate(bot)
    await save(bot, file)
    before = await within(bot, texts)
    await within(bot, say, "later")
    await within(bot, epochs.advance, [MIRA.place] * 3)
    await within(bot, fences.hold, fences.Fence("chat", 99))
    (bot.path / "places/later.md").touch()
    (bot.path / "operator.txt").touch()
    bot.env_file.write_text("TELEGRAM_BOT_TOKEN=rotated")
    set_keys(bot, {"agent.max_steps": 3})

    with pytest.raises(BackupError, match="--force"):
        await restore(bot, file)
    with bot.occupied(), pytest.raises(ConfigError, match="Stop it first"):
        await restore(bot, file, force=True)
    assert "later" in await within(bot, texts)
    await restore(bot, file, force=True)

    assert await within(bot, texts) == before
    assert await within(bot, epochs.revision, MIRA.place) > 3
    await within(bot, fences.hold, fences.Fence("chat", 1))
    assert not (bot.path / "places/later.md").exists()
    assert (bot.path / "operator.txt").exists()
    assert read_env(bot) == {"TELEGRAM_BOT_TOKEN": "rotated", "HONCHO_API_KEY": "kept"}
    assert load_config(bot).agent.max_steps == 25
    assert "max_steps: 3" in (bot.path / FORMER_CONFIG).read_text()


async def test_honcho_forgets_what_came_after_the_backup(bot, file, monkeypatch):
    monkeypatch.setattr(place, "REFILL_GAP", 0)

    async def mirror():
        archive = await open_database(bot.path)
        memory = HonchoMemory(archive, lambda: HonchoSettings(url=fake.url), None, "", print)
        await memory.audit()

        async def caught_up():
            await memory.mirror(MIRA.place, fences.Fence("mirror", 1))
            return not await archive.read(sessions.count_unmirrored)

        await until(caught_up)
        await memory.close()
        await archive.close()
        return [said[-1] for said in fake.messages()]

    async with honcho.running() as fake:
        await within(bot, say, "first")
        await mirror()
        await save(bot, file)
        await within(bot, say, "later")
        assert await mirror() == ["first", "later"]
        await restore(bot, file, force=True)
        await within(bot, say, "instead")
        assert await mirror() == ["first", "instead"]


@pytest.mark.parametrize("uploaded_before", [[], ["rules.md"]])
async def test_going_back_drops_later_uploads(bot, file, uploaded_before):
    await within(bot, say, "hello")
    for name in uploaded_before:
        (uploads.make_folder(bot.path, EVERYBODY) / name).write_text("kept")
    await save(bot, file)
    (uploads.make_folder(bot.path, EVERYBODY) / "later.md").write_text("dropped")

    await restore(bot, file, force=True)

    assert uploads.names_in(bot.path, EVERYBODY) == uploaded_before


async def test_a_damaged_archive_is_replaced(bot, file):
    await populate(bot)
    await save(bot, file)
    for name in ("archive.db", "archive.db-wal"):
        (bot.path / name).write_bytes(b"rubbish" * 1000)
    await restore(bot, file, force=True)
    assert len(await within(bot, texts)) == 2


async def test_an_older_backup_is_migrated(bot, other, file, monkeypatch):
    await populate(bot)
    await save(bot, file)
    known = schema.steps

    def with_one_more(dialect):
        return {**known(dialect), 99: ["ALTER TABLE choices RENAME COLUMN value TO chosen"]}

    monkeypatch.setattr(schema, "steps", with_one_more)
    await restore(other, file)
    assert await within(other, lambda tx: tx.value("SELECT chosen FROM choices")) == "pirate"


async def test_links_are_followed_and_other_bots_left_out(bot, file, tmp_path):
    (tmp_path / "soul").write_text("linked")
    (bot.path / "SOUL.md").symlink_to(tmp_path / "soul")
    for folder in ("skills", "profiles/work", "redis"):
        (bot.path / folder).mkdir(parents=True)
    (bot.path / "skills/loop").symlink_to(bot.path / "skills")
    for name in ("profiles/work/.env", "redis/appendonly.aof", "rapport-1.zip"):
        (bot.path / name).touch()
    await save(bot, file)
    with zipfile.ZipFile(file) as backup:
        assert [name for name in backup.namelist() if "home/" in name] == ["home/SOUL.md"]
        assert backup.read("home/SOUL.md") == b"linked"


def newer(members):
    return {"manifest.json": json.dumps(json.loads(members["manifest.json"]) | {"format": 99})}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda _: {"tables/messages.jsonl": ""}, "damaged"),
        (lambda _: {"manifest.json": "{}"}, "damaged"),
        (lambda _: {"home/../escaped": "x"}, "damaged"),
        (lambda _: {"home/profiles/work/.env": "x"}, "damaged"),
        (newer, "newer Rapport"),
        (None, "damaged"),
    ],
)
async def test_a_bad_backup_changes_nothing(bot, file, any_database_url, change, said):
    set_keys(bot, {"database.url": any_database_url or "none"})
    await populate(bot)
    await save(bot, file)
    await within(bot, say, "later")
    (bot.path / "SOUL.md").write_text("later")
    if change:
        with zipfile.ZipFile(file) as backup:
            members = {name: backup.read(name) for name in backup.namelist()}
        with zipfile.ZipFile(file, "w") as backup:
            for name, content in (members | change(members)).items():
                backup.writestr(name, content)
    else:
        file.write_bytes(file.read_bytes()[:-200])
    with pytest.raises(BackupError, match=said):
        await restore(bot, file, force=True)
    assert "later" in await within(bot, texts)
    assert (bot.path / "SOUL.md").read_text() == "later"
    assert not [*bot.path.glob(".restoring"), *bot.path.parent.rglob("escaped")]


async def test_a_slash_names_a_folder_even_if_it_is_not_there_yet(bot, tmp_path):
    await populate(bot)
    typed = parse_arguments(["backup", f"{tmp_path}/nightly/"]).file
    await backup_command(bot, typed, as_json=False)
    (saved,) = (tmp_path / "nightly").iterdir()
    assert zipfile.is_zipfile(saved)


async def test_a_backup_that_cannot_be_made_says_why(bot, file):
    with pytest.raises(BackupError, match="no bot in"):
        await save(bot, file)
    await populate(bot)
    file.write_text("precious")
    with pytest.raises(BackupError, match="already exists"):
        await save(bot, file)
    with pytest.raises(BackupError, match="No backup was made"):
        await save(bot, file / "below.zip")
    assert file.read_text() == "precious"
