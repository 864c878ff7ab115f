"""Text files as people save them, and writes that a crash cannot tear."""

import codecs
import os
import tempfile
from pathlib import Path

MAX_TEXT_BYTES = 2**20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class UnreadableFile(Exception):
    """The message names the file, the cause and the fix."""


def decode(raw: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, else Windows-1252; any line ending. Raises UnicodeError."""
    encoding = next((name for mark, name in _MARKS if raw.startswith(mark)), None)
    if encoding is None and raw.count(0) * 20 > len(raw):  # a stray NUL or two is no UTF-16
        encoding = "utf-16-be" if raw[::2].count(0) > raw[1::2].count(0) else "utf-16-le"
    try:
        text = raw.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        # Western text has lone accented letters; runs of high bytes mean another code page.
        if encoding or any(min(raw[at : at + 3]) > 127 for at in range(len(raw) - 2)):
            raise
        text = raw.decode("cp1252")
    if "\0" in text:
        raise UnicodeError("not text")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def find(path: Path) -> Path:
    """`path`, or the file beside it whose name differs only in letter case."""
    if path.exists() or not path.parent.is_dir():
        return path
    twins = (other for other in path.parent.iterdir() if other.name.lower() == path.name.lower())
    return min(twins, default=path)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str | None:
    """The file's text, or None if there is no such file."""
    try:
        with find(path).open("rb") as file:
            raw = file.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UnreadableFile(f"Cannot read {path}: {error.strerror}. Check its rights.") from None
    if len(raw) > limit:
        raise UnreadableFile(f"{path} is over {limit:,} bytes. Shorten it.")
    try:
        return decode(raw)
    except UnicodeError:
        raise UnreadableFile(
            f"{path} is not text that Rapport can read. Save it as UTF-8."
        ) from None


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file in one step. It keeps its mode, and a new one is private."""
    path = find(path).resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(handle)
            if path.exists():
                os.fchmod(handle, path.stat().st_mode & 0o777)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
