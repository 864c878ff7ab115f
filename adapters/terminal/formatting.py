"""Writes the model's Markdown for a terminal. The only escape sequences in it are our colours."""

import re
import shutil
import sys

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.segment import Segment, Segments
from rich.table import Table

from adapters.markdown.notation import keep_notation

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_TRAILING_SPACES = re.compile(r" +$", re.MULTILINE)
# rich's own parser takes `List<Item>` for HTML, and drops it.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_PARSER.use(keep_notation)


class _FoldingTable(TableElement):
    """Wraps a long word in a cell, which rich would cut short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for renderable in super().__rich_console__(console, options):
            if isinstance(renderable, Table):
                for column in renderable.columns:
                    column.overflow = "fold"
            yield renderable


class _Document(Markdown):
    elements = Markdown.elements | {"table_open": _FoldingTable}


def replace_controls(text: str) -> str:
    """Return the text with its control characters replaced.

    They could retitle the window, write the clipboard or hide earlier lines.
    """
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def coloured(markdown: str) -> str:
    """Return the Markdown as coloured text that is wrapped to the terminal's width."""
    document = _Document("", code_theme="ansi_dark", hyperlinks=False)  # links show their address
    document.parsed = _parse(replace_controls(markdown))
    width = shutil.get_terminal_size().columns
    console = Console(file=sys.stdout, force_terminal=True, width=width)
    # Controls are replaced once more, because the parser decodes `%1B` in an address.
    segments = [
        Segment(replace_controls(segment.text), segment.style)
        for segment in console.render(document)
    ]
    with console.capture() as capture:
        console.print(Segments(segments), end="")
    return _TRAILING_SPACES.sub("", capture.get()).strip("\n")


def print_now(text: str) -> None:
    """Print the text at once, with `?` for any character that the output cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)


def _parse(markdown: str) -> list[Token]:
    blocks = _PARSER.parse(markdown)
    for block in blocks:
        for token in block.children or ():
            if token.type == "softbreak":  # in a chat, a new line is meant
                token.type = "hardbreak"
    return blocks
