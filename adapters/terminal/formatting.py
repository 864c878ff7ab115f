"""The model's Markdown for a terminal. The only escape sequences in it are our own colours."""

import re
import shutil
import sys

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown
from rich.segment import Segment, Segments

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# rich's own parser takes `List<Item>` for HTML, and drops it.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


def inert(text: str) -> str:
    """Control characters could retitle the window, write the clipboard or hide earlier lines."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def coloured(markdown: str) -> str:
    document = Markdown("", code_theme="ansi_dark", hyperlinks=False)  # links show their address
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
