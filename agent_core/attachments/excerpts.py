"""Cuts a long text to its start and its end, which is where a log has its set-up and its error."""

from typing import NamedTuple

from agent_core import tokens

_LONGEST_LINE = 1000  # characters; a longer one is cut in its middle


class Excerpt(NamedTuple):
    text: str
    is_cut: bool


def head_and_tail(text: str, budget: int) -> Excerpt:
    """Return as much of a text as fits a number of tokens, with a line that marks the gap."""
    if tokens.estimate(text) <= budget:
        return Excerpt(text, is_cut=False)
    head = _first_lines(text, budget // 2)
    tail = _first_lines(text[::-1], budget // 2)[::-1]
    missing = len(text) - len(head) - len(tail)
    gap = f"[The middle is left out here: {missing:,} of the file's {len(text):,} characters.]"
    return Excerpt(f"{head}\n{gap}\n{tail}", is_cut=True)


def _first_lines(text: str, budget: int) -> str:
    start = tokens.clip(text, budget).removesuffix("…")
    lines, _, partial_line = start.rpartition("\n")
    return lines if lines and len(partial_line) < _LONGEST_LINE else start
