"""Time zones, moments and cron expressions. cronsim is imported with the first expression."""

import functools
import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise, takewhile
from zoneinfo import ZoneInfo, available_timezones

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MAX_CRON = 200  # characters
_CRON_FORM = "Write five fields (minute hour day month weekday), such as `0 8 * * 1-5`."


class BadSchedule(ValueError):
    """The message says what to write instead."""


@functools.cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def zone_named(name: str) -> str:
    """The zone as IANA spells it. The first call reads the disk."""
    if zone := _zones().get(name.strip().lower().replace(" ", "_")):
        return zone
    raise BadSchedule("Unknown time zone. Give an IANA name, such as Asia/Kolkata.")


def parse_moment(text: str) -> datetime:
    """An ISO 8601 date and time, which is naive if it has no offset."""
    try:
        if len(text := text.strip()) > len("2027-03-05"):  # a bare date would mean midnight
            return datetime.fromisoformat(text.upper())
    except ValueError:
        pass
    raise BadSchedule("Write the date and time in ISO 8601, such as 2027-03-05T09:00.")


def parse_cron(text: str) -> str:
    cron = _ALIASES.get(text.strip().lower()) or " ".join(text.split())
    if len(cron) > _MAX_CRON or len(cron.split()) != 5:
        raise BadSchedule(_CRON_FORM)
    return cron


def next_time(cron: str, zone: str, after: float) -> int | None:
    # In the hour that repeats in autumn, cronsim can offer a time from its first pass.
    times = _times(cron, datetime.fromtimestamp(after, ZoneInfo(zone)))
    return next((int(time.timestamp()) for time in times if time.timestamp() > after), None)


def shortest_gap(cron: str) -> float:
    """The fewest seconds between two firings, were it to fire on every day."""
    start = datetime(2001, 1, 1, tzinfo=UTC)
    times = _times(" ".join([*cron.split()[:2], "* * *"]), start)
    two_days = takewhile(lambda time: time <= start + timedelta(days=2), times)
    return min(((b - a).total_seconds() for a, b in pairwise(two_days)), default=math.inf)


def _times(cron: str, start: datetime) -> Iterator[datetime]:
    from cronsim import CronSim, CronSimError

    try:
        return CronSim(cron, start)
    except CronSimError as error:
        raise BadSchedule(f"{error} in the cron expression. {_CRON_FORM}") from None
