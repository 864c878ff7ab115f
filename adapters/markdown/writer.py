"""Writes spans back as Markdown, for the platforms that read a dialect of it."""

import re
from collections.abc import Callable, Iterator

from adapters.markdown.flanking import with_readable_marks
from adapters.markdown.spans import (
    BLOCK,
    BOLD,
    CODE,
    ITALIC,
    LINK,
    STRIKE,
    VERBATIM,
    Span,
    Style,
    merged,
    write,
)

_EMPHASIS_MARKS = {BOLD: "**", ITALIC: "*", STRIKE: "~~"}
# Only what could be read as markup is escaped, so that notifications and copied text stay clean.
# To Discord's parser, only ASCII has letters.
_INLINE_MARKUP = re.compile(
    r"""[`|]
      | \\(?![A-Za-z0-9])           # a backslash, unless a letter or digit follows
      | (?<!\S[ ])\* | \*(?![ ])    # a star, unless it stands alone as in 2 * 3
      | (?<![^\W_])_ | _(?![A-Za-z0-9])  # an underscore, unless it is inside a word
      | ~(?![^~]) | (?<![^~])~      # a tilde beside another, or at either end
      | (?<=\])[(:]                 # what would make brackets a link
    """,
    re.VERBOSE,
)
# In `std::thread::spawn` or `1:100:500` there is an emoji's name. None is two digits, as in a time.
_WORD_WITH_COLONS = re.compile(r"(?<![\w:+-])\w++(?::++[\w-]++){2,}", re.ASCII)
_SHORTCODE_START = re.compile(r":(?!\d\d:)(?=[\w-]+:)", re.ASCII)
# Matches a line that would be a quote, heading, list or rule, up to where the backslash goes.
_BLOCK_MARKUP = re.compile(
    r"^[ \t]*(?:(?=>|#+(?!\S)|-#[ ]|[-+](?!\S)|[-=][-= \t]*$)|\d{1,9}(?=[.)](?!\S)))", re.MULTILINE
)


def markdown(spans: list[Span], escape: Callable[[Span], str]) -> str:
    """Return the spans as Markdown. `escape` writes one span's text in the platform's dialect."""
    spans = merged(with_readable_marks(spans))
    return write(_escape_by_context(spans), escape, _wrap)


def escape(span: Span) -> str:
    """Return a span's text with a backslash before whatever could be read as inline markup."""
    if span.is_literal:
        return span.text
    text = _INLINE_MARKUP.sub(r"\\\g<0>", span.text)
    text = _WORD_WITH_COLONS.sub(lambda word: _SHORTCODE_START.sub(r"\\:", word[0]), text)
    if span.in_link:
        text = text.replace("[", "\\[").replace("]", "\\]")
    return text


def _escape_by_context(spans: list[Span]) -> Iterator[Span]:
    """Yield the spans, with the backslashes added that depend on what stands next to each."""
    previous_spans = [Span("\n"), *spans]
    next_spans = [*spans[1:], Span("")]
    for previous, span, following in zip(previous_spans, spans, next_spans, strict=False):
        start = 0
        for position in _backslash_positions(span, previous=previous, following=following):
            yield Span(span.text[start:position], span.styles)
            yield Span("\\", (*span.styles, VERBATIM))
            start = position
        yield Span(span.text[start:], span.styles)


def _backslash_positions(span: Span, *, previous: Span, following: Span) -> list[int]:
    if span.is_literal:
        return []
    starts_line = previous.text.endswith("\n") or previous.text.isspace()
    matches = _BLOCK_MARKUP.finditer(span.text)
    positions = [match.end() for match in matches if match.start() > 0 or starts_line]
    if span.text.endswith("!") and following.in_link:  # which would make the link a picture
        positions.append(len(span.text) - 1)
    return positions


def _wrap(style: Style, text: str) -> str:
    if style == VERBATIM:
        return text
    if style.kind == BLOCK:
        fence = _backticks_around(text, at_least=3)
        return f"{fence}{style.value}\n{text}\n{fence}"
    if style == CODE:
        backticks = _backticks_around(text, at_least=1)
        padding = " " if "`" in text else ""
        return f"{backticks}{padding}{text}{padding}{backticks}"
    if style.kind == LINK:
        return f"[{text}]({style.value})"
    if mark := _EMPHASIS_MARKS.get(style):
        # A mark counts only when it touches a word.
        words = text.strip()
        return text.replace(words, f"{mark}{words}{mark}", 1) if words else text
    return "> " + text.replace("\n", "\n> ")  # a quote is the only style left


def _backticks_around(code: str, *, at_least: int) -> str:
    """Return a run of backticks that is longer than any inside the code."""
    longest_inside = max((len(run) for run in re.findall("`+", code)), default=0)
    return "`" * max(at_least, longest_inside + 1)
