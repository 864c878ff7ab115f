"""Whether the home is private, and this user's to write."""

import os
import shlex
import shutil
from collections.abc import Iterator

from common.files import find
from gateway.cli.checks import Finding
from gateway.config.home import Home

LOW_SPACE = 200 * 2**20


def check(home: Home) -> list[Finding]:
    if not os.path.isdir(home.path):  # noqa: PTH112  Path's own raises if it may not look
        return [Finding("files", "wrong", f"There is no folder {home.path}. Run `rapport setup`.")]
    faults = [Finding("files", "wrong", fault) for fault in _faults(home)]
    return faults or [Finding("files", "ok", f"{home.path} is private and writable.")]


def _faults(home: Home) -> Iterator[str]:
    folder = shlex.quote(str(home.path))
    reclaim = f"Run Rapport as its owner, or: sudo chown -R {os.geteuid()} {folder}"
    if not os.access(home.path, os.R_OK | os.W_OK | os.X_OK):
        yield f"This user cannot write to {home.path}. {reclaim}"
        return
    if home.path.stat().st_mode & 0o007:
        yield f"Other users can look into {home.path}. Run: chmod 700 {folder}"
    for path in (find(home.env_file), home.archive_file):
        if path.exists() and path.stat().st_mode & 0o077:
            yield f"{path} is open to other users. Run: chmod 600 {shlex.quote(str(path))}"
    # What a command run with sudo leaves behind.
    written = (*home.path.glob("archive.db*"), *home.path.glob(".*.lock"))
    for path in (*written, home.path / "redis", home.path / "places"):
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            yield f"This user cannot write to {path}. {reclaim}"
    if (free := shutil.disk_usage(home.path).free) < LOW_SPACE:
        yield f"Only {free // 2**20} MB are free in {home.path}. Make room."
