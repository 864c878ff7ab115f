"""Cuts spans into messages that fit, at the most natural break in reach."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from adapters.markdown.spans import BLOCK, Span, is_blank, text_of

NOTHING = "…"  # stands for a blank reply, which no platform takes

# A cut falls where a match ends.
_PARAGRAPH_END = re.compile(r"(?=\n\n)")
_LINE_END = re.compile(r"(?=\n)")
_SENTENCE_END = re.compile(r"[.!?] |[。！？]")
_WORD_END = re.compile(r"\s")
_BREAKS_BEST_FIRST = (_PARAGRAPH_END, _LINE_END, _SENTENCE_END, _WORD_END)
_LOOKAHEAD = 2  # characters past a cut that these patterns look at

_LONGEST_CLUSTER = 16  # characters that draw as one, such as a family emoji
_ZERO_WIDTH_JOINER = "\u200d"
_JOINING_CATEGORIES = ("Mn", "Me", "Cf")  # combining marks, and invisible format characters


def split(
    spans: list[Span], write: Callable[[list[Span]], str], fits: Callable[[str], bool], limit: int
) -> list[str]:
    """Return written parts that each pass `fits` and hold at most `limit` characters of text."""
    splitter = _Splitter(spans, write=write, fits=fits, limit=limit)
    return splitter.split() or [NOTHING]


class _Part(NamedTuple):
    written: str
    end: int


class _Splitter:
    """Splits one reply. Every position is an index into the reply's unformatted text."""

    def __init__(
        self,
        spans: list[Span],
        *,
        write: Callable[[list[Span]], str],
        fits: Callable[[str], bool],
        limit: int,
    ) -> None:
        self._spans = spans
        self._write = write
        self._fits = fits
        self._limit = limit
        self._text = text_of(spans)
        self._span_starts = list(accumulate((len(span.text) for span in spans), initial=0))

    def split(self) -> list[str]:
        parts = []
        start = 0
        while start < len(self._text):
            if self._is_droppable_space(start):
                start += 1
                continue
            part = self._next_part(start)
            if not is_blank(self._text[start : part.end]):
                parts.append(part.written)
            start = part.end
            if self._text.startswith("\n", start):  # the new message is the line break
                start += 1
        return parts

    def _next_part(self, start: int) -> _Part:
        reach = min(start + self._limit, len(self._text))
        written = self._write_range(start, reach)
        if not self._fits(written):
            reach = self._furthest_fitting_end(start, reach)
        elif reach == len(self._text):
            return _Part(written, reach)
        for end in self._find_breaks(start, reach):
            written = self._write_range(start, end)
            if self._fits(written):
                return _Part(written, end)
        return _Part(self._write_range(start, reach), reach)

    def _furthest_fitting_end(self, start: int, too_far: int) -> int:
        """Return the last end at which the part fits. It holds one character in any case."""

        def overflows(end: int) -> bool:
            return not self._fits(self._write_range(start, end))

        shortest = start + 1
        longer_ends = range(shortest + 1, too_far)
        return shortest + bisect_left(longer_ends, True, key=overflows)

    def _find_breaks(self, start: int, reach: int) -> list[int]:
        """Return where a part could end, best first.

        Each leaves the part at least half full, unless that would cut a line of code.
        """
        ends = []
        for pattern in _BREAKS_BEST_FIRST:
            keeps_code_whole = pattern is _LINE_END and self._is_in_code_block(reach)
            earliest = start + 1 if keeps_code_whole else (start + reach) // 2
            matches = pattern.finditer(self._text, earliest, reach + _LOOKAHEAD)
            in_reach = [match.end() for match in matches if start < match.end() <= reach]
            if in_reach:
                ends.append(in_reach[-1])
        for end in range(reach, max(start, reach - _LONGEST_CLUSTER), -1):
            if not self._is_inside_cluster(end):
                ends.append(end)
                break
        return ends

    def _write_range(self, start: int, end: int) -> str:
        while end > start and self._is_droppable_space(end - 1):
            end -= 1
        clipped = []
        for index in range(self._span_index(start), bisect_left(self._span_starts, end)):
            clip_start = max(start, self._span_starts[index])
            clip_end = min(end, self._span_starts[index + 1])
            clipped.append(Span(self._text[clip_start:clip_end], self._spans[index].styles))
        return self._write(clipped)

    def _span_index(self, position: int) -> int:
        return bisect_right(self._span_starts, position) - 1

    def _is_in_code_block(self, position: int) -> bool:
        return self._spans[self._span_index(position)].kind == BLOCK

    def _is_droppable_space(self, position: int) -> bool:
        return self._text[position].isspace() and not self._is_in_code_block(position)

    def _is_inside_cluster(self, position: int) -> bool:
        """Return whether a cut here would part characters that draw as one."""
        after_joiner = self._text[position - 1] == _ZERO_WIDTH_JOINER
        return after_joiner or _joins_previous(self._text[position])


def _joins_previous(character: str) -> bool:
    """Return whether a character is drawn as part of the one before it."""
    is_skin_tone = "\U0001f3fb" <= character <= "\U0001f3ff"
    return is_skin_tone or unicodedata.category(character) in _JOINING_CATEGORIES
