"""Decides which of a home's files belong to the bot, and so go into its backup."""

import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from common.files import DRAFT_PREFIX

STAGING_FOLDER = ".restoring"  # where a restore unpacks the backup

_BACKUP_NAME = "rapport-{}.zip"
_EXCLUDED_PATTERNS = (
    # The archive is saved as tables.
    "archive.db",
    "archive.db-*",
    # Other bots, and earlier backups.
    "profiles",
    "backups",
    _BACKUP_NAME.format("*"),
    # Work under way.
    "redis",
    "*.lock",
    "chat.log*",
    f"{DRAFT_PREFIX}*",
    STAGING_FOLDER,
    # A service's home is also its user's home, or the top of a disk.
    ".cache",
    ".local",
    ".npm",
    "lost+found",
)


def make_backup_name(profile: str) -> str:
    """Return a file name for a backup made now. Later backups leave a file of this name out."""
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    return _BACKUP_NAME.format(f"{profile}-{stamp}" if profile else stamp)


def is_included(name: str) -> bool:
    """Say whether a file or folder of this name, at the top of a home, belongs to the bot."""
    return not any(fnmatch(name, pattern) for pattern in _EXCLUDED_PATTERNS)


def list_top_level(home: Path) -> list[Path]:
    """Return the bot's files and folders at the top of a home."""
    return sorted(path for path in home.iterdir() if is_included(path.name))


def walk_files(home: Path) -> Iterator[Path]:
    """Yield all the bot's files. Links are followed: a linked SOUL.md or skill is the bot's too."""
    resolved = home.resolve()
    for path in list_top_level(home):
        yield from _walk(path, ancestors={resolved, *resolved.parents})


def _walk(path: Path, ancestors: set[Path]) -> Iterator[Path]:
    """Yield the files at or below a path. A link back to an ancestor would loop, and is skipped."""
    if path.is_file() and not path.name.startswith(DRAFT_PREFIX):
        yield path
    elif path.is_dir() and path.resolve() not in ancestors:
        try:
            children = sorted(path.iterdir())
        except FileNotFoundError:  # the running bot removed it
            return
        for child in children:
            yield from _walk(child, ancestors | {path.resolve()})
