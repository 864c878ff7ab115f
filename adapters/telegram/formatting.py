"""Writes the model's Markdown as Telegram's HTML, for `parse_mode="HTML"`."""

import html
import re
from collections.abc import Iterator

from adapters.markdown.parser import Layout, parse
from adapters.markdown.spans import (
    BLOCK,
    BOLD,
    CODE,
    ITALIC,
    LINK,
    QUOTE,
    STRIKE,
    VERBATIM,
    Span,
    Style,
    merged,
    utf16_length,
    write,
)
from adapters.markdown.splitter import split

MAX_LENGTH = 4096  # of the text that is shown
MAX_ENTITIES = 100  # Telegram ignores the formatting after these
MAX_ADDRESSES = 4096  # the hidden addresses of links have a cap too, whose size is not published

_TAG_NAMES = {BOLD: "b", ITALIC: "i", STRIKE: "s", CODE: "code", QUOTE: "blockquote"}
_TAG = re.compile(r"<[^>]*>")
_LINK = re.compile(r'<a href="(?P<address>[^"]*)">(?P<label>.*?)</a>', re.DOTALL)
_USERNAME = re.compile(r"(?<![A-Za-z0-9])(@[A-Za-z0-9_]+)")
_ADDRESS_OR_PING = re.compile(
    r"(?P<address>https?://[^\W_]\S*)|(?<![A-Za-z0-9])@(?=[A-Za-z0-9_]|\Z)"
)
_WORD_JOINER = "\u2060"


def render(markdown: str) -> list[str]:
    """Return a reply as the HTML of one or more messages, none of which pings anybody."""
    spans: list[Span] = []
    for span in parse(markdown, Layout()):
        spans.extend(_adapt(span))
    return split(merged(spans), write=_write, fits=_fits, limit=MAX_LENGTH)


def plain(part: str) -> str:
    """Return a part without its markup, for when Telegram refuses it. It fits, and pings nobody."""
    with_addresses = _strip_markup(_LINK.sub(r"\g<label> (\g<address>)", part))
    if utf16_length(with_addresses) <= MAX_LENGTH:
        return with_addresses
    return _strip_markup(part)


def _adapt(span: Span) -> Iterator[Span]:
    """Yield the span with its usernames set as code, which pings nobody.

    On Telegram, code can be inside nothing but a quote, so it loses any other style.
    """
    code_styles = (QUOTE, CODE) if QUOTE in span.styles else (CODE,)
    if span.in_link:
        yield Span(span.text, tuple(style for style in span.styles if style != CODE))
    elif span.kind == CODE.kind:
        yield Span(span.text, code_styles)
    elif span.kind in (BLOCK, VERBATIM.kind):
        yield span
    else:
        for index, piece in enumerate(_USERNAME.split(span.text)):
            is_username = index % 2 == 1  # `split` puts each match between two pieces of text
            yield Span(piece, code_styles if is_username else span.styles)


def _write(spans: list[Span]) -> str:
    return write(spans, _escape, _wrap)


def _escape(span: Span) -> str:
    text = span.text if span.is_code else _break_pings(span.text)
    return html.escape(text, quote=False)


def _wrap(style: Style, text: str) -> str:
    if style.kind == LINK:
        return f'<a href="{html.escape(style.value, quote=False)}">{text}</a>'
    if style.kind == BLOCK and style.value:
        return f'<pre><code class="language-{style.value}">{text}</code></pre>'
    if style.kind == BLOCK:
        return f"<pre>{text}</pre>"
    tag = _TAG_NAMES.get(style)
    return f"<{tag}>{text}</{tag}>" if tag else text


def _fits(part: str) -> bool:
    entities = part.count("</") - part.count("</code></pre>")  # those two tags make one entity
    if entities > MAX_ENTITIES:
        return False
    if sum(len(link["address"]) for link in _LINK.finditer(part)) > MAX_ADDRESSES:
        return False
    return utf16_length(_strip_markup(part)) <= MAX_LENGTH


def _strip_markup(part: str) -> str:
    text = _TAG.sub("", part)
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return _break_pings(text)


def _break_pings(text: str) -> str:
    """Part each @ from its name by an invisible character, for where code cannot be used."""
    if "@" not in text:
        return text
    return _ADDRESS_OR_PING.sub(lambda match: match["address"] or f"@{_WORD_JOINER}", text)
