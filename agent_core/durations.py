"""Durations as people write them in config.yaml, such as `30m` or `90 days`."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from common.i18n import tr

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_UNIT_NAMES = {
    0.001: ("ms", "millisecond", "milliseconds"),
    1: ("", "s", "sec", "secs", "second", "seconds"),
    MINUTE: ("m", "min", "mins", "minute", "minutes"),
    HOUR: ("h", "hr", "hrs", "hour", "hours"),
    DAY: ("d", "day", "days"),
    7 * DAY: ("w", "wk", "wks", "week", "weeks"),
    30 * DAY: ("mo", "mos", "month", "months"),
    365 * DAY: ("y", "yr", "yrs", "year", "years"),
}
_SECONDS_IN_UNIT = {name: seconds for seconds, names in _UNIT_NAMES.items() for name in names}
_DURATION = re.compile(r"(?P<number>\d+(?:\.\d+)?)\s*(?P<unit>[a-z]*)")

# Whoever writes `90`, `3m` or `3ms` for a long time means days or months.
_AMBIGUOUS_UNITS = ("", "m", "ms")
# `1.000` is one in English and a thousand in German.
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def parse_duration(text: str) -> float:
    """Return the seconds in a duration. A bare number is seconds, and `m` is minutes."""
    match = _DURATION.fullmatch(text.strip().lower())
    if match is None or match["unit"] not in _SECONDS_IN_UNIT:
        raise ValueError(tr("write a duration such as 2s, 30m, 1h or 90d"))
    return float(match["number"]) * _SECONDS_IN_UNIT[match["unit"]]


def is_ambiguous(text: str) -> bool:
    """Return whether the writer may have meant far longer than `parse_duration` would give."""
    match = _DURATION.fullmatch(text.strip().lower())
    if match is None:
        return False
    return match["unit"] in _AMBIGUOUS_UNITS or bool(_AMBIGUOUS_NUMBER.fullmatch(match["number"]))


def _parse_if_text(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) else value


Duration = Annotated[float, BeforeValidator(_parse_if_text), Field(gt=0)]
