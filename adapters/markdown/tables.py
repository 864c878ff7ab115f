"""A table as Markdown, or as aligned monospace text where a platform has no tables."""

import unicodedata
from itertools import groupby

from adapters.markdown.spans import LINK, VERBATIM, Span

MAX_COLUMN = 60  # a wider cell sticks out, so that it does not pad every other row

Rows = list[list[list[Span]]]


def piped(rows: Rows, aligns: list[str]) -> list[Span]:
    rules = {"left": ":--", "center": ":-:", "right": "--:"}
    rule = [[Span(rules.get(align, "---"), (VERBATIM,))] for align in aligns]
    spans = []
    for number, row in enumerate([rows[0], rule, *rows[1:]]):
        spans.append(Span("\n|" if number else "|", (VERBATIM,)))
        for cell in row:
            spans.append(Span(" "))
            for span in cell:
                # Elsewhere the writer escapes a pipe; in a cell even code needs it.
                spans.append(
                    span._replace(text=span.text.replace("|", "\\|")) if span.is_code else span
                )
            spans.append(Span(" |", (VERBATIM,)))
    return spans


def aligned(rows: Rows, aligns: list[str]) -> str:
    cells = [[_plain(cell) for cell in row] for row in rows]
    widths = [min(max(map(width, column)), MAX_COLUMN) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * room for room in widths])
    return "\n".join("  ".join(map(_pad, row, widths, aligns)).rstrip() for row in cells)


def width(text: str) -> int:
    """Columns in a monospace font: two for CJK and emoji, none for what joins the one before."""
    if text.isascii():
        return len(text)
    total = last = 0
    for before, character in zip(" " + text, text, strict=False):
        if character == "\ufe0f":  # draws the character before it as an emoji
            total, last = total + 2 - last, 2
        elif before != "\u200d" and not joins_previous(character):
            last = 2 if unicodedata.east_asian_width(character) in "WF" else 1
            total += last
    return total


def joins_previous(character: str) -> bool:
    skin_tone = "\U0001f3fb" <= character <= "\U0001f3ff"
    return skin_tone or unicodedata.category(character) in ("Mn", "Me", "Cf")


def _plain(cell: list[Span]) -> str:
    runs = groupby(cell, lambda span: [s.value for s in span.styles if s.kind == LINK])
    return "".join(
        "".join(span.text for span in run) + (f" ({address[0]})" if address else "")
        for address, run in runs
    )


def _pad(text: str, room: int, align: str) -> str:
    spare = max(room - width(text), 0)
    left = {"right": spare, "center": spare // 2}.get(align, 0)
    return " " * left + text + " " * (spare - left)
