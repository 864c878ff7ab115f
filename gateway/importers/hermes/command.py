"""The command: each part in turn, and then the report."""

import contextlib
import json
import re
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

from agent_core.archive.database import Database
from agent_core.skills.types import SkillError
from common import files
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.secrets import load_secrets
from gateway.importers.hermes import history, jobs, learned, settings, state
from gateway.importers.hermes.access import USER_IDS
from gateway.importers.hermes.move import Move
from gateway.importers.hermes.source import open_source
from gateway.stores import has_honcho, open_archive

_ACCOUNT = "telegram:{telegram}|discord:{discord}|slack:[TE][A-Z0-9]+:{slack}|terminal:local"
_READ = (
    r"(?i)config\.yaml|\.env|soul\.md|honcho\.json|state\.db.*"
    r"|memories|skills|cron|pairing|platforms"
)


async def run(
    home: Home, source: Path | None, *, owner: str | None, dry_run: bool, as_json: bool
) -> int:
    """Returns 1 if a part failed. Raises ConfigError before anything is changed."""
    owner = None if owner is None else _account(owner)
    hermes = open_source(source, home)
    async with _archive(home, dry_run) as archive:
        move = Move(hermes, home, archive, owner, dry_run)
        for part in (
            settings.bring_soul,
            settings.bring,
            learned.bring_skills,
            learned.bring_notes,
        ):
            with _noting_failure(move):
                await part(move)
        transcripts: list[state.Transcript] = []
        if (path := hermes.path / "state.db").exists():
            with _noting_failure(move), state.opened(path) as database:
                transcripts = database.transcripts()
                await history.bring(move, database, transcripts)
        with _noting_failure(move):
            await jobs.bring(move, transcripts)
    _add_remarks(move, transcripts)
    report = {
        "source": str(hermes.path),
        "dry_run": dry_run,
        "imported": dict(+move.imported),
        "left_behind": [{"what": what, "why": why} for why, what in move.left.items()],
        "notices": move.notices,
        "errors": move.errors,
    }
    print(json.dumps(report, indent=2) if as_json else _shown(report))
    for error in move.errors:
        print(f"{error} Then import again.", file=sys.stderr)
    return 1 if move.errors else 0


def _account(typed: str) -> str:
    platform, _, rest = typed.strip().partition(":")
    account = f"{platform.lower()}:{rest.strip()}"
    if not re.fullmatch(_ACCOUNT.format(**USER_IDS), account):
        raise ConfigError(
            "--owner takes an account: telegram:101, discord:202, slack:T01:U02 (the workspace "
            "and the user), or terminal:local for `rapport chat`."
        )
    return account


@contextlib.asynccontextmanager
async def _archive(home: Home, dry_run: bool) -> AsyncIterator[Database]:
    """A dry run makes no home: without an archive there, it rehearses on an empty one."""
    url = load_config(home).database.url
    with contextlib.ExitStack() as stack:
        if not dry_run:
            stack.enter_context(home.occupied())
        elif not home.archive_file.exists():
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="rapport-"))
            home = Home(Path(scratch), home.profile)
        async with open_archive(home, url) as archive:
            yield archive


@contextlib.contextmanager
def _noting_failure(move: Move) -> Iterator[None]:
    """One broken file does not hold up the other parts."""
    try:
        yield
    except (files.UnreadableFile, ConfigError, SkillError) as error:
        move.errors.append(str(error))
    except OSError as error:
        move.errors.append(f"{error}. Check the file's rights and the disk's space.")


def _add_remarks(move: Move, transcripts: list[state.Transcript]) -> None:
    for path in sorted(move.source.path.iterdir()):
        if path.name == "profiles" and path.is_dir():
            for profile in sorted(path.iterdir()):
                reason = "Each is a bot of its own: rapport --profile NAME import hermes FOLDER"
                move.leave(f"profiles/{profile.name}", reason)
        elif not re.fullmatch(_READ, path.name) and (path.is_file() or any(path.glob("*"))):
            move.leave(path.name, "Rapport has no use for these files")
    if move.imported["messages"]:
        move.leave("tool calls, attachments and summaries", "Only what was said is brought")
        honcho = {"HONCHO_API_KEY", "honcho.url"} & move.imported.keys()
        if honcho or has_honcho(load_config(move.home), load_secrets(move.home)):
            move.notices.append("Rapport will send these messages to Honcho, which may bill them.")
    speakers = {each.sender.account for each in transcripts if each.sender}
    if move.imported["notes"] and speakers and move.owner not in speakers:
        move.notices.append(f"{move.owner} never spoke to Hermes. Check that --owner is right.")


def _shown(report: dict[str, Any]) -> str:
    verb = "Would import" if report["dry_run"] else "Imported"
    counted = ("skills", "notes", "messages", "tasks")
    imported = report["imported"]
    lines = [f"{verb} from {report['source']}:"]
    lines += [f"  {name}" for name in imported if name not in counted]
    lines += [f"  {name}: {imported[name]:,}" for name in counted if name in imported]
    lines += [] if imported else ["  nothing new"]
    lines += ["", "Left behind:"] if report["left_behind"] else []
    for left in report["left_behind"]:
        lines += [f"  {left['why']}:", f"    {', '.join(left['what'])}"]
    lines += ["", *report["notices"]] if report["notices"] else []
    # Names come from strangers, and must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
