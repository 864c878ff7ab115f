"""Which of the home's files belong to the bot, and so to its backup."""

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

NAME = "rapport-{}.zip"
_NOT_THE_BOTS = (
    *("archive.db", "archive.db-*"),  # saved as tables
    *("profiles", "backups", NAME.format("*")),
    *("redis", "*.lock", "chat.log*", ".draft-*", ".restoring"),  # work under way
    *(".cache", ".local", ".npm", "lost+found"),  # a service's home is also its user's, or a disk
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
