"""Turns a file's bytes into a content block that the model can read."""

import base64
import io
import logging
import re
from dataclasses import dataclass
from typing import Literal

from agent_core import tokens
from agent_core.model.blocks import ContentBlock, base64_length, text_block
from agent_core.tags import escape_tags, tag
from agent_core.text import strip_unstorable
from common import files
from common.i18n import tr

log = logging.getLogger(__name__)

MAX_BYTES = 15_000_000  # of a PDF, and so of any file
MAX_PICTURE_BYTES = 7_500_000  # 10 MB as base64
MAX_TEXT_BYTES = 200_000
READABLE_KINDS = tr("pictures (JPEG, PNG, GIF, WebP), PDFs and text files")

_PictureType = Literal["image/jpeg", "image/png", "image/gif", "image/webp"]
_PICTURE_SIGNATURES: dict[_PictureType, bytes] = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_CONTROL_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19]")
_PICTURE_TOKENS = 4800
_PAGE_TOKENS = 2500
_MAX_TITLE = 200


class UnsupportedFile(Exception):
    """A file cannot be read. The message completes the sentence "I couldn't read NAME: …"."""


@dataclass(frozen=True, slots=True)
class FileInfo:
    """All that is known of a file, but for a picture's or a PDF's bytes.

    Attributes:
        block: What the model is given. A picture's or a PDF's has no data yet.
        tokens: About how many it takes in a prompt.
        size: Of the bytes that are kept apart from the block, if any are.
        complaint: Why it could not be read, for its sender.
    """

    block: ContentBlock
    tokens: int
    size: int = 0
    complaint: str = ""

    @property
    def request_bytes(self) -> int:
        """How much of a request's room for pictures and PDFs it takes."""
        return base64_length(self.size) + len(_inline_data(self.block))


def describe(name: str, raw: bytes) -> FileInfo:
    """Read a file. Its bytes decide its kind, since names and types are often wrong.

    Raises:
        UnsupportedFile: It is too big, or of a kind that the model cannot read.
    """
    for media_type, signature in _PICTURE_SIGNATURES.items():
        if re.match(signature, raw, re.DOTALL):
            return _picture(raw, media_type)
    if _is_pdf(raw):
        return _pdf(name, raw)
    return _text_file(name, raw)


def describe_unread(name: str, complaint: str) -> FileInfo:
    """Return what tells the model of a file that it is not given."""
    note = tag("file", "(It could not be read. Its sender is told why.)", name=_title(name))
    return FileInfo(text_block(note), tokens.estimate(note), complaint=complaint)


def check_size(size: int, limit: int, kind: str) -> None:
    """Raise UnsupportedFile if a file is over a limit in bytes. `kind` is such as "a picture"."""
    if size > limit:
        raise UnsupportedFile(tr("{kind} can be at most {size:g} MB", kind=kind, size=limit / 1e6))


def estimate_tokens(block: ContentBlock) -> int:
    """Return about how many tokens a block takes in a prompt, if it has its data in it."""
    if block["type"] == "text":
        return tokens.estimate(block["text"])
    if block["type"] == "document":
        return _count_pages(base64.b64decode(_inline_data(block))) * _PAGE_TOKENS
    return _PICTURE_TOKENS


def _inline_data(block: ContentBlock) -> str:
    """Return the base64 that an earlier release kept in a picture's or a PDF's block."""
    if block["type"] == "image" or block["type"] == "document":
        return str(block["source"].get("data", ""))
    return ""


def _is_pdf(raw: bytes) -> bool:
    # Something may come before a PDF's header, but a text that only mentions one is no PDF.
    has_late_header = b"%PDF-" in raw[:1024] and raw.rstrip().endswith(b"%%EOF")
    return raw.startswith(b"%PDF-") or has_late_header


def _picture(raw: bytes, media_type: _PictureType) -> FileInfo:
    check_size(len(raw), MAX_PICTURE_BYTES, tr("a picture"))
    block: ContentBlock = {
        "type": "image",
        "source": {"type": "base64", "media_type": media_type, "data": ""},
    }
    return FileInfo(block, _PICTURE_TOKENS, size=len(raw))


def _pdf(name: str, raw: bytes) -> FileInfo:
    block: ContentBlock = {
        "type": "document",
        "source": {"type": "base64", "media_type": "application/pdf", "data": ""},
        "title": _title(name) or "PDF",
    }
    return FileInfo(block, _count_pages(raw) * _PAGE_TOKENS, size=len(raw))


def _text_file(name: str, raw: bytes) -> FileInfo:
    not_text = UnsupportedFile(tr("I can read only {kinds}", kinds=READABLE_KINDS))
    try:
        # The start of a longer one is enough to tell why it is refused.
        text = strip_unstorable(files.decode(raw[:MAX_TEXT_BYTES]))
    except UnicodeError:
        raise not_text from None
    if _CONTROL_CHARACTER.search(text, 0, 4096):
        raise not_text
    check_size(len(raw), MAX_TEXT_BYTES, tr("a text file"))
    block = text_block(tag("file", escape_tags(text), name=strip_unstorable(name)))
    return FileInfo(block, estimate_tokens(block))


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
