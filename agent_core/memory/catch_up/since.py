"""Reads a time in the past as people type it: `2h`, `3 days`, `yesterday`, `monday 9am`, a date."""

import contextlib
import re
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from agent_core.durations import parse_duration

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SHORTEST_WEEKDAY = 3  # letters
_DATE_FORMATS = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_CLOCK_FORMATS = ("%H:%M", "%I%p", "%I:%M%p")
_DURATION = re.compile(
    r"(?:the )?(?:(?:last|past) |an? )?(?P<number>[\d.]+)? ?(?P<unit>[a-z]+)(?: ago)?"
)
_CLOCK = re.compile(r"(?:^| )(?:at )?(\d\d?:\d\d|\d\d?(?::\d\d)? ?[ap]m)$")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|,")


def parse(text: str, now: float, zone: str | None) -> float | None:
    """Return the time that a text names, or None if it names none. A day starts at midnight."""
    words = " ".join(text.lower().split()).removeprefix("since ")
    if (seconds := _duration(words)) is not None:
        return max(now - seconds, 0)
    local_now = datetime.fromtimestamp(now, ZoneInfo(zone) if zone else UTC)
    moment = _day_and_clock(words, local_now) or _iso(words)
    if moment is None:
        return None
    return max(moment.replace(tzinfo=moment.tzinfo or local_now.tzinfo).timestamp(), 0)


def _duration(words: str) -> float | None:
    """A bare number is none, since it may be the id of a chat."""
    match = _DURATION.fullmatch(words)
    if match is None:
        return None
    try:
        return parse_duration((match["number"] or "1") + match["unit"])
    except ValueError:
        return None


def _iso(words: str) -> datetime | None:
    if "-" not in words:  # or an id of eight digits would be a date
        return None
    try:
        return datetime.fromisoformat(words.upper())
    except ValueError:
        return None


def _day_and_clock(words: str, now: datetime) -> datetime | None:
    clock: time | None = time()
    if written := _CLOCK.search(words):
        parsed = _first_fitting(written[1].replace(" ", ""), _CLOCK_FORMATS)
        clock = parsed.time() if parsed else None
        words = words[: written.start()]
    if clock is None:
        return None
    if written and not words:
        words = "today" if clock <= now.time() else "yesterday"
    day = _day(words, now.date())
    return datetime.combine(day, clock) if day else None


def _day(words: str, today: date) -> date | None:
    if words in ("today", "this morning"):
        return today
    if words == "yesterday":
        return today - timedelta(days=1)
    name = "monday" if words == "this week" else words.removeprefix("last ")
    for number, weekday in enumerate(_WEEKDAYS):
        if len(name) >= _SHORTEST_WEEKDAY and weekday.startswith(name):
            days_ago = (today.weekday() - number) % 7
            if days_ago == 0 and words.startswith("last "):
                days_ago = 7
            return today - timedelta(days=days_ago)
    return _written_date(_ORDINAL.sub("", words), today)


def _written_date(words: str, today: date) -> date | None:
    """Without a year, the latest such date is meant."""
    if with_year := _first_fitting(words, _DATE_FORMATS):
        return with_year.date()
    for year in (today.year, today.year - 1):
        found = _first_fitting(f"{words} {year}", _DATE_FORMATS)
        if found and found.date() <= today:
            return found.date()
    return None


def _first_fitting(text: str, formats: tuple[str, ...]) -> datetime | None:
    for pattern in formats:
        with contextlib.suppress(ValueError):
            return datetime.strptime(text, pattern)  # noqa: DTZ007 (`parse` adds the zone)
    return None
