"""Lists and reads the documents in a folder, or one file."""

import asyncio
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from agent_core.knowledge import formats
from agent_core.knowledge.errors import CollectionUnavailable, UnreadablePage
from agent_core.knowledge.origin import MAX_PAGES, Fetched, Listing
from agent_core.text import strip_unstorable
from common.i18n import tr

HOME_FOLDER = "knowledge"  # in the home. It is for everybody, and need not be added
UPLOADS_FOLDER = "uploads"  # in the home too. Each folder in it has readers of its own
MAX_ENTRIES = 200_000  # files and folders of any kind

_PRIVATE_FOLDERS = ("places", "profiles", "backups", "redis", UPLOADS_FOLDER)  # in the home
_IGNORED_PREFIXES = (".", "~$")  # hidden files, and the locks that Office leaves
_IGNORED_NAMES = ("node_modules", "__pycache__", "__MACOSX")


class FileStamp(NamedTuple):
    """What tells that a file has not changed.

    Attributes:
        changed_ns: It changes with a file's rights too, so one that was locked is tried again.
    """

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def parse(cls, stamp: str) -> "FileStamp":
        return cls(*map(int, stamp.split()))

    @property
    def modified_at(self) -> float:
        return self.modified_ns / 1e9

    @property
    def changed_at(self) -> float:
        return self.changed_ns / 1e9


def is_ignored(name: str) -> bool:
    """Say whether a file or a folder of this name is passed over without a word."""
    return name.startswith(_IGNORED_PREFIXES) or name in _IGNORED_NAMES


def is_private(path: Path, home: Path) -> bool:
    """Say whether a resolved path is where the bot keeps its secrets or people's own data."""
    home = home.resolve()
    if path == home or (path.parent == home and path.name.startswith(".")):
        return True
    return any(path.is_relative_to(home / name) for name in _PRIVATE_FOLDERS)


class Folder:
    """A folder or a file, as an `Origin`.

    Args:
        others: The paths of the other collections. Each has readers of its own, so it is skipped.
    """

    def __init__(self, home: Path, location: str, others: Collection[str] = ()) -> None:
        self._home = home
        self._root = home / location
        self._others = others
        self._files: dict[str, Path] = {}
        self._faults: dict[str, str] = {}

    async def list_pages(self) -> Listing:
        try:
            return await asyncio.to_thread(self._list)
        except OSError as error:
            raise CollectionUnavailable(
                tr(
                    "Cannot read {path}: {cause}. Let the bot's user read it, or remove it with "
                    "`rapport knowledge remove`.",
                    path=self._root,
                    cause=error.strerror,
                )
            ) from None

    async def fetch(self, path: str, known_stamp: str) -> Fetched:
        if path in self._faults:
            raise UnreadablePage(self._faults[path])
        try:
            return await asyncio.to_thread(_read_file, self._files[path])
        except OSError as error:
            raise UnreadablePage(_cannot_read(error)) from None

    async def close(self) -> None:
        """Do nothing, since no file stays open."""

    def _list(self) -> Listing:
        # If its parent is missing too, a disk may be unmounted. If not, it has been deleted.
        if self._root.parent.is_dir() and not os.path.lexists(self._root):
            return Listing({}, [])
        root = self._root.resolve(strict=True)
        listing = Listing({}, [])
        if root.is_file():
            self._note(listing, self._root.name, root)
            return listing
        skipped = {(self._home / other).resolve() for other in self._others}
        for count, (path, file) in enumerate(self._walk(root, "", (root,), skipped)):
            self._note(listing, path, file)
            if count >= MAX_ENTRIES or len(listing.stamps) > MAX_PAGES:
                raise CollectionUnavailable(
                    tr(
                        "{path} has over {pages:,} documents or {files:,} files. Add only the "
                        "folders that hold the documentation.",
                        path=self._root,
                        pages=MAX_PAGES,
                        files=MAX_ENTRIES,
                    )
                )
        return listing

    def _walk(
        self, folder: Path, prefix: str, ancestors: tuple[Path, ...], skipped: set[Path]
    ) -> Iterator[tuple[str, Path]]:
        """Yield each file's path within the collection, and where it really is."""
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if is_ignored(entry.name):
                continue
            path = prefix + _printable(entry.name)
            target = Path(entry.path)
            if entry.is_symlink():
                target = Path(os.path.realpath(target))
                if not self._may_follow(target, ancestors) or is_private(target, self._home):
                    self._faults[path] = tr(
                        "It is a link that leads out of the folder. Add what it leads to instead."
                    )
                    yield path, target
                    continue
                if _belongs_to_another(target, skipped, ancestors[0]):
                    continue
            if target in skipped or target in ancestors:
                continue
            if not os.path.isdir(target):  # noqa: PTH112  Path's own raises if it may not look
                yield path, target
            elif not is_private(target, self._home):
                try:
                    yield from self._walk(target, f"{path}/", (*ancestors, target), skipped)
                except OSError as error:
                    self._faults[path] = _cannot_read(error)
                    yield path, target

    def _may_follow(self, target: Path, ancestors: tuple[Path, ...]) -> bool:
        """A link in a cloned repository must not publish some other file of this machine's.

        One at the top of the home's own folder is the operator's, and may lead anywhere.
        """
        is_operators = len(ancestors) == 1 and self._root == self._home / HOME_FOLDER
        return is_operators or any(map(target.is_relative_to, ancestors))

    def _note(self, listing: Listing, path: str, file: Path) -> None:
        if path in self._faults:
            listing.stamps[path] = ""
        elif not formats.is_document(Path(path).suffix):
            listing.left_out.append(path)
        else:
            self._files[path] = file
            try:
                listing.stamps[path] = _stamp(file.stat())
            except OSError:
                listing.stamps[path] = ""  # `fetch` meets the same error, and names it


def _belongs_to_another(target: Path, others: set[Path], root: Path) -> bool:
    """Of the collections that hold a file, the innermost decides who may read it."""
    holders = [folder for folder in (root, *others) if target.is_relative_to(folder)]
    return bool(holders) and max(holders, key=lambda folder: len(folder.parts)) != root


def _read_file(file: Path) -> Fetched:
    status = file.stat()
    if not file.is_file():  # reading a pipe or a device would never end
        raise UnreadablePage(tr("It is not an ordinary file. Remove it."))
    formats.check_size(status.st_size)
    return Fetched(file.read_bytes(), file.suffix, _stamp(status))


def _stamp(status: os.stat_result) -> str:
    return " ".join(map(str, FileStamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)))


def _printable(name: str) -> str:
    """Return a file's name as text that can be stored, even if its bytes are not UTF-8."""
    return strip_unstorable(os.fsencode(name).decode(errors="backslashreplace"))


def _cannot_read(error: OSError) -> str:
    return tr("{cause}. Let the bot's user read it, or delete it.", cause=error.strerror)
