"""The `rapport backup` and `rapport restore` commands."""

import json
import time
from pathlib import Path

from common.console import say
from common.i18n import tr
from gateway.backup import contents, restoring, saving
from gateway.backup.manifest import Manifest
from gateway.config.home import Home
from gateway.config.reading import load_config


async def backup(home: Home, target: str | None, as_json: bool) -> int:
    """Save the bot to a file, or to a new one in a folder, and return the exit status."""
    typed = target or "."
    file = Path(typed).absolute()
    if file.is_dir() or typed.endswith(("/", "/.")):
        file /= contents.make_backup_name(home.profile)
    manifest = await saving.save(home, file)
    if as_json:
        _print_json(manifest, file=str(file))
        return 0

    say(tr("Saved {contents} to {file}.", contents=_summarise(manifest), file=file))
    say(
        tr(
            "It holds your keys and everybody's messages, unencrypted, "
            "and /forget does not reach it."
        )
    )
    return 0


async def restore(home: Home, file: Path, force: bool, as_json: bool) -> int:
    """Bring a bot back from a backup, and return the exit status."""
    manifest = await restoring.restore(home, file, force=force)
    database = "PostgreSQL" if load_config(home).database.url else "SQLite"
    if as_json:
        _print_json(manifest, home=str(home.path), database=database)
        return 0

    say(
        tr(
            "Restored {contents} to {home}, with the archive in {database}.",
            contents=_summarise(manifest),
            home=home.path,
            database=database,
        )
    )
    say(
        tr(
            "The bot is as it was on {date}: whatever was erased since then must be erased again.",
            date=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(manifest.made_at)),
        )
    )
    return 0


def _summarise(manifest: Manifest) -> str:
    return tr(
        "{accounts:,} account(s), {messages:,} message(s) and {files:,} file(s)",
        accounts=manifest.tables["accounts"].rows,
        messages=manifest.tables["messages"].rows,
        files=manifest.files,
    )


def _print_json(manifest: Manifest, **location: str) -> None:
    report = {
        **location,
        "made_at": manifest.made_at,
        "rows": {name: table.rows for name, table in manifest.tables.items()},
        "files": manifest.files,
    }
    print(json.dumps(report, indent=2))
