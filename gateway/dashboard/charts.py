"""Lays out a chart of figures by day, which `templates/charts.html` draws as SVG.

Each position is a percentage of the plot, from its top left corner. So a plot takes any width,
while its labels keep their size.
"""

import math
from collections.abc import Callable, Sequence
from datetime import date
from itertools import pairwise
from typing import Literal, NamedTuple

from babel import dates

from common.i18n import for_reader, tr
from common.money import dollars

_MOST_STEPS = 4  # up the axis
_DAY_LABELS = 4  # that fit side by side on a small phone, in Japanese too
_BAR_SHARE = 0.72  # of a day's width
_LIMIT_IN_VIEW = 5  # times the highest day; a line further up would flatten the bars
_NO_VALUE = "–"

Kind = Literal["bars", "lines"]


class Unit(NamedTuple):
    """How to write a value, and a mark on the axis. `steps` are the round gaps between marks."""

    write: Callable[[float], str]
    write_mark: Callable[[float], str]
    steps: Sequence[float]


class Series(NamedTuple):
    """One value for each day, or None for a day that has none."""

    name: str
    values: Sequence[float | None]


class Limit(NamedTuple):
    """A level to compare each day with."""

    name: str
    value: float


class Mark(NamedTuple):
    """A label, and how far along its axis it stands."""

    at: float
    label: str


class Point(NamedTuple):
    x: float
    y: float


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Drawing(NamedTuple):
    """The shapes of one series: either bars, or points with the lines between them."""

    name: str
    bars: Sequence[Bar] = ()
    points: Sequence[Point] = ()
    lines: Sequence[tuple[Point, Point]] = ()


class Column(NamedTuple):
    """One day's strip of the plot, with each series' value in words."""

    x: float
    width: float
    day: str
    values: list[str]


class Chart(NamedTuple):
    """All that it takes to draw a chart, and to give its figures as a table.

    Attributes:
        distant_limit: The name of a limit that is too far above the figures to be drawn.
    """

    kind: Kind
    drawings: list[Drawing]
    columns: list[Column]
    value_marks: list[Mark]
    day_marks: list[Mark]
    limit: Mark | None
    distant_limit: str
    is_empty: bool


def write_count(count: float) -> str:
    return f"{count:,.0f}"


def write_duration(seconds: float | None) -> str:
    """Write a time as `4.2 s`, `35 s`, `1.5 min` or `3 h`."""
    if seconds is None:
        return _NO_VALUE
    if round(seconds) < 60:
        return tr("{number} s", number=_rounded(seconds))
    if round(seconds / 60) < 60:
        return tr("{number} min", number=_rounded(seconds / 60))
    return tr("{number} h", number=_rounded(seconds / 3600))


def _rounded(number: float) -> str:
    return f"{number:.1f}".removesuffix(".0") if number < 10 else write_count(number)


def _write_cents(amount: float) -> str:
    return f"${amount:,.2f}".removesuffix(".00")


def _round_steps(powers_of_ten: range) -> list[float]:
    return [digit * 10.0**power for power in powers_of_ten for digit in (1, 2, 5)]


COUNT = Unit(write_count, write_count, _round_steps(range(6)))
DOLLARS = Unit(dollars, _write_cents, _round_steps(range(-2, 4)))
SECONDS = Unit(
    write=write_duration,
    write_mark=write_duration,
    steps=(1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600),
)


def lay_out(
    kind: Kind,
    days: Sequence[date],
    series: Sequence[Series],
    *,
    unit: Unit,
    limit: Limit | None = None,
) -> Chart:
    """Return a chart whose axis starts at zero. Bars are stacked, with the first at the bottom."""
    values_by_day = list(zip(*(one.values for one in series), strict=True))
    present = [[value for value in values if value is not None] for values in values_by_day]
    highest = max(sum(values) if kind == "bars" else max(values, default=0) for values in present)
    drawn_limit = limit if limit and limit.value <= highest * _LIMIT_IN_VIEW else None
    levels = _levels_up_to(max(highest, drawn_limit.value if drawn_limit else 0), unit)
    plot = _Plot(day_width=100 / len(days), top=levels[-1])

    columns = [
        Column(index * plot.day_width, plot.day_width, _write_day(day), _write_all(values, unit))
        for index, (day, values) in enumerate(zip(days, values_by_day, strict=True))
    ]
    # They are counted back from the last, so that today always has a label.
    labelled = range(len(days) - 1, -1, -math.ceil(len(days) / _DAY_LABELS))
    return Chart(
        kind=kind,
        drawings=_stack(series, plot) if kind == "bars" else [_trace(one, plot) for one in series],
        columns=columns,
        value_marks=[Mark(plot.y(level), unit.write_mark(level)) for level in levels],
        day_marks=[Mark(plot.x(index), columns[index].day) for index in reversed(labelled)],
        limit=Mark(plot.y(drawn_limit.value), drawn_limit.name) if drawn_limit else None,
        distant_limit=limit.name if limit and not drawn_limit else "",
        is_empty=not (highest if kind == "bars" else any(present)),
    )


class _Plot(NamedTuple):
    day_width: float
    top: float  # the value at the upper edge

    def x(self, day: int) -> float:
        return (day + 0.5) * self.day_width

    def y(self, value: float) -> float:
        return 100 * (1 - value / self.top)


def _levels_up_to(highest: float, unit: Unit) -> list[float]:
    """Return a few round values, from zero to one that is at least `highest`."""
    least = highest / _MOST_STEPS
    fitting = [step for step in unit.steps if step >= least]
    step = fitting[0] if fitting else unit.steps[-1] * math.ceil(least / unit.steps[-1])
    count = max(math.ceil(highest / step), 1)
    return [step * index for index in range(count + 1)]


def _stack(series: Sequence[Series], plot: _Plot) -> list[Drawing]:
    width = plot.day_width * _BAR_SHARE
    stacked = [0.0] * len(series[0].values)
    drawings = []
    for one in series:
        bars = []
        for day, value in enumerate(one.values):
            if value:
                stacked[day] += value
                left = plot.x(day) - width / 2
                bars.append(Bar(left, plot.y(stacked[day]), width, height=100 - plot.y(value)))
        drawings.append(Drawing(one.name, bars=bars))
    return drawings


def _trace(series: Series, plot: _Plot) -> Drawing:
    """A day with no value leaves a gap in the line."""
    points = [
        None if value is None else Point(plot.x(day), plot.y(value))
        for day, value in enumerate(series.values)
    ]
    lines = [(start, end) for start, end in pairwise(points) if start and end]
    return Drawing(series.name, points=[point for point in points if point], lines=lines)


def _write_all(values: Sequence[float | None], unit: Unit) -> list[str]:
    return [_NO_VALUE if value is None else unit.write(value) for value in values]


def _write_day(day: date) -> str:
    return for_reader(
        lambda reader: dates.format_skeleton("MMMd", day, locale=reader.language.replace("-", "_"))
    )
