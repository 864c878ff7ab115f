"""`rapport backup` and `rapport restore`."""

import json
import time
from pathlib import Path

from gateway.backup import Manifest, contents, restoring, saving
from gateway.config.home import Home
from gateway.config.reading import load_config


async def backup(home: Home, file: Path | None, as_json: bool) -> int:
    file = (file or Path()).absolute()
    if file.is_dir():
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        file /= contents.NAME.format(f"{home.profile}-{stamp}".lstrip("-"))
    manifest = await saving.save(home, file)
    _report(
        manifest,
        {"file": str(file)},
        as_json,
        f"Saved {_summary(manifest)} to {file}.",
        "It holds your keys and everybody's messages, unencrypted, and /forget does not reach it.",
    )
    return 0


async def restore(home: Home, file: Path, force: bool, as_json: bool) -> int:
    manifest = await restoring.restore(home, file, force=force)
    database = "PostgreSQL" if load_config(home).database.url else "SQLite"
    made = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(manifest.made_at))
    _report(
        manifest,
        {"home": str(home.path), "database": database},
        as_json,
        f"Restored {_summary(manifest)} to {home.path}, with the archive in {database}.",
        f"The bot is as it was on {made}: whatever was erased since then must be erased again.",
    )
    return 0


def _summary(manifest: Manifest) -> str:
    accounts, messages = (manifest.tables[name].rows for name in ("accounts", "messages"))
    return f"{accounts:,} account(s), {messages:,} message(s) and {manifest.files:,} file(s)"


def _report(manifest: Manifest, where: dict[str, str], as_json: bool, *lines: str) -> None:
    rows = {name: table.rows for name, table in manifest.tables.items()}
    facts = {**where, "made_at": manifest.made_at, "rows": rows, "files": manifest.files}
    print(json.dumps(facts, indent=2) if as_json else "\n".join(lines))
