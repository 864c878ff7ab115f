"""The model's Markdown, read into spans. What cannot be formatted is kept as it was typed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from adapters.markdown import tables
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
    Styles,
    is_blank,
    merged,
    well_formed,
)

# Past any of these a reply goes out unformatted, which bounds the time that any text takes.
MAX_CHARACTERS = 100_000
MAX_MARKS = 10_000  # line ends and punctuation that may be markup; a bracket counts for four
MAX_NESTING = 20  # the parser drops what lies deeper; a list takes two levels

MAX_ADDRESS = 600  # a longer one is written out, since a link cannot be split
MAX_REAL_TABLE = 4_000  # a longer one might be split, which only a monospace table survives
MAX_ROWS, MAX_COLUMNS = 100, 20  # of a real table on Slack

_EMPHASIS = {"strong_open": BOLD, "em_open": ITALIC, "s_open": STRIKE}
_SAFE_ADDRESS = re.compile(r"https?://[^\W_][\w.-]*(:\d+)?([/?#]|$)|mailto:.", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"(https?://[^\W_][^\s<>`*|\[\]\\]*)")
_LANGUAGE = re.compile(r"[A-Za-z0-9+#._-]{0,32}")


@dataclass(frozen=True, slots=True)
class Layout:
    """The blocks that a platform draws itself. The others are imitated."""

    headings: int = 0  # the deepest level
    lists: bool = False
    tables: bool = False
    rule: str = "──────────"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_ADDRESS.match(url))

    def normalizeLink(self, url: str) -> str:
        return re.sub(r"""[\s\x00-\x1f<>()"`|\\]""", lambda found: quote(found[0]), url)

    def normalizeLinkText(self, link: str) -> str:
        return link


# Without HTML, entities and link definitions, which would each make typed text vanish.
_PARSER = (
    _Parser("commonmark", {"html": False, "maxNesting": MAX_NESTING})
    .enable(["table", "strikethrough"])
    .disable(["entity", "reference"])
)
_PARSER.parse("a")  # it orders its rules at first use, which two threads must not do at once


def parse(markdown: str, layout: Layout) -> list[Span]:
    source = well_formed(markdown).replace("\r\n", "\n").replace("\r", "\n")
    marks = sum(map(source.count, "\n*_~`|\\<>&!]")) + 4 * source.count("[")
    if len(source) <= MAX_CHARACTERS and marks <= MAX_MARKS:
        tokens = _PARSER.parse(source)
        if all(token.level < MAX_NESTING - 1 for token in tokens):
            spans = merged(_Blocks(source, layout).read(tokens))
            if not all(is_blank(span.text) for span in spans):
                return spans
    return merged(_text(source, ()))


class _Blocks:
    """Lays blocks out as lines: the gaps between them, list markers and indentation."""

    def __init__(self, source: str, layout: Layout) -> None:
        self.lines = source.split("\n")
        self.layout = layout
        self.spans: list[Span] = []
        self.quotes = 0
        self.gap = ""  # owed before the next block
        self.lists: list[list[str]] = []  # for each open list, its items' numbers as typed
        self.indents = [""]
        self.marker = ""  # of items that have nothing in them yet

    def read(self, tokens: Sequence[Token]) -> list[Span]:
        stream = iter(tokens)
        for token in stream:
            match token.type:
                case "paragraph_open":
                    self.add(_inline(next(stream), ()), tight=token.hidden)
                case "heading_open":
                    self.heading(int(token.tag[1]), next(stream))
                case "fence" | "code_block":
                    self.code(token.content.removesuffix("\n"), token.info.strip())
                case "hr":
                    self.add([Span(self.layout.rule, (VERBATIM,))])
                case "table_open":
                    self.table(token, stream)
                case "blockquote_open" | "blockquote_close":
                    self.flush_marker()
                    self.quotes += token.nesting
                case "bullet_list_open" | "ordered_list_open":
                    self.flush_marker()
                    self.lists.append([])
                case "bullet_list_close" | "ordered_list_close":
                    self.lists.pop()
                    if self.gap and not self.lists:
                        self.gap = "\n\n"
                case "list_item_open":
                    self.item(token.info)
                case "list_item_close":
                    self.flush_marker()
                    self.indents.pop()
        return self.spans

    def add(self, spans: list[Span], *, tight: bool = False, indented: bool = True) -> None:
        outer = (QUOTE,) if self.quotes else ()  # no platform nests quotes
        indent = self.indents[-1] if indented else ""
        if self.spans:
            quoted = QUOTE in self.spans[-1].styles
            self.spans.append(Span(self.gap, outer if quoted else ()))
        self.spans.append(Span(self.marker or indent, (*outer, VERBATIM)))
        self.spans += [
            Span(text.replace("\n", "\n" + indent), outer + styles) for text, styles in spans
        ]
        self.marker, self.gap = "", "\n" if tight else "\n\n"

    def flush_marker(self) -> None:
        if self.marker:
            self.add([], tight=True)

    def item(self, number: str) -> None:
        typed = self.lists[-1]
        typed.append(number)
        if number:  # a list typed as 1, 1, 1 is counted
            marker = f"{int(number) + len(typed) - 1 if number == typed[0] else number}. "
        else:
            marker = "- " if self.layout.lists else "•◦▪"[(len(self.lists) - 1) % 3] + " "
        self.marker = self.indents[-1] + marker
        self.indents.append(self.indents[-1] + " " * (len(marker) if self.layout.lists else 4))

    def heading(self, level: int, content: Token) -> None:
        if level <= self.layout.headings and content.content:
            self.add([Span("#" * level + " ", (VERBATIM,)), *_inline(content, ())])
        else:
            self.add(_inline(content, (BOLD,)))

    def code(self, text: str, info: str = "") -> None:
        self.flush_marker()
        language, _, caption = info.partition(" ")
        if not _LANGUAGE.fullmatch(language) or not text:
            language, caption = "", info
        if caption:
            self.add([Span(caption)], tight=True)
        if text:
            block = Span(text, (Style(BLOCK, language),))
            self.add([block], tight=bool(self.lists), indented=False)

    def table(self, opening: Token, stream: Iterator[Token]) -> None:
        rows: list[list[list[Span]]] = []
        aligns = []
        while (token := next(stream)).type != "table_close":
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "th_open":
                aligns.append(str(token.attrs.get("style", "")).removeprefix("text-align:"))
            elif token.type == "inline":
                rows[-1].append(_inline(token, ()))
        first, last = opening.map or (0, 0)
        typed = self.lines[first:last]
        cells = (escapedSplit(line.strip("> \t").removeprefix("|")) for line in typed[2:])
        small = sum(map(len, typed)) <= MAX_REAL_TABLE and len(rows) <= MAX_ROWS
        if any("".join(row[len(aligns) :]).strip() for row in cells):
            self.code("\n".join(typed))  # the parser dropped the cells that have no heading
        elif self.layout.tables and small and len(aligns) <= MAX_COLUMNS and not self.lists:
            self.add(tables.piped(rows, aligns))
        else:
            self.code(tables.aligned(rows, aligns))


def _inline(content: Token, outer: Styles) -> list[Span]:
    spans: list[Span] = []
    stack = [outer]
    links: list[tuple[Token, int]] = []  # each open link, and where its label starts
    for token in content.children or ():
        styles = stack[-1]
        if style := _EMPHASIS.get(token.type):
            stack.append(styles if style in styles else (*styles, style))
        elif token.type == "link_open":
            links.append((token, len(spans)))
        elif token.type == "link_close":
            opening, start = links.pop()
            spans[start:] = _link(spans[start:], opening, styles)
        elif token.nesting < 0:
            stack.pop()
        elif token.type == "image":
            spans += _link(_inline(token, styles), token, styles)
        elif token.type == "code_inline":
            spans.append(Span(token.content, (*styles, CODE)))
        elif token.type in ("softbreak", "hardbreak"):
            spans.append(Span("\n", styles))
        else:
            spans += _text(token.content, styles)
    return spans


def _link(label: list[Span], token: Token, styles: Styles) -> list[Span]:
    address = str(token.attrs.get("href") or token.attrs.get("src") or "")
    shown = "".join(span.text for span in label)
    if token.markup == "autolink" or shown == address:
        spans = _text(shown, styles)
    elif is_blank(shown):
        spans = _text(address, styles)
    elif not address:
        spans = label
    elif len(address) > MAX_ADDRESS or any(span.in_link for span in label):
        spans = label + _text(f" ({address})", styles)
    else:
        linked = (*styles, Style(LINK, address))
        spans = [
            Span(text, linked + tuple(s for s in inner[len(styles) :] if s != VERBATIM))
            for text, inner in label
        ]
    title = token.attrs.get("title")
    return spans + _text(f" ({title})", styles) if title else spans


def _text(text: str, styles: Styles) -> list[Span]:
    pieces = enumerate(_BARE_ADDRESS.split(text))
    return [Span(piece, (*styles, VERBATIM) if n % 2 else styles) for n, piece in pieces if piece]
