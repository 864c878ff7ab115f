"""The model's Markdown in Discord's dialect. Pings are stopped by `allowed_mentions`, not here."""

import re

from adapters.markdown import writer
from adapters.markdown.parser import Layout, parse
from adapters.markdown.spans import BLOCK, Span, utf16_length
from adapters.markdown.splitter import split

MAX_LENGTH = 2000  # markup included

_LAYOUT = Layout(headings=3, lists=True)


def render(markdown: str) -> list[str]:
    return split(parse(markdown, _LAYOUT), _write, _fits, MAX_LENGTH)


def _write(spans: list[Span]) -> str:
    return writer.markdown(spans, _escape)


def _fits(part: str) -> bool:
    return utf16_length(part) <= MAX_LENGTH


def _escape(span: Span) -> str:
    if not span.is_code:
        return writer.escape(span)
    # Discord has no longer fence, so a run of backticks that would end the code is broken up.
    return re.sub("`(?=``)" if span.kind == BLOCK else "`(?=`)", "`\u200b", span.text)
