"""Putting a backup in place. All of it is unpacked and checked before anything is replaced."""

import shutil
import time
import zlib
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from agent_core.archive import epochs, search_index
from agent_core.archive.migrations import migrate, steps
from agent_core.archive.transaction import Tx
from agent_core.honcho import ledger
from common.files import find
from gateway.backup import FORMAT, MANIFEST, BackupError, Manifest, contents, tables
from gateway.config.document import parse
from gateway.config.editing import set_keys
from gateway.config.home import Home
from gateway.config.interpreting import interpret
from gateway.config.reading import load_config, read_config_text
from gateway.config.secrets import read_env, save_secrets
from gateway.stores import open_archive

FORMER_CONFIG = "config.before-restore.yaml"
_MEMORY = ("soul.md", "places", "skills")
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError)


async def restore(home: Home, file: Path, *, force: bool = False) -> Manifest:
    """The rows go to the database that `home` is set up for, whichever they came from."""
    with home.occupied(alone=True):
        url = load_config(home).database.url
        stage = Home(home.path / ".restoring", home.profile)
        try:
            if not force and await _holds_a_bot(home, url):
                raise BackupError(
                    f"There is already a bot in {home.path}{' or its database' if url else ''}. "
                    "Add --force to replace it, or restore to another home with RAPPORT_HOME."
                )
            shutil.rmtree(stage.path, ignore_errors=True)  # left by a restore that was killed
            stage.prepare()
            with ZipFile(file) as backup:
                manifest = _read_manifest(backup, file)
                _unpack_files(backup, stage.path)
                _keep_surroundings(home, stage)
                async with open_archive(stage, url) as archive:
                    await archive.write(_replace_tables, backup, manifest)
            _move_in(stage.path, home.path)
        except _DAMAGE:
            raise BackupError(
                f"{file} is damaged, or is not a backup of Rapport. Nothing was changed."
            ) from None
        except OSError as error:
            raise BackupError(
                f"Cannot restore: {error.strerror} ({error.filename or home.path}). Check the "
                "path, the disk's space and this user's rights, and restore again."
            ) from None
        finally:
            shutil.rmtree(stage.path, ignore_errors=True)
    return manifest


async def _holds_a_bot(home: Home, url: str | None) -> bool:
    if any(path.name.lower() in _MEMORY for path in contents.entries(home.path)):
        return True
    if not url and not home.archive_file.exists():
        return False
    async with open_archive(home, url) as archive:
        anybody = "SELECT 1 FROM accounts UNION ALL SELECT 1 FROM sessions LIMIT 1"
        return bool(await archive.read(lambda tx: tx.one(anybody)))


def _read_manifest(backup: ZipFile, file: Path) -> Manifest:
    manifest = Manifest.model_validate_json(backup.read(MANIFEST))
    if manifest.format > FORMAT or manifest.schema_version > max(steps("sqlite")):
        raise BackupError(f"{file} was made by a newer Rapport. Upgrade this one.")
    return manifest


def _unpack_files(backup: ZipFile, stage: Path) -> None:
    members = [m for m in backup.infolist() if m.filename.startswith("home/") and not m.is_dir()]
    size, free = sum(member.file_size for member in members), shutil.disk_usage(stage).free
    if size > free:
        raise BackupError(f"The backup's files need {size:,} bytes, and {free:,} are free.")
    for member in members:
        parts = PurePosixPath(member.filename).parts[1:]
        if not parts or ".." in parts or not contents.belongs(parts[0]):
            raise BadZipFile
        path = stage.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 | (member.external_attr >> 16 & 0o100))
        with backup.open(member) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)


def _keep_surroundings(home: Home, stage: Home) -> None:
    """The home keeps its own stores, so that a copy never writes to the original's, and its own
    secrets, which are newer."""
    if own := read_env(home):
        save_secrets(stage, own)
    kept, saved = _stores(home), _stores(stage)
    if changes := {key: url or "none" for key, url in kept.items() if url != saved[key]}:
        set_keys(stage, changes)
    if (former := read_config_text(home.config_file)) and former != read_config_text(
        stage.config_file
    ):
        (stage.path / FORMER_CONFIG).write_bytes(find(home.config_file).read_bytes())


def _stores(home: Home) -> dict[str, str | None]:
    """As typed, with any ${NAME} left in."""
    path = home.config_file
    config = interpret(parse(read_config_text(path), path), path, None)
    return {"database.url": config.database.url, "redis.url": config.redis.url}


def _replace_tables(tx: Tx, backup: ZipFile, manifest: Manifest) -> None:
    tables.start_afresh(tx, manifest.schema_version)
    known = tables.names(tx)
    if not manifest.tables.keys() <= set(known):
        raise BackupError("The backup has tables that this Rapport lacks. Upgrade Rapport.")
    for name in filter(manifest.tables.__contains__, known):
        with backup.open(f"tables/{name}.jsonl") as lines:
            tables.load(tx, name, manifest.tables[name], lines)
    migrate(tx)
    search_index.rebuild(tx)
    _outdate_caches(tx)
    ledger.start_new_filling(tx)  # Honcho may hold what was said after the backup


def _outdate_caches(tx: Tx) -> None:
    """Redis may hold sessions as they were later. The clock is beyond any epoch they have."""
    epochs.set_all(tx, time.time_ns() // 1000)


def _move_in(stage: Path, home: Path) -> None:
    """Of what the backup lacks, only memory goes: the operator's other files stay."""
    arriving = [*contents.entries(stage), *stage.glob("archive.db*")]
    replaced = {*_MEMORY, "config.yaml", *(path.name.lower() for path in arriving)}
    aside = stage / ".replaced"
    aside.mkdir()
    for path in list(home.iterdir()):
        old_archive = path.name.startswith("archive.db-") and "archive.db" in replaced
        if path.name.lower() in replaced or old_archive:
            path.rename(aside / path.name)
    for path in arriving:
        path.rename(home / path.name)
