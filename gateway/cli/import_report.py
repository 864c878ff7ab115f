"""Shows an import's report, to people or as JSON."""

from agent_core.types import Json
from common.console import localize
from common.i18n import tr
from gateway.cli.terminal import blank_unprintable
from gateway.importers.report import MESSAGES, NOTES, SKILLS, TASKS, ImportReport

_COUNT_LABELS = {
    SKILLS: tr("skills"),
    NOTES: tr("notes"),
    MESSAGES: tr("messages"),
    TASKS: tr("tasks"),
}


def print_lines(report: ImportReport) -> None:
    """Print a report for people."""
    for line in _as_lines(report):
        print(blank_unprintable(localize(line)))


def to_json(report: ImportReport) -> Json:
    """Return a report as `--json` gives it."""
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
    lines += [f"  {localize(item)}" for item in _list_imported(report)]

    if report.skipped:
        lines += ["", tr("Left behind:")]
    for reason, items in report.skipped.items():
        lines.append(f"  {localize(reason)}:")
        lines.append(f"    {', '.join(map(localize, items))}")

    if report.notices:
        lines += ["", *report.notices]
    return lines


def _list_imported(report: ImportReport) -> list[str]:
    items = [name for name in report.imported if name not in _COUNT_LABELS]
    for kind, label in _COUNT_LABELS.items():
        if kind in report.imported:
            items.append(f"{localize(label)}: {report.imported[kind]:,}")
    return items or [tr("nothing new")]
