"""The model's Markdown as Telegram's HTML, for `parse_mode="HTML"`."""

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

_TAGS = {BOLD: "b", ITALIC: "i", STRIKE: "s", CODE: "code", QUOTE: "blockquote"}
_TAG = re.compile(r"<[^>]*>")
_LINK = re.compile(r'<a href="([^"]*)">(.*?)</a>', re.DOTALL)
_USERNAME = re.compile(r"(?<![A-Za-z0-9])(@[A-Za-z0-9_]+)")
_AT = re.compile(r"(https?://[^\W_]\S*)|(?<![A-Za-z0-9])@(?=[A-Za-z0-9_]|\Z)")


def render(markdown: str) -> list[str]:
    spans = merged(piece for span in parse(markdown, Layout()) for piece in _adapted(span))
    return split(spans, _write, _fits, MAX_LENGTH)


def plain(part: str) -> str:
    """A part without its markup, for when Telegram refuses it. It too fits and pings nobody."""
    for source in (_LINK.sub(r"\2 (\1)", part), part):
        if utf16_length(text := _unformatted(source)) <= MAX_LENGTH:
            break
    return text


def _adapted(span: Span) -> Iterator[Span]:
    """Set usernames as code, which pings nobody. Code can be inside nothing but a quote."""
    as_code = (QUOTE, CODE) if QUOTE in span.styles else (CODE,)
    if span.in_link:
        yield Span(span.text, tuple(style for style in span.styles if style != CODE))
    elif span.kind == CODE.kind:
        yield Span(span.text, as_code)
    elif span.kind in (BLOCK, VERBATIM.kind):
        yield span
    else:
        for n, piece in enumerate(_USERNAME.split(span.text)):
            yield Span(piece, as_code if n % 2 else span.styles)


def _write(spans: list[Span]) -> str:
    return write(spans, _escape, _wrap)


def _escape(span: Span) -> str:
    return html.escape(span.text if span.is_code else _without_pings(span.text), quote=False)


def _wrap(style: Style, text: str) -> str:
    if style.kind == LINK:
        return f'<a href="{html.escape(style.value, quote=False)}">{text}</a>'
    if style.kind == BLOCK:
        inner = f'<code class="language-{style.value}">{text}</code>' if style.value else text
        return f"<pre>{inner}</pre>"
    return f"<{tag}>{text}</{tag}>" if (tag := _TAGS.get(style)) else text


def _fits(part: str) -> bool:
    return (
        part.count("</") - part.count("</code></pre>") <= MAX_ENTITIES
        and sum(len(address) for address, _ in _LINK.findall(part)) <= MAX_ADDRESSES
        and utf16_length(_unformatted(part)) <= MAX_LENGTH
    )


def _unformatted(part: str) -> str:
    text = _TAG.sub("", part).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return _without_pings(text)


def _without_pings(text: str) -> str:
    """Where code cannot be used, an invisible word joiner parts the @ from the name."""
    return _AT.sub(lambda found: found[1] or "@\u2060", text) if "@" in text else text
