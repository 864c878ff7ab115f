"""Read text files however people saved them, and write files that a crash cannot tear."""

import os
import stat
import tempfile
from pathlib import Path

from common.i18n import tr

MAX_TEXT_BYTES = 2**20
DRAFT_PREFIX = ".draft-"  # of a file that is still being written
_BYTE_ORDER_MARK = "\ufeff"
# Logs use these for colours, bells and fields, and chardet counts them as signs of binary data.
_LOG_CONTROLS = b"\x01\x02\x03\x07\x08\x0f\x1b\x1d\x1e\x1f"
_MASK_CONTROLS = bytes.maketrans(_LOG_CONTROLS, b" " * len(_LOG_CONTROLS))
_PERMISSIONS = stat.S_IRWXU | stat.S_IRWXG | stat.S_IRWXO


class UnreadableFile(Exception):
    """A file cannot be read as text. The message names the file, the cause and the fix."""


def decode(raw: bytes) -> str:
    """Return the text in a file's bytes, with LF line endings and no byte-order mark.

    Raises UnicodeError for what is not text, such as a picture or a program.
    """
    encoding = _detect_encoding(raw.translate(_MASK_CONTROLS))
    if encoding is None:
        raise UnicodeError("not text")
    # chardet accepts a file that was cut in the middle of its last character.
    text = raw.decode(encoding, errors="replace")
    if "\0" in text:  # no database or API takes it
        raise UnicodeError("not text")
    return normalise_text(text)


def _detect_encoding(raw: bytes) -> str | None:
    """Return the encoding that `chardet.detect` gives, without its step of naming the language.

    That step loads 23 MB of models for good, even for ASCII, and no option turns it off. Without
    it they are loaded only for a file in an older encoding.
    """
    from chardet import DEFAULT_MAX_BYTES, EncodingEra
    from chardet._request import DetectionRequest
    from chardet.pipeline.orchestrator import _run_pipeline_core

    request = DetectionRequest.resolve(
        # The DOS, Mac and mainframe code pages would often win on a short Windows file.
        encoding_era=EncodingEra.MODERN_WEB,
        # The first letter that is not ASCII may be on the last line.
        max_bytes=max(len(raw), DEFAULT_MAX_BYTES),
        prefer_superset=True,
        compat_names=False,
    )
    results = _run_pipeline_core(raw, request.encoding_era, request.max_bytes)
    return request.render(results, raw)[0]["encoding"]


def normalise_text(text: str) -> str:
    """Return the text as it would read back from a file: no byte-order mark, LF line endings."""
    text = text.lstrip(_BYTE_ORDER_MARK)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def find(path: Path) -> Path:
    """Return `path`, or the file beside it whose name differs only in letter case."""
    if path.exists() or not path.parent.is_dir():
        return path
    name = path.name.lower()
    matches = [sibling for sibling in path.parent.iterdir() if sibling.name.lower() == name]
    return min(matches, default=path)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str | None:
    """Return the file's text, or None if there is no such file. `limit` is in bytes."""
    try:
        with find(path).open("rb") as file:
            raw = file.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UnreadableFile(
            tr("Cannot read {path}: {cause}. Check its rights.", path=path, cause=error.strerror)
        ) from None
    if len(raw) > limit:
        raise UnreadableFile(
            tr("{path} is over {limit:,} bytes. Shorten it.", path=path, limit=limit)
        )
    try:
        return decode(raw)
    except UnicodeError:
        raise UnreadableFile(
            tr("{path} is not text that Rapport can read. Save it as UTF-8.", path=path)
        ) from None


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file in one step. It keeps its mode, a new one is private, and text is UTF-8."""
    if isinstance(content, str):
        content = content.encode()
    path = find(path).resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=DRAFT_PREFIX)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
            if path.exists():
                os.fchmod(descriptor, path.stat().st_mode & _PERMISSIONS)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
