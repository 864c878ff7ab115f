"""Restores a backup. All of it is unpacked and checked before anything is replaced."""

import shutil
import stat
import time
import zlib
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from agent_core.archive import epochs, passages, schema, search_index
from agent_core.archive.transaction import Tx
from agent_core.honcho import ledger
from agent_core.knowledge.folders import UPLOADS_FOLDER
from common import files
from common.i18n import tr
from gateway.backup import BackupError, contents, tables
from gateway.backup.manifest import FORMAT, HOME_PREFIX, MANIFEST_MEMBER, Manifest, table_member
from gateway.config.document import parse
from gateway.config.editing import set_keys
from gateway.config.home import Home
from gateway.config.interpreting import interpret
from gateway.config.reading import load_config, read_config_text
from gateway.config.secrets import read_env, save_secrets
from gateway.stores import open_archive

FORMER_CONFIG = "config.before-restore.yaml"

# The files and folders in which a home holds a bot's memory, in lower case. Uploads are among
# them, since the archive says who may read them.
_MEMORY_NAMES = ("soul.md", "places", "skills", UPLOADS_FOLDER)
# What zipfile, json and pydantic raise for a file that is damaged, or is something else.
_DAMAGE_ERRORS = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError)
_UNIX_MODE_SHIFT = 16  # a zip file keeps a member's mode in the high bits of its attributes


async def restore(home: Home, file: Path, *, force: bool = False) -> Manifest:
    """Restore a backup to a home, and to whichever database that home is set up for.

    Args:
        force: Replace the bot that is there.

    Raises:
        BackupError: A bot is in the way, or the backup cannot be read or unpacked.
    """
    with home.occupied(alone=True):
        url = load_config(home).database.url
        staging = Home(home.path / contents.STAGING_FOLDER, home.profile)
        try:
            if not force:
                await _refuse_existing_bot(home, url)
            return await _restore_through(staging, home=home, file=file, url=url)
        except _DAMAGE_ERRORS:
            raise BackupError(
                tr(
                    "{file} is damaged, or is not a backup of Rapport. Nothing was changed.",
                    file=file,
                )
            ) from None
        except OSError as error:
            raise BackupError(
                tr(
                    "Cannot restore: {reason} ({path}). Check the path, the disk's space and "
                    "this user's rights, and restore again.",
                    reason=error.strerror,
                    path=error.filename or home.path,
                )
            ) from None
        finally:
            shutil.rmtree(staging.path, ignore_errors=True)


async def _restore_through(staging: Home, *, home: Home, file: Path, url: str | None) -> Manifest:
    """Build the restored home in a staging folder, and then move it into place."""
    shutil.rmtree(staging.path, ignore_errors=True)  # left by a restore that was killed
    staging.prepare()
    with ZipFile(file) as backup:
        manifest = _read_manifest(backup, file)
        _unpack_files(backup, staging.path)
        _carry_over_local_settings(home, staging)
        async with open_archive(staging, url) as archive:
            await archive.write(_replace_tables, backup, manifest)
    _move_into_place(staging.path, home.path)
    return manifest


async def _refuse_existing_bot(home: Home, url: str | None) -> None:
    if not await _holds_a_bot(home, url):
        return
    location = tr("{home} or its database", home=home.path) if url else home.path
    raise BackupError(
        tr(
            "There is already a bot in {location}. "
            "Add --force to replace it, or restore to another home with RAPPORT_HOME.",
            location=location,
        )
    )


async def _holds_a_bot(home: Home, url: str | None) -> bool:
    if any(path.name.lower() in _MEMORY_NAMES for path in contents.list_top_level(home.path)):
        return True
    if not url and not home.archive_file.exists():
        return False
    async with open_archive(home, url) as archive:
        return await archive.read(_has_met_anybody)


def _has_met_anybody(tx: Tx) -> bool:
    return tables.has_rows(tx, "accounts") or tables.has_rows(tx, "sessions")


def _read_manifest(backup: ZipFile, file: Path) -> Manifest:
    manifest = Manifest.model_validate_json(backup.read(MANIFEST_MEMBER))
    newest_schema = max(schema.steps("sqlite"))
    if manifest.format > FORMAT or manifest.schema_version > newest_schema:
        raise BackupError(tr("{file} was made by a newer Rapport. Upgrade this one.", file=file))
    return manifest


def _unpack_files(backup: ZipFile, folder: Path) -> None:
    members = [
        member
        for member in backup.infolist()
        if member.filename.startswith(HOME_PREFIX) and not member.is_dir()
    ]
    needed = sum(member.file_size for member in members)
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise BackupError(
            tr(
                "The backup's files need {needed:,} bytes, and {free:,} are free.",
                needed=needed,
                free=free,
            )
        )
    for member in members:
        _unpack_file(backup, member, folder)


def _unpack_file(backup: ZipFile, member: ZipInfo, folder: Path) -> None:
    """Write one file for its owner alone. A script stays executable."""
    parts = PurePosixPath(member.filename).parts[1:]
    if not parts or ".." in parts or not contents.is_included(parts[0]):
        raise BadZipFile("A member has a path that no backup has")
    saved_mode = member.external_attr >> _UNIX_MODE_SHIFT
    path = folder.joinpath(*parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600 | (saved_mode & stat.S_IXUSR))
    with backup.open(member) as source, path.open("wb") as destination:
        shutil.copyfileobj(source, destination)


def _carry_over_local_settings(home: Home, staging: Home) -> None:
    """Keep the home's own secrets and stores, and a copy of its config if that is replaced."""
    # The home's secrets are newer than the backup's.
    if own_secrets := read_env(home):
        save_secrets(staging, own_secrets)

    # A copy of a bot must never write to the original's database or Redis.
    own_urls = _read_store_urls(home)
    saved_urls = _read_store_urls(staging)
    changes = {key: url or "none" for key, url in own_urls.items() if url != saved_urls[key]}
    if changes:
        set_keys(staging, changes)

    former_config = read_config_text(home.config_file)
    if former_config and former_config != read_config_text(staging.config_file):
        (staging.path / FORMER_CONFIG).write_bytes(files.find(home.config_file).read_bytes())


def _read_store_urls(home: Home) -> dict[str, str | None]:
    """Return the addresses of the database and Redis as typed, with any ${NAME} left in."""
    path = home.config_file
    config = interpret(parse(read_config_text(path), path), path, variables=None)
    return {"database.url": config.database.url, "redis.url": config.redis.url}


def _replace_tables(tx: Tx, backup: ZipFile, manifest: Manifest) -> None:
    """Load the rows into the schema that they were saved from, and then migrate them."""
    tables.drop_all(tx)
    schema.migrate(tx, up_to=manifest.schema_version)
    _load_tables(tx, backup, manifest)
    schema.migrate(tx)
    search_index.rebuild(tx)
    passages.rebuild_index(tx)

    # Redis and Honcho may hold what came after the backup. The clock, in microseconds, is beyond
    # the epoch of any session that Redis has.
    epochs.set_all(tx, time.time_ns() // 1000)
    ledger.start_new_filling(tx)


def _load_tables(tx: Tx, backup: ZipFile, manifest: Manifest) -> None:
    known = tables.list_saved(tx)
    if not manifest.tables.keys() <= set(known):
        raise BackupError(tr("The backup has tables that this Rapport lacks. Upgrade Rapport."))
    for table in known:
        if table in manifest.tables:
            with backup.open(table_member(table)) as lines:
                tables.load(tx, table, saved=manifest.tables[table], lines=lines)


def _move_into_place(staging: Path, home: Path) -> None:
    """Swap the staged files in. Of those that the backup lacks, only memory and config go."""
    arriving = [*contents.list_top_level(staging), *staging.glob("archive.db*")]
    replaced = {path.name.lower() for path in arriving} | {*_MEMORY_NAMES, "config.yaml"}
    discarded = staging / ".replaced"
    discarded.mkdir()
    for path in list(home.iterdir()):
        is_stale_journal = path.name.startswith("archive.db-") and "archive.db" in replaced
        if path.name.lower() in replaced or is_stale_journal:
            path.rename(discarded / path.name)
    for path in arriving:
        path.rename(home / path.name)
