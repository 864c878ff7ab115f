"""Finds, reads and writes skills' folders. Every path into one is checked here."""

import functools
import logging
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agent_core.skills import document
from agent_core.skills.types import Files, Skill, SkillError
from agent_core.text import strip_unstorable
from common import files
from common.i18n import tr

log = logging.getLogger(__name__)

MAIN = "SKILL.md"
MAX_FILE_BYTES = 2**20
MAX_SKILL_BYTES = 2 * 2**20
MAX_FILES = 50
_MAX_SEARCH_DEPTH = 4  # a skill's own folder, under three levels of categories
_MAX_PATH_PARTS = 8
_MAX_PART_BYTES = 120
_CACHED_SKILLS = 4096
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "venv")


class _FileStamp(NamedTuple):
    """What changes whenever a file is edited or replaced."""

    modified: int
    changed: int
    size: int
    inode: int


def discover(root: Path, depth: int = _MAX_SEARCH_DEPTH) -> list[Skill]:
    """Return the skills under a folder, by name. Of two with one name, the first by path counts."""
    found: dict[str, Skill] = {}
    for main_file in find_main_files(root, depth):
        skill = _load_or_skip(main_file)
        if skill:
            found.setdefault(skill.name, skill)
    return sorted(found.values())


def find_main_files(folder: Path, depth: int = _MAX_SEARCH_DEPTH) -> Iterator[Path]:
    """Yield every SKILL.md under a folder, whether or not it is sound."""
    try:
        names = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir())
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        log.warning("Skipped the skills in %s: %s", folder, error.strerror)
        return
    for name in filter(_is_visible, names):
        child = folder / name
        if not os.access(child, os.R_OK | os.X_OK):
            log.warning("Skipped %s, which Rapport has no right to read.", child)
            continue
        main_file = files.find(child / MAIN)
        if main_file.exists():
            yield main_file
        elif depth > 1:
            yield from find_main_files(child, depth - 1)


def normalise_path(path: str) -> str:
    """Return the one spelling of a file's path inside a skill.

    Raises:
        SkillError: The path does not name an ordinary file inside the folder.
    """
    parts = path.strip().removeprefix("./").split("/")
    if len(parts) > _MAX_PATH_PARTS or not all(map(_is_ordinary_name, parts)):
        raise SkillError(tr("A file's path lies inside its skill, such as references/prices.md."))
    return _respell_main("/".join(parts))


def read(folder: Path, path: str) -> str:
    """Return the text of one of a skill's files.

    Raises:
        SkillError: The file is missing, outside the skill, too large or not text.
    """
    try:
        file = files.find(folder / normalise_path(path))
        if not Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder)):
            raise SkillError(tr("{path} is a link to something outside the skill.", path=path))
        text = files.read_text(file, MAX_FILE_BYTES) if file.is_file() else None
    except (files.UnreadableFile, OSError):
        raise SkillError(
            tr("{path} is not readable text of at most 1 MiB. Use UTF-8.", path=path)
        ) from None
    if text is None:
        raise SkillError(tr("The skill has no file {path}.", path=path))
    return text


def list_files(folder: Path) -> dict[str, Path]:
    """Return a folder's own files by their paths inside it: no links, and nothing hidden."""
    found = {}
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(filter(_is_visible, subfolders))
        for name in sorted(filter(_is_visible, names)):
            file = Path(parent, name)
            if file.is_file() and not file.is_symlink():
                path = file.relative_to(folder).as_posix()
                found[_respell_main(path)] = file
    return found


def snapshot(folder: Path) -> Files:
    """Return the content of each of a folder's own files."""
    return {path: file.read_bytes() for path, file in list_files(folder).items()}


def total_size(skill_files: Files) -> int:
    """Return the size of a skill in bytes."""
    return sum(map(len, skill_files.values()))


def check_size(skill_files: Files) -> None:
    """Raise SkillError if these files are more than a learned skill may have."""
    if len(skill_files) > MAX_FILES or total_size(skill_files) > MAX_SKILL_BYTES:
        raise SkillError(
            tr("A chat's skill may have {count} files and 2 MiB in all.", count=MAX_FILES)
        )


def check_writable(folder: Path, path: str) -> None:
    """Raise SkillError if a link, a file or a folder stands in the way of writing to a path."""
    file = files.find(folder / path)
    parents = [parent for parent in file.parents if parent.is_relative_to(folder)]
    if file.is_symlink() or any(parent.is_symlink() for parent in parents):
        raise SkillError(tr("{path} goes through a link, so it cannot be changed.", path=path))
    if file.is_dir() or any(files.find(parent).is_file() for parent in parents):
        raise SkillError(tr("{path} clashes with a file or folder that the skill has.", path=path))


def restore(folder: Path, wanted: Files) -> None:
    """Make a folder hold exactly these files. With none, the folder goes.

    If it is cut short, doing it again finishes it.
    """
    if not wanted:
        remove(folder)
        return
    present = list_files(folder)
    drafts = list(folder.rglob(f"{files.DRAFT_PREFIX}*"))  # left by a kill in mid-write
    unwanted = [file for path, file in present.items() if path not in wanted]
    for file in drafts + unwanted:
        file.unlink()
    _remove_empty_folders(folder)
    # SKILL.md goes last, so that a new skill appears only once it is whole.
    for path in sorted(wanted, key=lambda path: path == MAIN):
        if path not in present or present[path].read_bytes() != wanted[path]:
            check_writable(folder, path)
            files.write_atomically(folder / path, wanted[path])


def remove(folder: Path) -> None:
    """Delete a folder if it is there. Of a link, only the link goes."""
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)


def _load_or_skip(main_file: Path) -> Skill | None:
    try:
        stat = main_file.stat()
    except OSError as error:
        log.warning("Skipped the skill at %s: %s", main_file, error.strerror)
        return None
    stamp = _FileStamp(
        modified=stat.st_mtime_ns, changed=stat.st_ctime_ns, size=stat.st_size, inode=stat.st_ino
    )
    return _load_cached(main_file, stamp)


@functools.lru_cache(maxsize=_CACHED_SKILLS)
def _load_cached(main_file: Path, _stamp: _FileStamp) -> Skill | None:
    """Parse a SKILL.md. The stamp is part of the cache's key, so an edit is seen at once."""
    folder = main_file.parent
    try:
        parsed = document.parse(read(folder, MAIN))
    except SkillError as error:
        log.warning("Skipped the skill at %s: %s", main_file, error)
        return None
    name = parsed.text("name") or folder.name
    one_line_name = " ".join(name.split())[: document.MAX_NAME]
    return Skill(
        name=strip_unstorable(one_line_name),
        description=strip_unstorable(parsed.text("description")),
        folder=folder,
    )


def _remove_empty_folders(folder: Path) -> None:
    for parent, _, _ in os.walk(folder, topdown=False):
        if not any(Path(parent).iterdir()):
            Path(parent).rmdir()


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SKIPPED_FOLDERS


def _is_ordinary_name(name: str) -> bool:
    """Say whether one part of a path is a plain, visible name on any system."""
    if not re.fullmatch(r"[^\\:]+", name) or not name.isprintable():
        return False
    return len(name.encode()) <= _MAX_PART_BYTES and _is_visible(name)


def _respell_main(path: str) -> str:
    return MAIN if path.lower() == MAIN.lower() else path
