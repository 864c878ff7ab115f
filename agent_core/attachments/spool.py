"""Holds a turn's files on disk from their download until it is known which session keeps them."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from agent_core.attachments.file_info import FileInfo

_CHUNK_BYTES = 2**20


class Spool:
    """One temporary file with no name, so that not even a crash leaves it behind. It blocks.

    Args:
        folder: Whose disk it is on. The system's own temporary folder may be in memory.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None

    def add(self, info: FileInfo, raw: bytes) -> "SpooledFile":
        """Take a file. Its bytes are written only if they are not in its block, as a text's are."""
        if not info.size:
            return SpooledFile(info, self, offset=0)
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115  see `close`
        offset = self._file.seek(0, io.SEEK_END)
        self._file.write(raw)
        return SpooledFile(info, self, offset)

    def read(self, offset: int, size: int) -> Iterator[bytes]:
        """Yield a stretch of the spool in chunks."""
        assert self._file is not None
        self._file.seek(offset)
        for start in range(0, size, _CHUNK_BYTES):
            yield self._file.read(min(_CHUNK_BYTES, size - start))

    def close(self) -> None:
        """Give the disk space back."""
        if self._file:
            self._file.close()


class SpooledFile(NamedTuple):
    """A file of a message, and where its bytes are."""

    info: FileInfo
    spool: Spool
    offset: int

    def chunks(self) -> Iterator[bytes]:
        return self.spool.read(self.offset, self.info.size)
