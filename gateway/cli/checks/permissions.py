"""Checks that the home is private, that this user can write to it, and that it has room."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from common.files import find
from common.i18n import tr
from gateway.cli.checks.finding import Finding
from gateway.config.home import Home
from gateway.queues import embedded

_MEGABYTE = 2**20
_LOW_SPACE_MEGABYTES = 200


def check(home: Home) -> list[Finding]:
    """Return each fault of the home's files, or one finding that says they are fine."""
    if not os.path.isdir(home.path):  # noqa: PTH112  Path's own raises if it may not look
        missing = tr("There is no folder {folder}. Run `rapport setup`.", folder=home.path)
        return [Finding("files", "wrong", missing)]
    if not os.access(home.path, os.R_OK | os.W_OK | os.X_OK):
        return [Finding("files", "wrong", _cannot_write(home, home.path))]

    faults = [*_find_exposed(home), *_find_unwritable(home), *_find_low_space(home)]
    if faults:
        return [Finding("files", "wrong", fault) for fault in faults]
    return [Finding("files", "ok", tr("{folder} is private and writable.", folder=home.path))]


def _find_exposed(home: Home) -> Iterator[str]:
    if home.path.stat().st_mode & stat.S_IRWXO:
        yield tr(
            "Other users can look into {folder}. Run: {command}",
            folder=home.path,
            command=shlex.join(["chmod", "700", str(home.path)]),
        )
    for path in (find(home.env_file), home.archive_file):
        if path.exists() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            yield tr(
                "{file} is open to other users. Run: {command}",
                file=path,
                command=shlex.join(["chmod", "600", str(path)]),
            )


def _find_unwritable(home: Home) -> Iterator[str]:
    """Look for what a command run with sudo leaves behind."""
    written_by_rapport = [
        *home.path.glob("archive.db*"),
        *home.path.glob(".*.lock"),
        home.path / embedded.FOLDER_NAME,
        home.path / "places",
    ]
    for path in written_by_rapport:
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            yield _cannot_write(home, path)


def _find_low_space(home: Home) -> Iterator[str]:
    free = shutil.disk_usage(home.path).free // _MEGABYTE
    if free < _LOW_SPACE_MEGABYTES:
        yield tr("Only {free} MB are free in {folder}. Make room.", free=free, folder=home.path)


def _cannot_write(home: Home, path: Path) -> str:
    return tr(
        "This user cannot write to {path}. Run Rapport as its owner, or: {command}",
        path=path,
        command=shlex.join(["sudo", "chown", "-R", str(os.geteuid()), str(home.path)]),
    )
