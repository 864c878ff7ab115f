"""Writing a backup. It takes no lock, so the bot goes on answering."""

import os
import time
import uuid
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from gateway.backup import MANIFEST, BackupError, Manifest, contents, tables
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.stores import open_archive


async def save(home: Home, file: Path) -> Manifest:
    """`file` appears whole or not at all."""
    url = load_config(home).database.url
    if not url and not (home.path.is_dir() and _holds_something(home)):
        raise BackupError(f"There is no bot in {home.path}. Check RAPPORT_HOME and --profile.")
    if file.exists():
        raise BackupError(f"{file} already exists. Name a new file, or a folder.")
    home.prepare()
    async with open_archive(home, url) as archive:
        return await _write(archive, home, file)


async def _write(archive: Database, home: Home, file: Path) -> Manifest:
    draft = file.with_name(f".draft-{uuid.uuid4().hex}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            with ZipFile(stream, "w", ZIP_DEFLATED, strict_timestamps=False) as backup:
                manifest = await archive.read(_write_tables, backup)
                manifest.files = _write_files(home.path, backup)
                backup.writestr(MANIFEST, manifest.model_dump_json(indent=1))
            stream.flush()
            os.fsync(stream.fileno())
        draft.rename(file)
    except OSError as error:
        cause = file if error.filename in (None, str(draft)) else error.filename
        raise BackupError(
            f"No backup was made: {error.strerror} ({cause}). "
            "Check the disk's space and this user's rights, or name another folder."
        ) from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()
    return manifest


def _holds_something(home: Home) -> bool:
    return home.archive_file.exists() or bool(contents.entries(home.path))


def _write_tables(tx: Tx, backup: ZipFile) -> Manifest:
    version = tx.value("SELECT MAX(version) FROM schema_version")
    manifest = Manifest(made_at=time.time(), schema_version=version, tables={}, files=0)
    for name in tables.names(tx):
        with backup.open(f"tables/{name}.jsonl", "w", force_zip64=True) as lines:
            manifest.tables[name] = tables.dump(tx, name, lines)
    return manifest


def _write_files(home: Path, backup: ZipFile) -> int:
    written = 0
    for path in contents.files(home):
        try:
            backup.write(path, f"home/{path.relative_to(home)}")
        except FileNotFoundError:  # the running bot removed it
            continue
        written += 1
    return written
