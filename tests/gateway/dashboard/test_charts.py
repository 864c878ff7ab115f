from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.i18n import Reader, render
from gateway.dashboard import charts
from gateway.dashboard.charts import Limit, Series

TODAY = date(2027, 3, 2)
VALUES = st.none() | st.floats(0, 1e9)


def days(count):
    return [TODAY - timedelta(days=ago) for ago in reversed(range(count))]


@given(
    kind=st.sampled_from(["bars", "lines"]),
    unit=st.sampled_from([charts.COUNT, charts.DOLLARS, charts.SECONDS]),
    pairs=st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=90),
    limit=st.none() | st.floats(0.01, 1e6),
)
def test_everything_fits_the_plot_under_a_few_labels_that_differ(kind, unit, pairs, limit):
    series = [Series("a", [a for a, _ in pairs]), Series("b", [b for _, b in pairs])]
    chart = charts.lay_out(
        kind, days(len(pairs)), series, unit=unit, limit=limit and Limit("most", limit)
    )
    edges = [chart.limit.at] if chart.limit else []
    for drawing in chart.drawings:
        edges += [edge for point in drawing.points for edge in point]
        for bar in drawing.bars:
            edges += [bar.x, bar.y, bar.x + bar.width, bar.y + bar.height]
    assert all(-1e-6 <= edge <= 100 + 1e-6 for edge in edges)
    assert 2 <= len({mark.label for mark in chart.value_marks}) == len(chart.value_marks) <= 5
    assert len(chart.day_marks) <= 4 and chart.day_marks[-1].label == "Mar 2"


def test_bars_are_stacked_to_scale():
    series = [Series("a", [5, 0]), Series("b", [10, 20])]
    chart = charts.lay_out("bars", days(2), series, unit=charts.COUNT)
    assert chart.value_marks == [(100, "0"), (75, "5"), (50, "10"), (25, "15"), (0, "20")]
    heights = [[(bar.y, bar.height) for bar in drawing.bars] for drawing in chart.drawings]
    assert heights == [[(75, 25)], [(25, 50), (0, 100)]]


@pytest.mark.parametrize(("value", "line", "note"), [(4, (0, "most"), ""), (50, None, "most")])
def test_a_limit_is_drawn_unless_that_would_flatten_the_bars(value, line, note):
    limit = Limit("most", value)
    chart = charts.lay_out("bars", days(1), [Series("a", [1])], unit=charts.DOLLARS, limit=limit)
    assert (chart.limit, chart.distant_limit) == (line, note)


def test_a_day_with_no_answers_is_a_gap_and_not_a_quick_one():
    chart = charts.lay_out("lines", days(4), [Series("a", [1, 2, None, 4])], unit=charts.SECONDS)
    assert chart.drawings[0].lines == [((12.5, 75), (37.5, 50))]
    assert [column.values for column in chart.columns] == [["1 s"], ["2 s"], ["–"], ["4 s"]]
    assert render(chart.columns[-1].day, Reader("ja")) == "3月2日"


@pytest.mark.parametrize(
    ("seconds", "written"),
    [(0.42, "0.4 s"), (35.2, "35 s"), (59.7, "1 min"), (90, "1.5 min"), (10_800, "3 h")],
)
def test_a_time_is_written_in_a_unit_that_suits_it(seconds, written):
    assert charts.write_duration(seconds) == written
