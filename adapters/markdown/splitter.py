"""Cuts spans into messages that fit, at the most natural break in reach."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate

from adapters.markdown.spans import BLOCK, Span, is_blank
from adapters.markdown.tables import joins_previous

NOTHING = "…"  # stands for a blank reply, which no platform takes

# Best first. A cut falls where the match ends.
_BREAKS = [re.compile(p) for p in (r"(?=\n\n)", r"(?=\n)", r"[.!?] |[。！？]", r"\s")]
_LONGEST_CLUSTER = 16  # characters that draw as one, such as a family emoji


def split(
    spans: list[Span], write: Callable[[list[Span]], str], fits: Callable[[str], bool], limit: int
) -> list[str]:
    """Written parts that each pass `fits` and hold at most `limit` characters of text."""
    text = "".join(span.text for span in spans)
    starts = [0, *accumulate(len(span.text) for span in spans)]

    def in_block(position: int) -> bool:
        return spans[bisect_right(starts, position) - 1].kind == BLOCK

    def written(start: int, end: int) -> str:
        while end > start and text[end - 1].isspace() and not in_block(end - 1):
            end -= 1
        return write(
            [
                Span(text[max(start, starts[n]) : min(end, starts[n + 1])], spans[n].styles)
                for n in range(bisect_right(starts, start) - 1, bisect_left(starts, end))
            ]
        )

    def cut(start: int) -> tuple[int, str]:
        reach = min(start + limit, len(text))
        if not fits(part := written(start, reach)):
            ends = range(start + 2, reach)
            reach = start + 1 + bisect_left(ends, True, key=lambda e: not fits(written(start, e)))
        elif reach == len(text):
            return reach, part
        for end in _breaks(text, start, reach, in_block(reach)):
            if fits(part := written(start, end)):
                return end, part
        return reach, written(start, reach)

    parts = []
    start = 0
    while start < len(text):
        if text[start].isspace() and not in_block(start):
            start += 1
            continue
        end, part = cut(start)
        if not is_blank(text[start:end]):
            parts.append(part)
        start = end + text.startswith("\n", end)  # the new message is the line break
    return parts or [NOTHING]


def _breaks(text: str, start: int, reach: int, in_code: bool) -> list[int]:
    """Where a part could end, best first. It is at least half full, unless that cuts code."""
    ends = []
    for pattern in _BREAKS:
        whole_line = in_code and pattern is _BREAKS[1]
        found = pattern.finditer(text, start + 1 if whole_line else (start + reach) // 2, reach + 2)
        ends += [match.end() for match in found if start < match.end() <= reach][-1:]
    for end in range(reach, max(start, reach - _LONGEST_CLUSTER), -1):
        if not joins_previous(text[end]) and text[end - 1] != "\u200d":
            return [*ends, end]
    return ends
