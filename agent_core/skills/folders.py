"""A skill's folder. Every path into one is checked here."""

import functools
import json
import logging
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agent_core.skills import document
from agent_core.skills.document import SkillError
from agent_core.text import strip_unstorable
from common import files

log = logging.getLogger(__name__)

MAIN = "SKILL.md"
MAX_FILE_BYTES = 2**20
MAX_SKILL_BYTES = 2 * 2**20
MAX_FILES = 50
_MAX_DEPTH = 4
_SKIPPED = ("node_modules", "__pycache__", "venv")

Files = dict[str, bytes]  # by path inside the folder; empty for a skill that does not exist


class Skill(NamedTuple):
    name: str
    description: str
    folder: Path


def discover(root: Path, depth: int = _MAX_DEPTH) -> list[Skill]:
    """The skills under `root`, by name. Of two with one name, the first by path counts."""
    found: dict[str, Skill] = {}
    for main in mains(root, depth):
        try:
            stat = main.stat()
        except OSError as error:
            log.warning("Skipped the skill at %s: %s", main, error.strerror)
            continue
        if skill := _load(main, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino):
            found.setdefault(skill.name, skill)
    return sorted(found.values())


def mains(folder: Path, depth: int = _MAX_DEPTH) -> Iterator[Path]:
    """Every SKILL.md under `folder`, sound or not."""
    try:
        children = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir())
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        log.warning("Skipped the skills in %s: %s", folder, error.strerror)
        return
    for child in (folder / name for name in children if _visible(name)):
        if not os.access(child, os.R_OK | os.X_OK):
            log.warning("Skipped %s, which Rapport has no right to read.", child)
        elif (main := files.find(child / MAIN)).exists():
            yield main
        elif depth > 1:
            yield from mains(child, depth - 1)


@functools.lru_cache(maxsize=4096)
def _load(main: Path, *_version: int) -> Skill | None:
    try:
        parsed = document.parse(read(main.parent, MAIN))
    except SkillError as error:
        log.warning("Skipped the skill at %s: %s", main, error)
        return None
    name = " ".join((parsed.text("name") or main.parent.name).split())[: document.MAX_NAME]
    return Skill(strip_unstorable(name), strip_unstorable(parsed.text("description")), main.parent)


def _visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SKIPPED


def relative(path: str) -> str:
    """A path in its one spelling, if it names an ordinary file inside a folder."""
    parts = path.strip().removeprefix("./").split("/")
    if len(parts) > _MAX_DEPTH * 2 or not all(
        re.fullmatch(r"[^\\:]+", part)
        and part.isprintable()
        and len(part.encode()) <= 120
        and _visible(part)
        for part in parts
    ):
        raise SkillError("A file's path lies inside its skill, such as references/prices.md.")
    return MAIN if parts[0].lower() == MAIN.lower() and len(parts) == 1 else "/".join(parts)


def read(folder: Path, path: str) -> str:
    try:
        file = files.find(folder / relative(path))
        if not Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder)):
            raise SkillError(f"{path} is a link to something outside the skill.")
        text = files.read_text(file, MAX_FILE_BYTES) if file.is_file() else None
    except (files.UnreadableFile, OSError):
        raise SkillError(f"{path} is not readable text of at most 1 MiB. Use UTF-8.") from None
    if text is None:
        raise SkillError(f"The skill has no file {path}.")
    return text


def listing(folder: Path) -> dict[str, Path]:
    """The folder's own files: no links and nothing hidden."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_visible, folders))
        for file in (Path(parent, name) for name in sorted(filter(_visible, names))):
            if file.is_file() and not file.is_symlink():
                path = file.relative_to(folder).as_posix()
                found[MAIN if path.lower() == MAIN.lower() else path] = file
    return found


def check_size(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_SKILL_BYTES:
        raise SkillError(f"A chat's skill may have {MAX_FILES} files and 2 MiB in all.")


def snapshot(folder: Path) -> Files:
    return {path: file.read_bytes() for path, file in listing(folder).items()}


def check_writable(folder: Path, path: str) -> None:
    file = files.find(folder / path)
    within = [parent for parent in file.parents if parent.is_relative_to(folder)]
    if any(step.is_symlink() for step in (file, *within)):
        raise SkillError(f"{path} goes through a link, so it cannot be changed.")
    if file.is_dir() or any(files.find(parent).is_file() for parent in within):
        raise SkillError(f"{path} clashes with a file or folder that the skill has.")


def restore(folder: Path, wanted: Files) -> None:
    """Make the folder hold these files. One that is cut short is finished by doing it again."""
    if not wanted:
        if folder.is_symlink():
            folder.unlink()
        elif folder.exists():
            shutil.rmtree(folder)
        return
    present = listing(folder)
    for file in [*folder.rglob(".draft-*"), *(present[path] for path in present.keys() - wanted)]:
        file.unlink()
    for parent, _, _ in os.walk(folder, topdown=False):
        if not any(Path(parent).iterdir()):
            Path(parent).rmdir()
    for path in sorted(wanted, key=lambda path: path == MAIN):  # it appears once it is whole
        if path not in present or present[path].read_bytes() != wanted[path]:
            check_writable(folder, path)
            files.write_atomically(folder / path, wanted[path])


def as_text(content: bytes) -> str | None:
    try:
        return files.decode(content)
    except UnicodeError:
        return None


def pack(content: Files) -> str:
    return json.dumps({path: raw.decode(errors="surrogateescape") for path, raw in content.items()})


def unpack(packed: str) -> Files:
    texts = json.loads(packed)
    return {path: text.encode(errors="surrogateescape") for path, text in texts.items()}
