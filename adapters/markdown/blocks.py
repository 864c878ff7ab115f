"""Lays out Markdown's blocks as lines: the gaps between them, list markers and indentation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from adapters.markdown import tables
from adapters.markdown.inline import read_inline
from adapters.markdown.spans import BLOCK, BOLD, QUOTE, VERBATIM, Span, Style

MAX_REAL_TABLE = 4_000  # a longer one might be split, which only a monospace table survives
# The size of the largest real table on Slack.
MAX_ROWS = 100
MAX_COLUMNS = 20

_LANGUAGE = re.compile(r"[A-Za-z0-9+#._-]{0,32}")
_BULLETS = "•◦▪"  # by depth, where the platform draws no lists
_IMITATED_INDENT = 4


@dataclass(frozen=True, slots=True)
class Layout:
    """The blocks that a platform draws itself. The others are imitated."""

    headings: int = 0  # the deepest level
    lists: bool = False
    tables: bool = False
    rule: str = "──────────"


class _Marker(NamedTuple):
    """What stands before a list's item."""

    text: str
    is_markup: bool = True  # or else the platform must show it as it is


class BlockReader:
    """Turns the tokens of one document into spans."""

    def __init__(self, source: str, layout: Layout) -> None:
        self._source_lines = source.split("\n")
        self._layout = layout
        self._spans: list[Span] = []
        self._quote_depth = 0
        self._pending_gap = ""  # the line ends that go before the next block
        self._pending_marker: _Marker | None = None  # of an item that holds nothing yet
        self._open_lists: list[Iterator[_Marker]] = []  # for each, the markers still to come
        self._indents = [""]

    def read(self, tokens: Sequence[Token]) -> list[Span]:
        """Return the spans of the whole document."""
        items = _items_by_list(tokens)
        # Beside a plus, a minus is a sign too: a sum, a diff, or pros and cons.
        has_signs = any(token.markup == "+" for token in tokens)
        stream = iter(tokens)
        for token in stream:
            match token.type:
                case "paragraph_open":
                    self._add_block(read_inline(next(stream)), tight=token.hidden)
                case "heading_open":
                    level = int(token.tag.removeprefix("h"))
                    self._add_heading(level, next(stream))
                case "fence" | "code_block":
                    self._add_code(token.content.removesuffix("\n"), token.info.strip())
                case "hr":
                    self._add_block([Span(self._layout.rule, (VERBATIM,))])
                case "table_open":
                    self._add_table(token, stream)
                case "blockquote_open" | "blockquote_close":
                    self._flush_marker()
                    self._quote_depth += token.nesting
                case "bullet_list_open":
                    is_sign = has_signs and token.markup != "*"
                    bullet = _Marker(f"{token.markup} ", False) if is_sign else self._bullet()
                    self._open_list([bullet for _ in next(items)])
                case "ordered_list_open":
                    self._open_list(_numbers(next(items)))
                case "bullet_list_close" | "ordered_list_close":
                    self._close_list()
                case "list_item_open":
                    self._open_item()
                case "list_item_close":
                    self._flush_marker()
                    self._indents.pop()
        return self._spans

    def _add_block(self, spans: list[Span], *, tight: bool = False, indented: bool = True) -> None:
        """Add a block on a line of its own. A blank line follows it, unless it is `tight`."""
        outer = (QUOTE,) if self._quote_depth else ()  # no platform nests quotes
        indent = self._indents[-1] if indented else ""
        if self._spans:
            follows_quote = QUOTE in self._spans[-1].styles
            self._spans.append(Span(self._pending_gap, outer if follows_quote else ()))
        marker = self._pending_marker or _Marker(indent)
        self._spans.append(Span(marker.text, (*outer, VERBATIM) if marker.is_markup else outer))
        for span in spans:
            self._spans.append(Span(span.text.replace("\n", "\n" + indent), outer + span.styles))
        self._pending_marker = None
        self._pending_gap = "\n" if tight else "\n\n"

    def _flush_marker(self) -> None:
        if self._pending_marker:
            self._add_block([], tight=True)

    def _open_list(self, markers: list[_Marker]) -> None:
        self._flush_marker()
        self._open_lists.append(iter(markers))

    def _open_item(self) -> None:
        marker = next(self._open_lists[-1])
        indent = self._indents[-1]
        self._pending_marker = marker._replace(text=indent + marker.text)
        if not self._layout.lists:
            indent += " " * _IMITATED_INDENT
        elif marker.is_markup:
            indent += " " * len(marker.text)
        else:  # four spaces under what is no list would make code
            indent = indent or "  "
        self._indents.append(indent)

    def _bullet(self) -> _Marker:
        if self._layout.lists:
            return _Marker("- ")
        depth = len(self._open_lists)
        return _Marker(_BULLETS[depth % len(_BULLETS)] + " ")

    def _close_list(self) -> None:
        self._open_lists.pop()
        if self._pending_gap and not self._open_lists:
            self._pending_gap = "\n\n"

    def _add_heading(self, level: int, content: Token) -> None:
        if level <= self._layout.headings and content.content:
            marker = Span("#" * level + " ", (VERBATIM,))
            self._add_block([marker, *read_inline(content)])
        else:
            self._add_block(read_inline(content, (BOLD,)))

    def _add_code(self, code: str, info: str = "") -> None:
        """Add a code block. `info` is what follows the opening fence: a language, a caption."""
        self._flush_marker()
        language, _, caption = info.partition(" ")
        if not _LANGUAGE.fullmatch(language) or not code:
            language = ""
            caption = info
        if caption:
            self._add_block([Span(caption)], tight=True)
        if code:
            block = Span(code, (Style(BLOCK, language),))
            self._add_block([block], tight=bool(self._open_lists), indented=False)

    def _add_table(self, opening: Token, stream: Iterator[Token]) -> None:
        rows: tables.Rows = []
        aligns: list[str] = []
        for token in stream:
            if token.type == "table_close":
                break
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "th_open":
                aligns.append(str(token.attrs.get("style", "")).removeprefix("text-align:"))
            elif token.type == "inline":
                rows[-1].append(tables.on_one_line(read_inline(token)))

        first_line, end_line = opening.map or (0, 0)
        typed_lines = self._source_lines[first_line:end_line]
        if _has_cells_without_heading(typed_lines, columns=len(aligns)):
            self._add_code("\n".join(typed_lines))  # the parser has dropped those cells
        elif self._can_draw_table(typed_lines, rows=len(rows), columns=len(aligns)):
            self._add_block(tables.piped(rows, aligns))
        else:
            self._add_code(tables.aligned(rows, aligns))

    def _can_draw_table(self, typed_lines: list[str], *, rows: int, columns: int) -> bool:
        if not self._layout.tables or self._open_lists:
            return False
        characters = sum(len(line) for line in typed_lines)
        return characters <= MAX_REAL_TABLE and rows <= MAX_ROWS and columns <= MAX_COLUMNS


def _items_by_list(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Return the opening tokens of each list's items, in the order in which the lists begin."""
    lists: list[list[Token]] = []
    latest_by_level: dict[int, list[Token]] = {}
    for token in tokens:
        if token.type.endswith("_list_open"):
            lists.append([])
            latest_by_level[token.level] = lists[-1]
        elif token.type == "list_item_open":
            latest_by_level[token.level - 1].append(token)
    return iter(lists)


def _numbers(items: list[Token]) -> list[_Marker]:
    typed = [item.info for item in items]
    counted = [str(int(typed[0]) + step) for step in range(len(typed))]
    if typed == counted or set(typed) == {"1"}:  # a list that is typed as 1, 1, 1 is counted
        return [_Marker(f"{number}. ") for number in counted]
    # A platform would count these afresh, though they may be years, a countdown or a tie.
    return [_Marker(f"{number}. ", is_markup=False) for number in typed]


def _has_cells_without_heading(typed_lines: list[str], *, columns: int) -> bool:
    for line in typed_lines[2:]:  # after the headings and the rule
        cells = escapedSplit(line.strip("> \t").removeprefix("|"))
        if any(cell.strip() for cell in cells[columns:]):
            return True
    return False
