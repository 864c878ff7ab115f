"""Finds the day or month that a query names, in English or as ISO 8601."""

import re
from datetime import datetime, timedelta, tzinfo

from agent_core.archive.message_search import Period

__all__ = ["Period", "find_date", "span"]

_MONTHS = (  # noqa: SIM905
    "january february march april may june july august september october november december"
).split()
_DAY = r"\d\d?(?!\d)"
_ORDINAL = r"(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_WRITTEN_DATE = re.compile(
    rf"\b(?:(?P<day_before>{_DAY}){_ORDINAL} (?:of )?|(?P<preposition>in|of|during|since|last) )?"
    rf"(?P<month>{'|'.join(_MONTHS)})\b"
    rf"(?: (?P<day_after>{_DAY}){_ORDINAL})?"
    rf"(?:,? ?(?P<year>{_YEAR})\b)?"
)
_ISO_DATE = re.compile(rf"\b(?P<year>{_YEAR})-(?P<month>\d\d)(?:-(?P<day>\d\d))?\b")
_YESTERDAY = re.compile(r"\byesterday\b")

_LONGEST_MONTH = timedelta(days=31)
_LONGEST_YEAR = timedelta(days=366)


def find_date(text: str, now: datetime) -> Period | None:
    """Return the day or month that a lower-case text names, or None if it names none."""
    if iso := _ISO_DATE.search(text):
        day = int(iso["day"]) if iso["day"] else None
        return span(int(iso["year"]), int(iso["month"]), day, zone=now.tzinfo)
    for written in _WRITTEN_DATE.finditer(text):
        # A month's name alone is no date, since `may` and `june` have other meanings.
        if any(written.group("day_before", "day_after", "year", "preposition")):
            return _read_written_date(written, now)
    if _YESTERDAY.search(text):
        yesterday = now - timedelta(days=1)
        return span(yesterday.year, yesterday.month, yesterday.day, zone=now.tzinfo)
    return None


def _read_written_date(written: re.Match[str], now: datetime) -> Period | None:
    """Return the period of a date in words. Without a year, the latest such date is meant."""
    month = _MONTHS.index(written["month"]) + 1
    written_day = written["day_before"] or written["day_after"]
    day = int(written_day) if written_day else None
    if written["year"]:
        year = int(written["year"])
    else:
        is_still_to_come = (month, day or 1) > (now.month, now.day)
        year = now.year - 1 if is_still_to_come else now.year
    return span(year, month, day, zone=now.tzinfo)


def span(year: int, month: int | None, day: int | None, zone: tzinfo | None) -> Period | None:
    """Return a whole day, month or year on the local calendar, or None if there is no such date."""
    first_month = 1 if month is None else month
    first_day = 1 if day is None else day
    try:
        start = datetime(year, first_month, first_day, tzinfo=zone)
        if day is not None:
            end = start + timedelta(days=1)
        elif month is not None:
            end = (start + _LONGEST_MONTH).replace(day=1)
        else:
            end = (start + _LONGEST_YEAR).replace(day=1)
        return Period(start.timestamp(), end.timestamp())
    except (ValueError, OverflowError):
        return None
