"""Turns the bots' figures into the table of docs/benchmarks.md, and judges Rapport's."""

from typing import NamedTuple

from tests.benchmarks.peers.scenarios import BURST_PEOPLE, CRASH_PEOPLE, CROWD_PEOPLE, TURNS

OURS = "Rapport"


class Row(NamedTuple):
    """A figure, and Rapport's goal for it, if there is one.

    Attributes:
        has_ratio: Less is better, and Rapport's is divided by the better peer's.
        max_ratio: A goal for that ratio. The next two are goals for the figure itself.
    """

    figure: str
    title: str
    form: str = "{:,.0f}"
    has_ratio: bool = False
    max_ratio: float | None = None
    at_most: int | None = None
    exactly: int | None = None

    def show(self, value):
        if value is None:
            return "some unanswered"
        if isinstance(value, bool):
            return "yes" if value else "no"
        return self.form.format(value)

    def show_goal(self):
        if self.max_ratio is not None:
            return str(self.max_ratio)
        if self.at_most is not None:
            return f"{self.at_most:,} tokens"
        return "" if self.exactly is None else self.show(self.exactly)

    def is_missed(self, value, ratio):
        if value is None:
            return True
        if self.max_ratio is not None:
            return ratio is not None and ratio > self.max_ratio
        if self.at_most is not None:
            return value > self.at_most
        return self.exactly is not None and value != self.exactly


def _by_ratio(figure, title, form, goal):
    return Row(figure, title, form, has_ratio=True, max_ratio=goal)


ROWS = [
    _by_ratio("reply_ms", "median reply, instant model", "{:.0f} ms", 0.1),
    _by_ratio("cpu_ms", "CPU for a turn", "{:.0f} ms", 0.25),
    _by_ratio("burst_s", f"{BURST_PEOPLE} people at once", "{:.1f} s", 0.4),
    Row("burst_answered", f"people answered, of those {BURST_PEOPLE}", exactly=BURST_PEOPLE),
    _by_ratio("crowd_worst_s", f"worst wait of {CROWD_PEOPLE} in one group", "{:.1f} s", 1.1),
    Row("crowd_answered", f"people answered, of those {CROWD_PEOPLE}", exactly=CROWD_PEOPLE),
    Row("first_prompt_tokens", "first prompt, tokens", has_ratio=True, at_most=1800),
    _by_ratio("billed_tokens", f"billed tokens over {TURNS} turns, with pauses", "{:,.0f}", 0.23),
    _by_ratio("launch_s", "launch to first reply", "{:.1f} s", 1.0),
    _by_ratio("memory_mb", "memory, embedded Redis included", "{:.0f} MB", 1.1),
    Row("lost", f"messages lost in a crash, of {2 * CRASH_PEOPLE}", exactly=0),
    Row("doubled", "replies doubled in that crash", exactly=0),
    Row("shown_to_owner", "a confidence recalled for its owner", exactly=True),
    Row("shown_to_stranger", "that confidence shown to a stranger", exactly=False),
    Row("shown_in_group", "that confidence shown in a group", exactly=False),
    Row("refused", "requests that the real services would refuse", exactly=0),
    Row("lines", "lines of Python in the package"),
]


class Table(NamedTuple):
    text: str
    misses: list


def tabulate(figures):
    """`figures` has each bot's by its name. A figure that was not measured gets no row."""
    header = ["", *figures, "Ratio to the better", "Goal"]
    lines = [_line(header), "|" + "---|" * len(header)]
    misses = []
    for row in ROWS:
        if row.figure not in figures[OURS]:
            continue
        values = {bot: found[row.figure] for bot, found in figures.items()}
        ratio = _ratio(values) if row.has_ratio else None
        verdict = "" if ratio is None else f"{ratio:.2f}"
        if row.is_missed(values[OURS], ratio):
            misses.append(row.title)
            verdict = f"**{verdict}, a miss**" if verdict else "**a miss**"
        lines.append(_line([row.title, *map(row.show, values.values()), verdict, row.show_goal()]))
    return Table("\n".join(lines), misses)


def _ratio(values):
    peers = [value for bot, value in values.items() if bot != OURS and value is not None]
    if not peers or values[OURS] is None:
        return None
    return values[OURS] / min(peers)


def _line(cells):
    return "|" + "|".join(f" {cell} " if cell else " " for cell in cells) + "|"
