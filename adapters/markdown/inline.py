"""Reads the formatting inside one block of Markdown: emphasis, code and links."""

import re
from typing import NamedTuple

from markdown_it.token import Token

from adapters.markdown.spans import (
    BOLD,
    CODE,
    ITALIC,
    LINK,
    STRIKE,
    VERBATIM,
    Span,
    Style,
    Styles,
    is_blank,
    text_of,
)

MAX_ADDRESS = 600  # a longer one is written out, since a link cannot be split

_EMPHASIS = {"strong_open": BOLD, "em_open": ITALIC, "s_open": STRIKE}
_BARE_ADDRESS = re.compile(r"(https?://[^\W_][^\s<>`*|\[\]\\]*)")


class _OpenLink(NamedTuple):
    token: Token
    label_start: int  # an index into the spans read so far


def read_inline(content: Token, outer: Styles = ()) -> list[Span]:
    """Return the spans of a paragraph, heading or cell, each inside the `outer` styles."""
    spans: list[Span] = []
    style_stack = [outer]
    open_links: list[_OpenLink] = []
    for token in content.children or ():
        styles = style_stack[-1]
        if emphasis := _EMPHASIS.get(token.type):
            style_stack.append(styles if emphasis in styles else (*styles, emphasis))
        elif token.type == "link_open":
            open_links.append(_OpenLink(token, label_start=len(spans)))
        elif token.type == "link_close":
            link = open_links.pop()
            label = spans[link.label_start :]
            spans[link.label_start :] = _read_link(label, link.token, styles)
        elif token.nesting < 0:  # the end of an emphasis
            style_stack.pop()
        elif token.type == "image":
            label = read_inline(token, styles)
            spans += _read_link(label, token, styles)
        elif token.type == "code_inline":
            spans.append(Span(token.content, (*styles, CODE)))
        elif token.type in ("softbreak", "hardbreak"):
            spans.append(Span("\n", styles))
        else:
            spans += read_plain(token.content, styles)
    return spans


def read_plain(text: str, styles: Styles = ()) -> list[Span]:
    """Return the spans of unformatted text, with its web addresses marked as verbatim."""
    spans = []
    for index, piece in enumerate(_BARE_ADDRESS.split(text)):
        is_address = index % 2 == 1  # `split` puts each match between two pieces of other text
        if piece:
            spans.append(Span(piece, (*styles, VERBATIM) if is_address else styles))
    return spans


def _read_link(label: list[Span], token: Token, styles: Styles) -> list[Span]:
    """Return the spans of a link or picture, as a real link where that is possible."""
    address = str(token.attrs.get("href") or token.attrs.get("src") or "")
    label_text = text_of(label)
    if token.markup == "autolink" and address == f"mailto:{label_text}":
        spans = read_plain(f"<{label_text}>", styles)  # as in Name <name@example.org>
    elif token.markup == "autolink" or label_text == address:
        spans = read_plain(label_text, styles)
    elif is_blank(label_text):
        spans = read_plain(address, styles)
    elif not address:
        spans = label
    elif len(address) > MAX_ADDRESS or any(span.in_link for span in label):
        spans = label + read_plain(f" ({address})", styles)
    else:
        spans = [_put_in_link(span, address, styles) for span in label]
    if title := token.attrs.get("title"):
        return spans + read_plain(f" ({title})", styles)
    return spans


def _put_in_link(span: Span, address: str, outer: Styles) -> Span:
    """Return the span with the link placed between the `outer` styles and its own."""
    own = [style for style in span.styles[len(outer) :] if style != VERBATIM]
    return Span(span.text, (*outer, Style(LINK, address), *own))
