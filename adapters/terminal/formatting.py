"""The model's Markdown for a terminal. The only escape sequences in it are our own colours."""

import re
import shutil
import sys

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.segment import Segment, Segments
from rich.table import Table

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# rich's own parser takes `List<Item>` for HTML, and drops it.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _WholeTable(TableElement):
    """Wraps a long word in a cell, which rich would cut short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Document(Markdown):
    elements = Markdown.elements | {"table_open": _WholeTable}


def inert(text: str) -> str:
    """Control characters could retitle the window, write the clipboard or hide earlier lines."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def coloured(markdown: str) -> str:
    document = _Document("", code_theme="ansi_dark", hyperlinks=False)  # links show their address
    document.parsed = _PARSER.parse(inert(markdown))
    for block in document.parsed:
        for token in block.children or ():
            if token.type == "softbreak":  # in a chat, a new line is meant
                token.type = "hardbreak"
    console = Console(file=sys.stdout, force_terminal=True, width=shutil.get_terminal_size()[0])
    # Once more, because the parser decodes `%1B` in an address.
    segments = [Segment(inert(piece.text), piece.style) for piece in console.render(document)]
    with console.capture() as capture:
        console.print(Segments(segments), end="")
    return re.sub(r"(?m) +$", "", capture.get()).strip("\n")


def emit(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)
