"""Reads the model's Markdown into spans. What cannot be formatted is kept as it was typed."""

import re
from urllib.parse import quote

from markdown_it import MarkdownIt

from adapters.markdown.blocks import BlockReader, Layout
from adapters.markdown.inline import read_plain
from adapters.markdown.notation import keep_notation
from adapters.markdown.spans import Span, is_blank, merged, text_of, well_formed

__all__ = ["Layout", "parse"]

# Past any of these a reply goes out unformatted, which bounds the time that any text takes.
MAX_CHARACTERS = 100_000
MAX_MARKS = 10_000  # line ends, and punctuation that may be markup
MAX_NESTING = 20  # the parser drops what lies deeper; a list takes two levels

_MARKS = "\n*_~`|\\<>&!]$"
_OPENING_BRACKET_WEIGHT = 4  # it costs the parser as much as this many other marks
_SAFE_ADDRESS = re.compile(r"https?://[^\W_][\w.-]*(:\d+)?([/?#]|$)|mailto:.", re.IGNORECASE)
_WOULD_END_A_LINK = re.compile(r"""[\s\x00-\x1f<>()"`|\\]""")


class _Parser(MarkdownIt):
    """Takes only web and mail links, and changes their addresses as little as it can."""

    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_ADDRESS.match(url))

    def normalizeLink(self, url: str) -> str:
        return _WOULD_END_A_LINK.sub(lambda match: quote(match[0]), url)

    def normalizeLinkText(self, link: str) -> str:
        return link


# HTML, entities, link definitions and underlined headings are off, since each would make typed
# text vanish. The last would take the line under a column of figures.
_PARSER = (
    _Parser("commonmark", {"html": False, "maxNesting": MAX_NESTING})
    .enable(["table", "strikethrough"])
    .disable(["entity", "reference", "lheading"])
    .use(keep_notation)
)
_PARSER.parse("a")  # it orders its rules at first use, which two threads must not do at once


def parse(markdown: str, layout: Layout) -> list[Span]:
    """Return the spans of a reply, laid out for a platform that draws what `layout` says."""
    source = well_formed(markdown).replace("\r\n", "\n").replace("\r", "\n")
    spans = _read_formatted(source, layout)
    if spans is None or is_blank(text_of(spans)):
        spans = read_plain(source)
    return merged(spans)


def _read_formatted(source: str, layout: Layout) -> list[Span] | None:
    """Return the formatted spans, or None if the text is past one of the limits."""
    if len(source) > MAX_CHARACTERS or _count_marks(source) > MAX_MARKS:
        return None
    tokens = _PARSER.parse(source)
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        return None
    return BlockReader(source, layout).read(tokens)


def _count_marks(source: str) -> int:
    marks = sum(source.count(mark) for mark in _MARKS)
    return marks + _OPENING_BRACKET_WEIGHT * source.count("[")
