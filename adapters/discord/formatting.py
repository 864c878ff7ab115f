"""Writes the model's Markdown in Discord's dialect.

Pings are stopped by `allowed_mentions` when a message is sent, and not here.
"""

import re
from collections.abc import Iterator

from adapters.markdown import writer
from adapters.markdown.parser import Layout, parse
from adapters.markdown.spans import BLOCK, VERBATIM, Span, utf16_length
from adapters.markdown.splitter import split
from adapters.messages import Progress
from common import i18n
from common.i18n import Reader, tr

MAX_LENGTH = 2000  # markup included
PREVIEW_LENGTH = 1800  # which leaves room for the status line
STATUS_LENGTH = 80

_LAYOUT = Layout(headings=3, lists=True)
_BRACKETED_EMAIL = re.compile(r"<(?=[^\s<>@]+@)")  # whose brackets would be taken for a link's
_REST_OF_AN_ADDRESS = re.compile(r"[*|\[][^\s<>`\\]*[A-Za-z0-9/]")
_ENDS_CODE_BLOCK = re.compile("`(?=``)")
_ENDS_INLINE_CODE = re.compile("`(?=`)")


def render(markdown: str) -> list[str]:
    """Return a reply as the text of one or more messages."""
    return split(parse(markdown, _LAYOUT), write=_write, fits=_fits, limit=MAX_LENGTH)


def preview(progress: Progress) -> str:
    """Return the start of a reply and, under it in small print, what the bot is doing."""
    activity = " ".join(progress.activity.split())[:STATUS_LENGTH]
    activity = activity or i18n.render(tr("Writing"), Reader(progress.language))
    status = f"-# {activity}…"
    length = PREVIEW_LENGTH
    while start := progress.text[:length].rstrip():
        part = render(start)[0]
        if utf16_length(part) <= PREVIEW_LENGTH:
            return f"{part}\n{status}"
        length = length * 3 // 4  # markup or emoji made it longer, so try with less
    return status


def _write(spans: list[Span]) -> str:
    return writer.markdown(list(_with_whole_addresses(spans)), _escape)


def _with_whole_addresses(spans: list[Span]) -> Iterator[Span]:
    """Keep the stars and bars in a bare address unescaped. Discord would link the backslash too."""
    for previous, span in zip([Span(""), *spans], spans, strict=False):
        follows_address = previous.styles == (VERBATIM,) and "://" in previous.text
        if follows_address and not span.styles and (rest := _REST_OF_AN_ADDRESS.match(span.text)):
            yield Span(rest[0], (VERBATIM,))
            yield Span(span.text[rest.end() :])
        else:
            yield span


def _fits(part: str) -> bool:
    return utf16_length(part) <= MAX_LENGTH


def _escape(span: Span) -> str:
    if not span.is_code:
        text = writer.escape(span)
        return text if span.is_literal else _BRACKETED_EMAIL.sub(r"\\<", text)
    # Discord has no longer fence, so a run of backticks that would end the code is broken up.
    closing_run = _ENDS_CODE_BLOCK if span.kind == BLOCK else _ENDS_INLINE_CODE
    return closing_run.sub("`\u200b", span.text)
