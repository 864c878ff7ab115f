"""Keeps a session's files on disk while it is open, so that Redis holds only references.

A message with files has a JSON list of them, and beside it a folder with the bytes of each picture
and PDF, named by its position in the list. The list is written last. A file that has been given a
smaller form has an empty mark there too, such as `0.text`. Rewriting the list instead could bring
back a file that was erased just then.
"""

import contextlib
import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agent_core.attachments import reading
from agent_core.attachments.file_info import FileInfo, Form, Reduction
from agent_core.attachments.room import Allowance, Room
from agent_core.attachments.spool import SpooledFile
from agent_core.audience import Place
from agent_core.home import place_folder
from agent_core.model.blocks import (
    FILE_GONE,
    ContentBlock,
    FilesReference,
    WindowBlock,
    text_block,
    with_data,
)
from common import files
from common.ids import SessionId
from common.stored_json import JsonFormat, UnreadableEntry

log = logging.getLogger(__name__)

_SMALLEST_FIRST: tuple[Form, ...] = ("rejected", "gone", "excerpt", "text")


class KeptFile(NamedTuple):
    """A file of a stored message. There is something at `path` only if `info` has a size."""

    info: FileInfo
    path: Path

    @property
    def blocks(self) -> list[ContentBlock]:
        block = with_data(self.info.block, self.path) if self.info.size else self.info.block
        return [text_block(self.info.caption), block] if self.info.caption else [block]

    def mark_for(self, form: Form) -> Path:
        return self.path.with_suffix(f".{form}")

    def as_marked(self) -> "KeptFile":
        """Return the file in the smallest form that it has been given."""
        for form in _SMALLEST_FIRST:
            if self.mark_for(form).exists():
                return KeptFile(self.info.in_form(form), self.path)
        return self

    @property
    def is_whole(self) -> bool:
        try:
            return not self.info.size or self.path.stat().st_size == self.info.size
        except FileNotFoundError:
            return False


@dataclass(frozen=True, slots=True)
class _MessageFiles:
    files: list[FileInfo]


def _add_token_count(blocks: Any) -> Any:
    """Upgrade version 1, which was a bare list of blocks."""
    return {"blocks": blocks, "tokens": sum(map(reading.estimate_tokens, blocks))}


def _list_each_file(stored: Any) -> Any:
    """Upgrade version 2, whose blocks hold their own data and share one count of tokens."""
    listed = [{"block": block, "tokens": 0} for block in stored["blocks"]]
    listed[0]["tokens"] = stored["tokens"]
    return {"files": listed}


_FORMAT: JsonFormat[_MessageFiles] = JsonFormat(
    _MessageFiles, upgrades=[_add_token_count, _list_each_file]
)


class SessionFiles:
    """One session's files, by the key of the message that brought them. Every method blocks."""

    def __init__(self, home: Path, place: Place, session: SessionId) -> None:
        self._folder = _files_folder(home, place) / session

    def keep(self, key: str, spooled: Sequence[SpooledFile]) -> None:
        """Store a message's files, unless an earlier try has."""
        listing = self._listing(key)
        infos = [file.info for file in spooled]
        if [file.info for file in _load(listing)] == infos:
            return
        self.drop([key])  # with the marks of an earlier try
        for position, file in enumerate(spooled):
            if file.info.size:
                _write_bytes(_bytes_path(listing, position), file.chunks())
        files.write_atomically(listing, _FORMAT.encode(_MessageFiles(infos)))

    def references(self, key: str) -> list[FilesReference]:
        """Return the block that stands for a message's files, or nothing if it has none."""
        return [{"type": "attached", "key": key}] if self._kept(key) else []

    def fit(self, turns: Sequence[Sequence[str]], allowance: Allowance) -> list[Reduction]:
        """Shrink the oldest files until all fit one request, and return those that have shrunk.

        Args:
            turns: For each turn, oldest first, the keys of its messages that have files.
        """
        room = Room(allowance)
        reductions: list[Reduction] = []
        has_met_latest = False
        for keys in reversed(turns):
            kept = [file for key in keys for file in self._kept(key) if not file.info.is_note]
            reductions += _reduce(reversed(kept), room.take)
            if kept and not has_met_latest:
                has_met_latest = True
                room.turn_to_earlier_files()
        return reductions[::-1]

    def reduce(
        self, keys: Sequence[str], choose: Callable[[FileInfo], Form | None]
    ) -> list[Reduction]:
        """Give these messages' files the forms that `choose` names. Return those that shrank."""
        kept = [file for key in keys for file in self._kept(key) if not file.info.is_note]
        return _reduce(kept, choose)

    def expand(self, contents: Sequence[Sequence[WindowBlock]]) -> list[list[ContentBlock]]:
        """Return each message's content with files in place of their references.

        A picture or a PDF has its path as its data, and is read only as the request is sent.
        """
        return [
            [expanded for block in content for expanded in self._expand_block(block)]
            for content in contents
        ]

    def drop(self, keys: Sequence[str]) -> bool:
        """Delete these messages' files, and say whether there were any."""
        dropped = False
        for listing in map(self._listing, keys):
            if listing.exists():
                listing.unlink()
                dropped = True
            if _bytes_folder(listing).exists():  # after a crash it may have no list
                shutil.rmtree(_bytes_folder(listing))
        return dropped

    def drop_all(self) -> None:
        """Delete all the session's files."""
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def _expand_block(self, block: WindowBlock) -> list[ContentBlock]:
        if block["type"] != "attached":
            return [block]
        return [each for file in self._kept(block["key"]) for each in file.blocks] or [FILE_GONE]

    def _kept(self, key: str) -> list[KeptFile]:
        return _load(self._listing(key))

    def _listing(self, key: str) -> Path:
        return self._folder / _listing_name(key)


def _reduce(kept: Iterable[KeptFile], choose: Callable[[FileInfo], Form | None]) -> list[Reduction]:
    reductions = []
    for file in kept:
        if form := choose(file.info):
            _write_bytes(file.mark_for(form), [])
            reductions.append(Reduction(file.info.name, form))
    return reductions


def find_kept(home: Path, place: Place, key: str) -> list[KeptFile]:
    """Return the files that any of a place's sessions keeps for a message."""
    listing = next(_files_folder(home, place).glob(f"*/{_listing_name(key)}"), None)
    return _load(listing) if listing else []


def folders_by_session(home: Path, unchanged_since: float) -> dict[SessionId, Path]:
    """Return the folder of each session that has files, and has had no new one since a time."""
    found = {}
    for folder in home.glob("places/*/files/*/"):
        with contextlib.suppress(FileNotFoundError):  # its session has just closed
            if folder.stat().st_mtime < unchanged_since:
                found[SessionId(folder.name)] = folder
    return found


def erase_place(home: Path, place: Place) -> None:
    """Delete the files of all of a place's sessions."""
    folder = _files_folder(home, place)
    if folder.exists():
        shutil.rmtree(folder)


def _load(listing: Path) -> list[KeptFile]:
    try:
        stored = _FORMAT.decode(listing.read_bytes())
    except FileNotFoundError:
        return []
    except UnreadableEntry as error:
        log.warning("The files in %s are left out: %s.", listing, error)
        return []
    kept = [
        KeptFile(info, _bytes_path(listing, position)).as_marked()
        for position, info in enumerate(stored.files)
    ]
    if not all(file.is_whole for file in kept):
        log.warning("The files in %s are left out: one is missing or cut short.", listing)
        return []
    return kept


def _write_bytes(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a private file, and leave it to the system to flush.

    Flushing megabytes would hold up each write of Redis and SQLite on the same disk. `_load` finds
    a file that a power cut has left short.
    """
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with path.open("wb") as file:
        file.writelines(chunks)


def _listing_name(key: str) -> str:
    return f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"


def _bytes_folder(listing: Path) -> Path:
    return listing.with_suffix("")


def _bytes_path(listing: Path, position: int) -> Path:
    return _bytes_folder(listing) / str(position)


def _files_folder(home: Path, place: Place) -> Path:
    return place_folder(home, place) / "files"
