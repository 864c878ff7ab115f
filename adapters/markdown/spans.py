"""Formatted text as a flat list of spans, which can be cut anywhere and written in any markup."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple


class Style(NamedTuple):
    """One kind of formatting, such as bold or a link."""

    kind: str
    value: str = ""  # a link's address, or a code block's language


BOLD = Style("bold")
ITALIC = Style("italic")
STRIKE = Style("strike")
CODE = Style("code")
QUOTE = Style("quote")
VERBATIM = Style("verbatim")  # a list marker or a bare address, which escaping would break

# These are kinds and not styles, since each of their styles carries a value.
LINK = "link"
BLOCK = "block"

Styles = tuple[Style, ...]


class Span(NamedTuple):
    """A run of text that has the same formatting throughout."""

    text: str
    styles: Styles = ()  # outermost first

    @property
    def kind(self) -> str:
        """Return the kind of the innermost style, or "" for plain text."""
        return self.styles[-1].kind if self.styles else ""

    @property
    def is_code(self) -> bool:
        """Return whether this is inline code or part of a code block."""
        return self.kind in (CODE.kind, BLOCK)

    @property
    def is_literal(self) -> bool:
        """Return whether the text must be written as it stands, with no backslashes added."""
        return self.is_code or self.kind == VERBATIM.kind

    @property
    def in_link(self) -> bool:
        """Return whether this is part of a link's label."""
        return any(style.kind == LINK for style in self.styles)


# Platforms refuse a message made only of spaces, controls and zero-width characters.
_VISIBLE = re.compile(
    r"[^\s\x00-\x1f\u180e\u200b-\u200f\u202a-\u202e\u2060\u2800\u3164\ufeff\ufffc]"
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Return the text with each lone surrogate, which cannot be encoded, replaced."""
    return _SURROGATE.sub("\ufffd", text)


def is_blank(text: str) -> bool:
    """Return whether the text has no visible character."""
    return not _VISIBLE.search(text)


def utf16_length(text: str) -> int:
    """Return the length in UTF-16 code units, which is how the platforms count."""
    if text.isascii():
        return len(text)
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def text_of(spans: Iterable[Span]) -> str:
    """Return the text of the spans, without formatting."""
    return "".join(span.text for span in spans)


def merged(spans: Iterable[Span]) -> list[Span]:
    """Return the spans with neighbours of one style joined, and empty ones dropped."""
    with_text = (span for span in spans if span.text)
    runs = groupby(with_text, key=lambda span: span.styles)
    return [Span(text_of(run), styles) for styles, run in runs]


def write(
    spans: Iterable[Span],
    escape: Callable[[Span], str],
    wrap: Callable[[Style, str], str],
    depth: int = 0,
) -> str:
    """Write spans in some markup. Whatever is opened is closed, wherever they were cut.

    `escape` writes one span's text, and `wrap` puts one style around text that is already
    written. `depth` is how many of the outer styles the caller has dealt with.
    """

    def next_style(span: Span) -> Style | None:
        return span.styles[depth] if depth < len(span.styles) else None

    pieces: list[str] = []
    for style, run in groupby(spans, key=next_style):
        if style is None:
            pieces.extend(escape(span) for span in run)
        else:
            inner = write(run, escape, wrap, depth=depth + 1)
            pieces.append(wrap(style, inner))
    return "".join(pieces)
