"""Spans written back as Markdown, for the platforms that read a dialect of it."""

import re
from collections.abc import Callable, Iterator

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
    write,
)

_MARKS = {BOLD: "**", ITALIC: "*", STRIKE: "~~"}
# Only what could be read as markup, so that notifications and copied text stay clean.
_SPECIAL = re.compile(
    r"""[`|]
      | \\(?![^\W_])
      | (?<!\S[ ])\* | \*(?![ ])
      | (?<![^\W_])_ | _(?![^\W_])
      | ~(?![^~]) | (?<![^~])~
      | (?<=\])[(:]
    """,
    re.VERBOSE,
)
# Ends where the backslash goes, on a line that would be a quote, heading, list or rule.
_BLOCK_START = re.compile(
    r"^[ \t]*(?:(?=>|#+(?!\S)|-#[ ]|[-+](?!\S)|[-=][-= \t]*$)|\d{1,9}(?=[.)](?!\S)))", re.MULTILINE
)


def markdown(spans: list[Span], escape: Callable[[Span], str]) -> str:
    return write(_guarded(spans), escape, _wrap)


def escape(span: Span) -> str:
    if span.is_code or span.kind == VERBATIM.kind:
        return span.text
    text = _SPECIAL.sub(r"\\\g<0>", span.text)
    return text.replace("[", "\\[").replace("]", "\\]") if span.in_link else text


def _guarded(spans: list[Span]) -> Iterator[Span]:
    """Adds the backslashes that depend on what stands next to a span."""
    for before, span, after in zip(
        [Span("\n"), *spans], spans, [*spans[1:], Span("")], strict=False
    ):
        cuts = []
        if not span.is_code and span.kind != VERBATIM.kind:
            starts_line = before.text.endswith("\n") or before.text.isspace()
            found = _BLOCK_START.finditer(span.text)
            cuts = [one.end() for one in found if one.start() or starts_line]
            if span.text.endswith("!") and after.in_link:  # which would make it a picture
                cuts.append(len(span.text) - 1)
        start = 0
        for cut in cuts:
            yield Span(span.text[start:cut], span.styles)
            yield Span("\\", (*span.styles, VERBATIM))
            start = cut
        yield Span(span.text[start:], span.styles) if start else span


def _wrap(style: Style, text: str) -> str:
    if style == VERBATIM:
        return text
    if style.kind == BLOCK:
        fence = _backticks(text, 3)
        return f"{fence}{style.value}\n{text}\n{fence}"
    if style == CODE:
        ticks, pad = _backticks(text, 1), " " if "`" in text else ""
        return f"{ticks}{pad}{text}{pad}{ticks}"
    if style.kind == LINK:
        return f"[{text}]({style.value})"
    if mark := _MARKS.get(style):
        # A mark counts only when it touches a word.
        words = text.strip()
        return text.replace(words, f"{mark}{words}{mark}", 1) if words else text
    return "> " + text.replace("\n", "\n> ")


def _backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])
