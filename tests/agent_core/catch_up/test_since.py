from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_core.memory.catch_up import since

ZONE = "Asia/Tokyo"


def local(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(ZONE)).timestamp()


NOW = local("2027-03-03T08:00")  # a Wednesday, when it is still Tuesday in UTC


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2h", "2027-03-03T06:00"),
        ("90m", "2027-03-03T06:30"),
        ("an hour ago", "2027-03-03T07:00"),
        ("3 Days", "2027-02-28T08:00"),
        ("the last 2 days", "2027-03-01T08:00"),
        ("last week", "2027-02-24T08:00"),
        ("this week", "2027-03-01"),
        ("today", "2027-03-03"),
        ("since yesterday", "2027-03-02"),
        ("monday", "2027-03-01"),
        ("mon", "2027-03-01"),
        ("wednesday", "2027-03-03"),
        ("last wednesday", "2027-02-24"),
        ("Friday at 5 pm", "2027-02-26T17:00"),
        ("7:30", "2027-03-03T07:30"),
        ("9am", "2027-03-02T09:00"),
        ("1st March", "2027-03-01"),
        ("Dec 24", "2026-12-24"),
        ("March 5, 2026", "2026-03-05"),
        ("2027-03-01", "2027-03-01"),
        ("2027-03-01 09:30", "2027-03-01T09:30"),
        ("2027-03-01T00:00Z", "2027-03-01T09:00"),
    ],
)
def test_a_time_is_read_in_the_persons_zone(typed, meant):
    assert since.parse(typed, NOW, ZONE) == local(meant)


@pytest.mark.parametrize(
    "typed", ["", "dev", "12", "20270301", "-1001234", "dev monday", "31 February", "25:00", "3/4"]
)
def test_other_text_is_no_time(typed):
    assert since.parse(typed, NOW, ZONE) is None


@given(
    st.text()
    | st.from_regex(r"[\d.]{1,400} ?[dy]", fullmatch=True)
    | st.datetimes().map(datetime.isoformat)
)
def test_any_text_is_a_time_or_none(typed):
    at = since.parse(typed, NOW, ZONE)
    assert at is None or at >= 0
