"""Keeps a session's files on disk while it is open, so that Redis holds only references."""

import hashlib
import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_core.attachments import reading
from agent_core.audience import Place
from agent_core.home import place_folder
from agent_core.model.blocks import ContentBlock, FilesReference, WindowBlock, text_block
from common import files
from common.ids import SessionId
from common.stored_json import JsonFormat, UnreadableEntry

log = logging.getLogger(__name__)

MAX_PICTURES = 20  # in a request; past that the API takes none over 2,000 pixels a side
MAX_REQUEST_BYTES = 28_000_000  # of the 32 MB that a request may hold
_GONE = text_block("(A file was here. It could not be read, or is no longer kept.)")


@dataclass(frozen=True, slots=True)
class _MessageFiles:
    blocks: list[ContentBlock]
    tokens: int


def _add_token_count(blocks: Any) -> Any:
    """Upgrade version 1, which was a bare list of blocks."""
    return {"blocks": blocks, "tokens": sum(map(reading.estimate_tokens, blocks))}


_FORMAT: JsonFormat[_MessageFiles] = JsonFormat(_MessageFiles, upgrades=[_add_token_count])


class SessionFiles:
    """One session's files, by the key of the message that brought them. Every method blocks."""

    def __init__(self, home: Path, place: Place, session: SessionId) -> None:
        self._folder = _files_folder(home, place) / session

    def keep(self, key: str, blocks: Sequence[ContentBlock]) -> None:
        """Store a message's files."""
        stored = _MessageFiles(list(blocks), sum(map(reading.estimate_tokens, blocks)))
        files.write_atomically(self._path(key), _FORMAT.encode(stored))

    def references(self, key: str) -> list[FilesReference]:
        """Return the block that stands for a message's files, or nothing if it has none."""
        stored = self._load(key)
        return [{"type": "attached", "key": key, "tokens": stored.tokens}] if stored else []

    def expand(self, contents: Sequence[Sequence[WindowBlock]]) -> list[list[ContentBlock]]:
        """Return each message's content with files in place of their references.

        If they do not all fit one request, the newest are kept.
        """
        room = _RoomForFiles()
        expanded = []
        for content in reversed(contents):
            blocks = [block for original in content for block in self._resolve(original)]
            fitted = [block if room.take(block) else _GONE for block in reversed(blocks)]
            expanded.append(fitted[::-1])
        return expanded[::-1]

    def drop(self, keys: Sequence[str]) -> bool:
        """Delete these messages' files, and say whether there were any."""
        present = [path for path in map(self._path, keys) if path.exists()]
        for path in present:
            path.unlink()
        return bool(present)

    def drop_all(self) -> None:
        """Delete all the session's files."""
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def _resolve(self, block: WindowBlock) -> list[ContentBlock]:
        if block["type"] != "attached":
            return [block]
        stored = self._load(block["key"])
        return stored.blocks if stored else [_GONE]

    def _load(self, key: str) -> _MessageFiles | None:
        try:
            return _FORMAT.decode(self._path(key).read_bytes())
        except FileNotFoundError:
            return None
        except UnreadableEntry as error:
            log.warning("The files in %s are left out: %s.", self._path(key), error)
            return None

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"


@dataclass
class _RoomForFiles:
    bytes_used: int = 0
    pictures: int = 0

    def take(self, block: ContentBlock) -> bool:
        """Count a block in, and say whether the request still has room for it."""
        if block["type"] == "image":
            self.pictures += 1
            if self.pictures > MAX_PICTURES:
                return False
        size = len(reading.base64_data(block))
        if self.bytes_used + size > MAX_REQUEST_BYTES:
            return False
        self.bytes_used += size
        return True


def erase_place(home: Path, place: Place) -> None:
    """Delete the files of all of a place's sessions."""
    folder = _files_folder(home, place)
    if folder.exists():
        shutil.rmtree(folder)


def _files_folder(home: Path, place: Place) -> Path:
    return place_folder(home, place) / "files"
