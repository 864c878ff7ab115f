"""The program that unpacks one file: `python -m agent_core.attachments.conversion JOB TOKENS`.

It reads the file from its standard input. It writes a `Report` as one line of JSON, and after that
a picture's bytes. `converter.py` runs it, and says why it is a process of its own.
"""

import contextlib
import io
import json
import sys
import zipfile
from collections.abc import Callable
from typing import Literal, NamedTuple

from agent_core.attachments.excerpts import head_and_tail
from common import files

MAX_MEMORY_BYTES = 800_000_000
MAX_CPU_SECONDS = 30

Job = Literal["picture", "pdf", "office", "text"]
Problem = Literal["", "unknown", "damaged", "password", "too_large"]

_PICTURE_FOLDERS = ("word/media/", "ppt/media/", "xl/media/", "Pictures/")


class Report(NamedTuple):
    """What was found in a file.

    Attributes:
        is_cut: The text lacks its middle, or the picture its later frames.
        has_pictures: The document has some, which its text leaves out.
        was_oversized: The picture has been scaled down from more than the API takes.
    """

    problem: Problem = ""
    text: str = ""
    is_cut: bool = False
    pages: int = 0
    has_pictures: bool = False
    media_type: str = ""
    was_oversized: bool = False


class Converted(NamedTuple):
    report: Report
    picture: bytes = b""


def _convert_picture(raw: bytes, _budget: int) -> Converted:
    from agent_core.attachments import pictures

    try:
        redrawn = pictures.redraw(raw)
    except pictures.TooManyPixels:
        return Converted(Report("too_large"))
    report = Report(
        is_cut=redrawn.has_more_frames,
        media_type=redrawn.media_type,
        was_oversized=redrawn.was_oversized,
    )
    return Converted(report, redrawn.content)


def _convert_pdf(raw: bytes, budget: int) -> Converted:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(raw)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        return Converted(Report("password" if is_locked else "damaged"))
    texts = []
    for page in document:
        with contextlib.closing(page):
            texts.append(page.get_textpage().get_text_bounded().strip())
    pages = [
        f"[Page {number}]\n{text or '(It has no text, and may be a scan.)'}"
        for number, text in enumerate(texts, start=1)
    ]
    text = files.normalise_text("\n\n".join(pages)) if any(texts) else ""
    return Converted(_report_text(text, budget)._replace(pages=len(pages)))


def _convert_office(raw: bytes, budget: int) -> Converted:
    import anydoc

    try:
        markdown = anydoc.to_markdown_bytes(raw, ocr="reject")  # so no file leaves this machine
    except anydoc.UnsupportedError:
        is_cut_short = raw.startswith(b"PK") and not zipfile.is_zipfile(io.BytesIO(raw))
        return Converted(Report("damaged" if is_cut_short else "unknown"))
    except anydoc.EncryptedError:
        return Converted(Report("password"))
    except anydoc.ResourceLimitError:
        return Converted(Report("too_large"))
    return Converted(_report_text(markdown, budget)._replace(has_pictures=_has_pictures(raw)))


def _has_pictures(document: bytes) -> bool:
    if not zipfile.is_zipfile(io.BytesIO(document)):
        return False
    with zipfile.ZipFile(io.BytesIO(document)) as package:
        return any(name.startswith(_PICTURE_FOLDERS) for name in package.namelist())


def _convert_text(raw: bytes, budget: int) -> Converted:
    return Converted(_report_text(files.decode(raw), budget))


def _report_text(text: str, budget: int) -> Report:
    excerpt = head_and_tail(text, budget)
    return Report(text=excerpt.text, is_cut=excerpt.is_cut)


_JOBS: dict[str, Callable[[bytes, int], Converted]] = {
    "picture": _convert_picture,
    "pdf": _convert_pdf,
    "office": _convert_office,
    "text": _convert_text,
}


def _limit_this_process() -> None:
    import resource

    limits = {
        resource.RLIMIT_DATA: MAX_MEMORY_BYTES,
        resource.RLIMIT_CPU: MAX_CPU_SECONDS,
        resource.RLIMIT_CORE: 0,  # a dump would hold the file
    }
    for kind, limit in limits.items():
        # It fails if the limit is lower already, and for memory on macOS.
        with contextlib.suppress(ValueError):
            resource.setrlimit(kind, (limit, limit))


def main() -> None:
    _limit_this_process()
    job, budget = sys.argv[1:]
    try:
        converted = _JOBS[job](sys.stdin.buffer.read(), int(budget))
    except MemoryError:
        converted = Converted(Report("too_large"))
    sys.stdout.buffer.write(json.dumps(converted.report).encode() + b"\n" + converted.picture)


if __name__ == "__main__":
    main()
