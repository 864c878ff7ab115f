"""The report that an import returns."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

# The kinds of item that are counted. Settings, secrets and files are listed by their names.
SKILLS = "skills"
NOTES = "notes"
MESSAGES = "messages"
TASKS = "tasks"


@dataclass
class ImportReport:
    """What an import brought in and what it left behind. In a dry run, what it would have."""

    source: Path
    dry_run: bool
    imported: Counter[str] = field(default_factory=Counter)  # by kind, or by name
    skipped: dict[str, list[str]] = field(default_factory=dict)  # the items, by the reason
    notices: list[str] = field(default_factory=list)  # what the operator should know or do
    errors: list[str] = field(default_factory=list)  # one for each part that failed
