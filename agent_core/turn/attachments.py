"""People's pictures and documents: which are taken, and where they wait while a session is open."""

import base64
import hashlib
import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from agent_core import tokens
from agent_core.archive.messages import storable
from agent_core.home import place_folder
from agent_core.prompt.markers import inert, tag
from agent_core.tools.base import Json
from agent_core.turn.window import ATTACHED, text_block
from common import files

MAX_BYTES = 15_000_000  # a PDF, and so any file
MAX_PICTURE_BYTES = 7_500_000  # 10 MB as base64
MAX_TEXT_BYTES = 200_000
KINDS = "pictures (JPEG, PNG, GIF, WebP), PDFs and text files"

_SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_REQUEST_BYTES = 28_000_000  # of the 32 MB that a request may hold
MAX_PICTURES = 20  # in a request; past that the API takes none over 2,000 pixels a side
_PICTURE_TOKENS, _PAGE_TOKENS = 1600, 2500
_GONE = text_block("(A file was here. It could not be read, or is no longer kept.)")


class Unsupported(Exception):
    """The message completes "I could not read NAME: …"."""


def content_block(name: str, raw: bytes) -> Json:
    """Judged by its bytes, since names and declared types are often wrong."""
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, raw, re.DOTALL):
            check_size(len(raw), MAX_PICTURE_BYTES, "a picture")
            return _binary("image", media_type, raw)
    # Something may come before a PDF's header, but a text that only mentions one is no PDF.
    if raw.startswith(b"%PDF-") or (b"%PDF-" in raw[:1024] and raw.rstrip().endswith(b"%%EOF")):
        return _binary("document", "application/pdf", raw) | {
            "title": storable(name)[:200] or "PDF"
        }
    try:
        text = storable(files.decode(raw))
    except UnicodeError:
        raise Unsupported(f"I can read only {KINDS}") from None
    if re.search(r"[\x01-\x08\x0e-\x19]", text[:4096]):
        raise Unsupported(f"I can read only {KINDS}")
    check_size(len(raw), MAX_TEXT_BYTES, "a text file")
    return text_block(tag("file", inert(text), name=storable(name)))


def check_size(size: int, limit: int, kind: str) -> None:
    if size > limit:
        raise Unsupported(f"{kind} can be at most {limit / 1e6:g} MB")


def _binary(kind: str, media_type: str, raw: bytes) -> Json:
    data = base64.b64encode(raw).decode()
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def _tokens(block: Json) -> int:
    if block["type"] == "document":
        pages = re.findall(rb"/Type\s*/Page\b", base64.b64decode(block["source"]["data"]))
        return max(len(pages), 1) * _PAGE_TOKENS
    return _PICTURE_TOKENS if block["type"] == "image" else tokens.estimate(block["text"])


class Attachments:
    """One session's files, by the key of their message. Every method blocks."""

    def __init__(self, home: Path, place: str, session: str) -> None:
        self._folder = place_folder(home, place) / "files" / session

    def keep(self, key: str, blocks: Sequence[Json]) -> None:
        files.write_atomically(self._path(key), json.dumps(blocks))

    def references(self, key: str) -> list[Json]:
        if not (blocks := self._load(key)):
            return []
        return [{"type": ATTACHED, "key": key, "tokens": sum(map(_tokens, blocks))}]

    def expand(self, messages: list[Json]) -> None:
        """Put the files in place of their references, newest first, while there is room."""
        room, pictures = _REQUEST_BYTES, 0
        for message in reversed(messages):
            content: list[Json] = []
            for block in reversed(message["content"]):
                found = self._load(block["key"]) if block["type"] == ATTACHED else [block]
                for each in reversed(found or [_GONE]):
                    size = len(each.get("source", {}).get("data", ""))
                    is_picture = each["type"] == "image"
                    if is_picture:
                        pictures += 1
                    if size > room or (is_picture and pictures > MAX_PICTURES):
                        content.append(_GONE)
                    else:
                        content.append(each)
                        room -= size
            message["content"] = content[::-1]

    def drop(self, keys: Sequence[str]) -> bool:
        present = [path for key in keys if (path := self._path(key)).exists()]
        for path in present:
            path.unlink()
        return bool(present)

    def drop_all(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def _load(self, key: str) -> list[Json]:
        try:
            return list(json.loads(self._path(key).read_bytes()))
        except FileNotFoundError:
            return []

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
