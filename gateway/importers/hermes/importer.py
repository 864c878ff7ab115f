"""Runs each part of the import in turn, and completes the report."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from adapters import registry
from agent_core.skills.types import SkillError
from common import files
from common.i18n import error_text, tr
from common.ids import AccountId
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.secrets import load_secrets
from gateway.importers.destination import open_destination
from gateway.importers.hermes import history, honcho, jobs, notes, settings, skills, soul, state_db
from gateway.importers.hermes.run import ImportRun
from gateway.importers.hermes.source import open_hermes_home
from gateway.importers.hermes.state_db import TERMINAL_USER, Transcript
from gateway.importers.report import MESSAGES, NOTES, ImportReport
from gateway.stores import has_honcho

# Hands out the transcripts one by one, and can show meanwhile how far the import has got.
TrackProgress = Callable[[list[Transcript]], Iterable[Transcript]]

# The names at the top of a Hermes home that some part of the import reads.
_KNOWN_NAMES = re.compile(
    r"config\.yaml|\.env|soul\.md|honcho\.json|state\.db.*|memories|skills|cron|pairing|platforms",
    re.IGNORECASE,
)


async def import_home(
    home: Home,
    source: Path | None,
    *,
    owner: str | None,
    dry_run: bool,
    track_progress: TrackProgress = iter,
) -> ImportReport:
    """Import a Hermes home. A part that fails is named in the report, and the others go on.

    Args:
        source: Its folder, or None for the usual one.
        owner: The account that gets Hermes's notes, as the operator typed it.

    Raises:
        ConfigError: The source or the owner is wrong. Nothing has been changed.
    """
    account = None if owner is None else _parse_owner(owner)
    hermes = open_hermes_home(source, home)
    report = ImportReport(source=hermes.path, dry_run=dry_run)
    async with open_destination(home, dry_run=dry_run) as archive:
        run = ImportRun(source=hermes, home=home, archive=archive, owner=account, report=report)
        transcripts = await _import_parts(run, track_progress)
    _report_unused_files(run)
    _report_on_messages(run)
    _warn_of_unknown_owner(run, transcripts)
    return report


async def _import_parts(run: ImportRun, track_progress: TrackProgress) -> list[Transcript]:
    """Import each part, and return the transcripts that Hermes has."""
    with _reporting_failure(run):
        await soul.import_soul(run)
    with _reporting_failure(run):
        await settings.import_settings(run)
    with _reporting_failure(run):
        await skills.import_skills(run)
    with _reporting_failure(run):
        await notes.import_notes(run)

    transcripts: list[Transcript] = []
    state_file = run.source.path / "state.db"
    if state_file.exists():
        with _reporting_failure(run), state_db.open_read_only(state_file) as database:
            transcripts = database.read_transcripts()
            importer = history.HistoryImporter(run, database, transcripts)
            await importer.import_transcripts(track_progress(transcripts))

    with _reporting_failure(run):
        await jobs.import_jobs(run, transcripts)
    return transcripts


def _parse_owner(typed: str) -> AccountId:
    platform, _, rest = typed.strip().partition(":")
    account = AccountId(f"{platform.lower()}:{rest.strip()}")
    if not registry.is_account(account) and account != TERMINAL_USER.account:
        raise ConfigError(
            tr(
                "--owner takes an account: telegram:101, discord:202, slack:T01:U02 (the workspace "
                "and the user), or terminal:local for `rapport chat`."
            )
        )
    return account


@contextlib.contextmanager
def _reporting_failure(run: ImportRun) -> Iterator[None]:
    """Put a part's failure in the report, so that one broken file holds up no other part."""
    try:
        yield
    except (files.UnreadableFile, ConfigError, SkillError) as error:
        run.report.errors.append(error_text(error))
    except OSError as error:
        run.report.errors.append(
            tr("{error}. Check the file's rights and the disk's space.", error=error)
        )


def _report_unused_files(run: ImportRun) -> None:
    for path in sorted(run.source.path.iterdir()):
        if path.name == "profiles" and path.is_dir():
            reason = tr("Each is a bot of its own: rapport --profile NAME import hermes FOLDER")
            for profile in sorted(path.iterdir()):
                run.skip(f"profiles/{profile.name}", reason)
        elif not _KNOWN_NAMES.fullmatch(path.name) and _is_file_or_has_files(path):
            run.skip(path.name, tr("Rapport has no use for these files"))


def _is_file_or_has_files(path: Path) -> bool:
    return path.is_file() or any(path.glob("*"))


def _report_on_messages(run: ImportRun) -> None:
    imported = run.report.imported
    if not imported[MESSAGES]:
        return
    run.skip(tr("tool calls, attachments and summaries"), tr("Only what was said is brought"))
    # In a dry run, the home does not have the settings that the report lists as imported.
    turns_honcho_on = honcho.KEY_VARIABLE in imported or "honcho.url" in imported
    if turns_honcho_on or has_honcho(load_config(run.home), load_secrets(run.home)):
        run.notify(tr("Rapport will send these messages to Honcho, which may bill them."))


def _warn_of_unknown_owner(run: ImportRun, transcripts: list[Transcript]) -> None:
    speakers = state_db.senders_by_account(transcripts)
    if run.report.imported[NOTES] and speakers and run.owner not in speakers:
        run.notify(
            tr("{owner} never spoke to Hermes. Check that --owner is right.", owner=run.owner)
        )
