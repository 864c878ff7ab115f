"""Which of the home's files belong to the bot, and so to its backup."""

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

NAME = "rapport-{}.zip"
# Saved as tables, other bots, caches, locks, work under way and earlier backups.
_NOT_THE_BOTS = (
    *("archive.db", "archive.db-*", "profiles", "redis", ".cache", "lost+found"),
    *("*.lock", ".draft-*", ".restoring", "backups", NAME.format("*")),
)


def belongs(name: str) -> bool:
    """For a name at the top of the home."""
    return not any(fnmatch(name, pattern) for pattern in _NOT_THE_BOTS)


def entries(home: Path) -> list[Path]:
    return sorted(path for path in home.iterdir() if belongs(path.name))


def files(home: Path) -> Iterator[Path]:
    """Links are followed, since a linked SOUL.md or skill is as much the bot's as any other."""
    for entry in entries(home):
        yield from _below(entry, {home.resolve(), *home.resolve().parents})


def _below(path: Path, above: set[Path]) -> Iterator[Path]:
    if path.is_file() and not path.name.startswith(".draft-"):
        yield path
    elif path.is_dir() and path.resolve() not in above:
        try:
            children = sorted(path.iterdir())
        except FileNotFoundError:  # the running bot removed it
            return
        for child in children:
            yield from _below(child, above | {path.resolve()})
