"""Writes a table as Markdown, or as aligned monospace text where a platform has no tables."""

import re
import unicodedata
from itertools import groupby

from adapters.markdown.spans import LINK, STRIKE, VERBATIM, Span, text_of

MAX_COLUMN = 60  # a wider cell sticks out, so that it does not pad every other row

Cell = list[Span]
Rows = list[list[Cell]]  # the first row holds the headings

_RULES = {"left": ":--", "center": ":-:", "right": "--:"}
_LINE_BREAK = re.compile(r" ?<br ?/?> ?")
_LEFT_TO_RIGHT_MARK = "\u200e"


def on_one_line(cell: Cell) -> Cell:
    """Return a cell with a semicolon for each `<br>`, which no platform takes in a table."""
    if text_of(cell).startswith("<br"):  # it is about that tag
        return cell
    return [
        span if span.is_code else span._replace(text=_LINE_BREAK.sub("; ", span.text))
        for span in cell
    ]


def piped(rows: Rows, aligns: list[str]) -> list[Span]:
    """Return the table in Markdown's own form, with pipes between the cells."""
    headings, *body = rows
    rule = [[Span(_RULES.get(align, "---"), (VERBATIM,))] for align in aligns]
    spans: list[Span] = []
    for row in [headings, rule, *body]:
        spans.append(Span("\n|" if spans else "|", (VERBATIM,)))
        for cell in row:
            spans.append(Span(" "))
            spans.extend(_escape_pipes_in_code(span) for span in cell)
            spans.append(Span(" |", (VERBATIM,)))
    return spans


def aligned(rows: Rows, aligns: list[str]) -> str:
    """Return the table as plain text whose columns line up in a monospace font."""
    texts = [list(map(_plain_text, row)) for row in rows]
    widths = [_column_width(column) for column in zip(*texts, strict=True)]
    rule = ["-" * column_width for column_width in widths]
    texts.insert(1, rule)
    lines = []
    for row in texts:
        padded = map(_pad, row, widths, aligns)
        lines.append("  ".join(map(_keep_in_its_column, padded)).rstrip())
    return "\n".join(lines)


def width(text: str) -> int:
    """Return how many columns the text takes in a monospace font."""
    if text.isascii():
        return len(text)
    import wcwidth  # its tables are large, and few replies need them

    return wcwidth.width(text, control_codes="ignore")


def _escape_pipes_in_code(span: Span) -> Span:
    """Escape a pipe in code, as a cell needs. The writer escapes those in other text."""
    return Span(span.text.replace("|", "\\|"), span.styles) if span.is_code else span


def _plain_text(cell: Cell) -> str:
    """Return a cell's text, with each link's address after its label, and strike-outs marked."""
    text = ""
    for address, run in groupby(cell, key=_link_address):
        text += "".join(f"~~{s.text}~~" if STRIKE in s.styles else s.text for s in run)
        if address is not None:
            text += f" ({address})"
    return text


def _link_address(span: Span) -> str | None:
    return next((style.value for style in span.styles if style.kind == LINK), None)


def _keep_in_its_column(cell: str) -> str:
    """Neighbouring cells in Arabic or Hebrew would be drawn as one run, and so change places."""
    if any(unicodedata.bidirectional(character) in ("R", "AL") for character in cell):
        return f"{_LEFT_TO_RIGHT_MARK}{cell}{_LEFT_TO_RIGHT_MARK}"
    return cell


def _column_width(column: tuple[str, ...]) -> int:
    widest = max(width(text) for text in column)
    return min(widest, MAX_COLUMN)


def _pad(text: str, column_width: int, align: str) -> str:
    spare = max(column_width - width(text), 0)
    left = {"right": spare, "center": spare // 2}.get(align, 0)
    return " " * left + text + " " * (spare - left)
