"""Finds the text files that the model has written into its answer, to be sent as files.

Each is a code block, and not a tool's call. So it costs the prompt one sentence, is archived with
the answer, and works with any model.
"""

import mimetypes
import re
from pathlib import PurePosixPath
from typing import NamedTuple

from common.i18n import tr

MAX_FILES = 10  # in one reply; any more stay code blocks

# Every code block is matched, so that what is only shown inside another one is no file.
_CODE_BLOCK = re.compile(
    r"^(?P<fence>`{3,}+)(?P<info>[^`\n]*+)\n(?P<code>.*?)(?:^(?P=fence)`*+[ \t]*+$\n*|\Z)",
    re.MULTILINE | re.DOTALL,
)
_FILE_NAME = re.compile(r"(?:\w* )?file: ?(?P<name>.+)")
_UNSAFE_IN_A_NAME = re.compile(r"[^\w .+()-]")
_MAX_STEM = 60  # characters
_MAX_SUFFIX = 16
# Text under one of these names would be a file that nothing opens.
_NOT_TEXT = {".doc", ".docx", ".odp", ".ods", ".odt", ".pdf", ".ppt", ".pptx", ".xls", ".xlsx"}


class WrittenFile(NamedTuple):
    """A text file. `markdown` is what shows its content in a message."""

    name: str
    media_type: str
    content: bytes
    markdown: str


class Separated(NamedTuple):
    """An answer without its files, and the files."""

    text: str
    files: tuple[WrittenFile, ...]


def separate(answer: str, longest_text: int | None = None) -> Separated:
    """Take the files out of an answer. What is left becomes one too, if it is over a length."""
    files: list[WrittenFile] = []

    def take(block: re.Match[str]) -> str:
        named = _FILE_NAME.fullmatch(block["info"].strip())
        if not named or not block["code"].strip() or len(files) == MAX_FILES:
            return block[0]
        fence = block["fence"]
        markdown = f"{fence}\n{block['code'].rstrip()}\n{fence}"
        files.append(_file(_safe_name(named["name"]), block["code"], markdown))
        return ""

    text = _CODE_BLOCK.sub(take, answer)
    if longest_text is not None and len(text) > longest_text:
        whole = _file("answer.md", text, markdown=text)
        return Separated(tr("My answer is long, so I am sending it as a file."), (whole, *files))
    return Separated(text.strip() if files else answer, tuple(files))


def _safe_name(typed: str) -> str:
    last_part = PurePosixPath(typed.strip("\"' ")).name
    path = PurePosixPath(_UNSAFE_IN_A_NAME.sub("_", last_part).rstrip(". ") or "file.txt")
    name = path.stem[:_MAX_STEM] + path.suffix[:_MAX_SUFFIX]
    return f"{name}.txt" if path.suffix.lower() in _NOT_TEXT else name


def _file(name: str, text: str, markdown: str) -> WrittenFile:
    media_type = mimetypes.guess_type(name)[0] or "text/plain"
    # Without a byte-order mark, Excel reads a CSV file in the computer's old code page.
    needs_mark = media_type == "text/csv" and not text.isascii()
    content = text.encode("utf-8-sig" if needs_mark else "utf-8")
    return WrittenFile(name, media_type, content, markdown)
