"""Formatted text as a flat list of spans, which can be cut anywhere and written in any markup."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple


class Style(NamedTuple):
    kind: str
    value: str = ""  # a link's address, or a block's language


BOLD, ITALIC, STRIKE = Style("bold"), Style("italic"), Style("strike")
CODE, QUOTE = Style("code"), Style("quote")
VERBATIM = Style("verbatim")  # a list marker or a bare address, which escaping would break
LINK, BLOCK = "link", "block"  # the kinds that carry a value

Styles = tuple[Style, ...]


class Span(NamedTuple):
    text: str
    styles: Styles = ()  # outermost first

    @property
    def kind(self) -> str:
        return self.styles[-1].kind if self.styles else ""

    @property
    def is_code(self) -> bool:
        return self.kind in (CODE.kind, BLOCK)

    @property
    def in_link(self) -> bool:
        return any(style.kind == LINK for style in self.styles)


# Platforms refuse a message made only of spaces, controls and zero-width characters.
_VISIBLE = re.compile(
    r"[^\s\x00-\x1f\u180e\u200b-\u200f\u202a-\u202e\u2060\u2800\u3164\ufeff\ufffc]"
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def is_blank(text: str) -> bool:
    return not _VISIBLE.search(text)


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def merged(spans: Iterable[Span]) -> list[Span]:
    """Join neighbours of one style, and drop what is empty."""
    runs = groupby((span for span in spans if span.text), lambda span: span.styles)
    return [Span("".join(span.text for span in run), styles) for styles, run in runs]


def write(
    spans: Iterable[Span],
    escape: Callable[[Span], str],
    wrap: Callable[[Style, str], str],
    depth: int = 0,
) -> str:
    """Write spans in some markup. Whatever is opened is closed, wherever they were cut."""
    return "".join(
        wrap(style[0], write(run, escape, wrap, depth + 1)) if style else "".join(map(escape, run))
        for style, run in groupby(spans, lambda span: span.styles[depth : depth + 1])
    )
