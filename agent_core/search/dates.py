"""The day or month that a query names, in English or as ISO 8601."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple


class Period(NamedTuple):
    """The time from `start` up to, but not including, `end`."""

    start: float
    end: float


_MONTHS = (  # noqa: SIM905
    "january february march april may june july august september october november december"
).split()
_DAY = r"\d\d?(?!\d)"
_WRITTEN = re.compile(
    rf"\b(?:(?P<before>{_DAY})(?:st|nd|rd|th)? (?:of )?|(?P<lead>in|of|during|since|last) )?"
    rf"(?P<month>{'|'.join(_MONTHS)})\b"
    rf"(?: (?P<after>{_DAY})(?:st|nd|rd|th)?)?(?:,? ?(?P<year>(?:19|20)\d\d)\b)?"
)
_ISO = re.compile(r"\b((?:19|20)\d\d)-(\d\d)(?:-(\d\d))?\b")


def named(text: str, now: datetime) -> Period | None:
    """`text` is in lower case. Without a year, the latest such date is meant."""
    if iso := _ISO.search(text):
        return span(int(iso[1]), int(iso[2]), int(iso[3]) if iso[3] else None, now.tzinfo)
    for found in _WRITTEN.finditer(text):
        written = found["before"] or found["after"]
        if written or found["year"] or found["lead"]:  # alone, `may` and `june` are not dates
            month, day = _MONTHS.index(found["month"]) + 1, int(written) if written else None
            ahead = (month, day or 1) > (now.month, now.day)
            latest = now.year - 1 if ahead else now.year
            return span(int(found["year"] or latest), month, day, now.tzinfo)
    if re.search(r"\byesterday\b", text):
        eve = now - timedelta(days=1)
        return span(eve.year, eve.month, eve.day, now.tzinfo)
    return None


def span(year: int, month: int | None, day: int | None, zone: tzinfo | None) -> Period | None:
    """A whole day, month or year on the local calendar. None if there is no such date."""
    try:
        start = datetime(
            year, 1 if month is None else month, 1 if day is None else day, tzinfo=zone
        )
        if day is not None:
            end = start + timedelta(days=1)
        else:
            end = (start + timedelta(days=366 if month is None else 31)).replace(day=1)
        return Period(start.timestamp(), end.timestamp())
    except (ValueError, OverflowError):
        return None
