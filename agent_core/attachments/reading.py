"""Turns a file's bytes into a content block that the model can read."""

import asyncio
import base64
import io
import logging
import re
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, cast

from agent_core import tokens
from agent_core.attachments.conversion import Job, Problem, Report
from agent_core.attachments.converter import Converter
from agent_core.attachments.excerpts import head_and_tail
from agent_core.attachments.file_info import FileInfo, inline_data
from agent_core.model.blocks import ContentBlock
from agent_core.tags import tag
from agent_core.text import strip_unstorable
from common import files
from common.i18n import join, tr
from common.names import quote_name

log = logging.getLogger(__name__)

MAX_BYTES = 20_000_000  # the most that Telegram hands to a bot
PAGE_TOKENS = 2500  # of a PDF
READABLE_KINDS = tr("pictures, PDFs, Office documents and text files")

_PictureType = Literal["image/jpeg", "image/png", "image/gif", "image/webp"]
_PICTURE_SIGNATURES: dict[_PictureType, bytes] = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_OTHER_PICTURE = re.compile(
    rb"""....ftyp(?:hei[cxms]|hev[cx]|m[is]f1|avi[fs])  # HEIC and AVIF
       | II[*+]\0 | MM\0[*+]                            # TIFF
       | BM....\0\0\0\0
       | \0\0\x01\0[^\0]\0                              # ICO
       | \0\0\0\x0cjP                                   # JPEG 2000
    """,
    re.VERBOSE | re.DOTALL,
)
_OFFICE_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"{\\rtf")  # ZIP, the older formats, RTF
_SHORT_TEXT_BYTES = 200_000  # a longer one may take seconds to decode
_PICTURE_TOKENS = 4800
_MAX_TITLE = 200

_PROBLEMS: dict[Problem, str] = {
    "unknown": tr("I can read only {kinds}", kinds=READABLE_KINDS),
    "damaged": tr("it seems to be damaged, so save it again"),
    "password": tr("it has a password, so send a copy without one"),
    "too_large": tr("it is too large once it is unpacked, so send a part of it"),
}


class UnsupportedFile(Exception):
    """A file cannot be read. The message completes the sentence "I couldn't read NAME: …"."""


class ReadFile(NamedTuple):
    """A file as the model is to get it. `content` is a picture's or a PDF's bytes."""

    info: FileInfo
    content: bytes = b""


@dataclass(frozen=True)
class FileReader:
    """Reads files, off the event loop.

    Attributes:
        text_tokens: How much of one file's text is kept.
    """

    converter: Converter
    text_tokens: int

    async def read(self, name: str, raw: bytes) -> ReadFile:
        """Read a file. Its bytes decide its kind, since names and types are often wrong.

        Raises:
            UnsupportedFile: It is damaged, locked, too big, or of a kind that cannot be read.
        """
        name = _title(name)
        for media_type, signature in _PICTURE_SIGNATURES.items():
            if re.match(signature, raw, re.DOTALL):
                return await self._read_picture(name, raw, media_type)
        if _OTHER_PICTURE.match(raw):
            return await self._redraw(name, raw)
        if _is_pdf(raw):
            return await self._read_pdf(name, raw)
        if raw.startswith(_OFFICE_SIGNATURES):
            return await self._read_office(name, raw)
        return await self._read_text(name, raw)

    async def _read_picture(self, name: str, raw: bytes, media_type: _PictureType) -> ReadFile:
        def inspect() -> tuple[bool, bool]:
            from agent_core.attachments import pictures

            return pictures.inspect(raw)

        needs_redrawing, has_more_frames = await asyncio.to_thread(inspect)
        if needs_redrawing:
            return await self._redraw(name, raw)
        return _picture(name, raw, Report(is_cut=has_more_frames, media_type=media_type))

    async def _redraw(self, name: str, raw: bytes) -> ReadFile:
        report, picture = await self._convert("picture", raw)
        return _picture(name, picture, report)

    async def _read_pdf(self, name: str, raw: bytes) -> ReadFile:
        report, _ = await self.converter.convert("pdf", raw, self.text_tokens)
        # After any other problem, whether the file can be read is the model's to say.
        if report.problem == "password":
            raise UnsupportedFile(_PROBLEMS["password"])
        block: ContentBlock = {
            "type": "document",
            "source": {"type": "base64", "media_type": "application/pdf", "data": ""},
            "title": name or "PDF",
        }
        info = FileInfo(
            block,
            tokens=max(report.pages, 1) * PAGE_TOKENS,
            size=len(raw),
            name=name,
            text=strip_unstorable(report.text),
            is_text_cut=report.is_cut,
        )
        return ReadFile(info, raw)

    async def _read_office(self, name: str, raw: bytes) -> ReadFile:
        report, _ = await self._convert("office", raw)
        if not report.text.strip():
            raise UnsupportedFile(tr("it has no text, so send it as a PDF"))
        return _text(name, report)

    async def _read_text(self, name: str, raw: bytes) -> ReadFile:
        start = await asyncio.to_thread(_decode, raw[:_SHORT_TEXT_BYTES])
        if len(raw) > _SHORT_TEXT_BYTES:
            report, _ = await self._convert("text", raw)
        else:
            excerpt = await asyncio.to_thread(head_and_tail, start, self.text_tokens)
            report = Report(text=excerpt.text, is_cut=excerpt.is_cut)
        return _text(name, report)

    async def _convert(self, job: Job, raw: bytes) -> tuple[Report, bytes]:
        converted = await self.converter.convert(job, raw, self.text_tokens)
        if converted.report.problem:
            raise UnsupportedFile(_PROBLEMS[converted.report.problem])
        return converted


def describe_still(picture: FileInfo) -> FileInfo:
    """Return a picture that stands for a video, with what tells the model and the sender so."""
    note = "(The next picture is one still of this video. You cannot watch or hear the rest.)"
    complaint = tr(
        "I can't watch videos, so I saw only one still picture of {name}.",
        name=quote_name(picture.name),
    )
    return replace(picture, caption=tag("file", note, name=picture.name), complaint=complaint)


def describe_unread(name: str, complaint: str) -> FileInfo:
    """Return what tells the model of a file that it is not given."""
    note = f"(It could not be read. Its sender is told: {strip_unstorable(complaint)})"
    return FileInfo.of_note(_title(name), note, complaint=complaint)


def check_size(size: int, limit: int, kind: str) -> None:
    """Raise UnsupportedFile if a file is over a limit in bytes. `kind` is such as "a picture"."""
    if size > limit:
        raise UnsupportedFile(tr("{kind} can be at most {size:g} MB", kind=kind, size=limit / 1e6))


def estimate_tokens(block: ContentBlock) -> int:
    """Return about how many tokens a block takes in a prompt, if it has its data in it."""
    if block["type"] == "text":
        return tokens.estimate(block["text"])
    if block["type"] == "document":
        return _count_pages(base64.b64decode(inline_data(block))) * PAGE_TOKENS
    return _PICTURE_TOKENS


def _is_pdf(raw: bytes) -> bool:
    # Something may come before a PDF's header, but a text that only mentions one is no PDF.
    has_late_header = b"%PDF-" in raw[:1024] and raw.rstrip().endswith(b"%%EOF")
    return raw.startswith(b"%PDF-") or has_late_header


def _picture(name: str, content: bytes, report: Report) -> ReadFile:
    notes = []
    complaints = []
    if report.was_oversized:
        notes.append("It was scaled down, so small print may be lost.")
        complaints.append(
            tr("I scaled {name} down, so I may miss its small print.", name=quote_name(name))
        )
    if report.is_cut:
        notes.append("This is only its first frame or page.")
        complaints.append(
            tr("I can see only the first frame or page of {name}.", name=quote_name(name))
        )
    media_type = cast(_PictureType, report.media_type)
    info = FileInfo(
        {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": ""}},
        tokens=_PICTURE_TOKENS,
        size=len(content),
        complaint=join(" ", complaints),
        name=name,
        caption=tag("file", f"(The next picture. {' '.join(notes)})", name=name) if notes else "",
    )
    return ReadFile(info, content)


def _text(name: str, report: Report) -> ReadFile:
    notes = []
    complaints = []
    if report.is_cut:
        notes.append("only its start and its end")
        complaints.append(
            tr(
                "{name} is long, so I read only its start and its end. If the middle matters, "
                "send that by itself.",
                name=quote_name(name),
            )
        )
    if report.has_pictures:
        notes.append("you cannot see its pictures")
        complaints.append(
            tr(
                "I can't see the pictures in {name}. If they matter, send it as a PDF.",
                name=quote_name(name),
            )
        )
    text = strip_unstorable(report.text)
    info = FileInfo.of_text(name, text, note="; ".join(notes), complaint=join(" ", complaints))
    return ReadFile(info)


def _decode(raw: bytes) -> str:
    try:
        return files.decode(raw)
    except UnicodeError:
        raise UnsupportedFile(_PROBLEMS["unknown"]) from None


def _title(name: str) -> str:
    return strip_unstorable(name)[:_MAX_TITLE]


def _count_pages(pdf: bytes) -> int:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file
    try:
        # The reader refers to itself, so unless the stream is closed the bytes outlive the call.
        with io.BytesIO(pdf) as stream:
            return max(len(pypdf.PdfReader(stream).pages), 1)
    except Exception as error:  # noqa: BLE001  pypdf raises all sorts on a damaged file
        # The count only sizes the window. Whether the file can be read is the model's to say.
        log.info("A PDF's pages could not be counted (%s).", type(error).__name__)
        return 1
