"""Writes a backup. This takes no lock, so the bot goes on answering meanwhile."""

import os
import time
import uuid
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from agent_core.archive import schema
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from common.files import DRAFT_PREFIX
from common.i18n import tr
from gateway.backup import BackupError, contents, tables
from gateway.backup.manifest import HOME_PREFIX, MANIFEST_MEMBER, Manifest, table_member
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.stores import open_archive


async def save(home: Home, file: Path) -> Manifest:
    """Save a home and its archive to a new file, which appears whole or not at all.

    Raises:
        BackupError: There is no bot, or the file exists or cannot be written.
    """
    url = load_config(home).database.url
    if not url and _is_empty(home):
        raise BackupError(
            tr("There is no bot in {home}. Check RAPPORT_HOME and --profile.", home=home.path)
        )
    if file.exists():
        raise BackupError(tr("{file} already exists. Name a new file, or a folder.", file=file))
    home.prepare()
    async with open_archive(home, url) as archive:
        return await _write_atomically(archive, home, file)


def _is_empty(home: Home) -> bool:
    if not home.path.is_dir():
        return True
    return not home.archive_file.exists() and not contents.list_top_level(home.path)


async def _write_atomically(archive: Database, home: Home, file: Path) -> Manifest:
    draft = file.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        manifest = await _write_zip(archive, home, draft)
        draft.rename(file)
    except OSError as error:
        # The operator knows the file by the name that they gave, and not by the draft's.
        path = file if error.filename in (None, str(draft)) else error.filename
        raise BackupError(
            tr(
                "No backup was made: {reason} ({path}). "
                "Check the disk's space and this user's rights, or name another folder.",
                reason=error.strerror,
                path=path,
            )
        ) from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()
    return manifest


async def _write_zip(archive: Database, home: Home, file: Path) -> Manifest:
    with open(file, "xb", opener=_open_for_owner_only) as stream:
        with ZipFile(stream, "w", compression=ZIP_DEFLATED, strict_timestamps=False) as backup:
            manifest = await archive.read(_write_tables, backup)
            manifest.files = _write_files(home.path, backup)
            backup.writestr(MANIFEST_MEMBER, manifest.model_dump_json(indent=1))
        stream.flush()
        os.fsync(stream.fileno())
    return manifest


def _open_for_owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, mode=0o600)


def _write_tables(tx: Tx, backup: ZipFile) -> Manifest:
    """Add every table from one transaction, so that they agree, and return their manifest."""
    version = schema.version_of(tx)
    manifest = Manifest(made_at=time.time(), schema_version=version, tables={}, files=0)
    for table in tables.list_saved(tx):
        with backup.open(table_member(table), "w", force_zip64=True) as lines:
            manifest.tables[table] = tables.dump(tx, table, lines)
    return manifest


def _write_files(home: Path, backup: ZipFile) -> int:
    """Add the home's files, and return how many there were."""
    written = 0
    for path in contents.walk_files(home):
        try:
            backup.write(path, f"{HOME_PREFIX}{path.relative_to(home)}")
        except FileNotFoundError:  # the running bot removed it
            continue
        written += 1
    return written
