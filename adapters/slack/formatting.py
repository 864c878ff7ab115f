"""The model's Markdown for Slack's `markdown_text`, with nothing in it that notifies anybody."""

import re

from adapters.markdown import writer
from adapters.markdown.parser import Layout, parse
from adapters.markdown.spans import Span, utf16_length, write
from adapters.markdown.splitter import split

MAX_LENGTH = 12_000

_LAYOUT = Layout(headings=6, lists=True, tables=True, rule="---")
_TAG = re.compile(r"<(?=\S)([^<>\s]*)(>?)")
_PING = re.compile(r"<(?=@[A-Z]|!(?:channel|here|everyone|group|subteam))", re.IGNORECASE)


def render(markdown: str) -> list[str]:
    return split(parse(markdown, _LAYOUT), _write, _fits, MAX_LENGTH)


def _write(spans: list[Span]) -> str:
    return write(spans, _escape, writer.wrap)


def _fits(part: str) -> bool:
    return utf16_length(part) <= MAX_LENGTH


def _escape(span: Span) -> str:
    if span.is_code:
        return _PING.sub("<\u200b", span.text)
    return _TAG.sub(lambda tag: f"&lt;{tag[1]}{tag[2] and '&gt;'}", writer.escape(span))
