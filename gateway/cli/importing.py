"""The `rapport import` command, which runs an import and prints its report."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from agent_core.types import Json
from common.i18n import tr
from gateway.config.home import Home
from gateway.importers.hermes.importer import import_home
from gateway.importers.report import MESSAGES, NOTES, SKILLS, TASKS, ImportReport

Item = TypeVar("Item")

_COUNT_LABELS = {
    SKILLS: tr("skills"),
    NOTES: tr("notes"),
    MESSAGES: tr("messages"),
    TASKS: tr("tasks"),
}


async def run(
    home: Home, source: Path | None, *, owner: str | None, dry_run: bool, as_json: bool
) -> int:
    """Import a Hermes home, and return the exit status, which is 1 if any part failed."""
    report = await import_home(
        home, source, owner=owner, dry_run=dry_run, track_progress=_show_progress
    )
    if as_json:
        print(json.dumps(_as_json(report), indent=2))
    else:
        for line in _as_lines(report):
            print(_blank_unprintable(line))
    for error in report.errors:
        print(tr("{error} Then import again.", error=error), file=sys.stderr)
    return 1 if report.errors else 0


def _show_progress(conversations: list[Item]) -> Iterable[Item]:
    return track(
        conversations,
        description=tr("Conversations"),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
    )


def _as_json(report: ImportReport) -> Json:
    return {
        "source": str(report.source),
        "dry_run": report.dry_run,
        "imported": dict(report.imported),
        "left_behind": [{"what": items, "why": reason} for reason, items in report.skipped.items()],
        "notices": report.notices,
        "errors": report.errors,
    }


def _as_lines(report: ImportReport) -> list[str]:
    lines: list[str] = []
    if report.dry_run:
        lines.append(tr("Would import from {source}:", source=report.source))
    else:
        lines.append(tr("Imported from {source}:", source=report.source))
    lines += [f"  {item}" for item in _list_imported(report)]

    if report.skipped:
        lines += ["", tr("Left behind:")]
    for reason, items in report.skipped.items():
        lines.append(f"  {reason}:")
        lines.append(f"    {', '.join(items)}")

    if report.notices:
        lines += ["", *report.notices]
    return lines


def _list_imported(report: ImportReport) -> list[str]:
    items = [name for name in report.imported if name not in _COUNT_LABELS]
    for kind, label in _COUNT_LABELS.items():
        if kind in report.imported:
            items.append(f"{label}: {report.imported[kind]:,}")
    return items or [tr("nothing new")]


def _blank_unprintable(line: str) -> str:
    """Replace control characters, since names come from strangers and could steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in line)
