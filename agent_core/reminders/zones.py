"""Decides which time zone a chat may know of its speaker. A zone says where somebody lives."""

import contextlib
import re

from agent_core.archive import people, profiles, zone_disclosures
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.reminders import schedule

_ZONE_NAME = re.compile(r"\b(?:[A-Za-z]+(?:/[A-Za-z0-9_+-]+)+|UTC(?!\s*[+\u2212-]))", re.ASCII)


def known_to(tx: Tx, audience: Audience) -> str | None:
    """Return the speaker's zone. A group knows it only from the profile, or if told."""
    account = audience.account
    if audience.is_direct or zone_disclosures.exists(tx, account, audience.place):
        return people.zone_of(tx, account)
    return named_in(profiles.of_account(tx, account))


def save(tx: Tx, audience: Audience, zone: str) -> None:
    """Save the zone that the speaker has given in this chat."""
    people.set_time_zone(tx, audience.account, zone)
    if not audience.is_direct:
        zone_disclosures.add(tx, audience.account, audience.place)


def named_in(text: str) -> str | None:
    """Return the first IANA time zone that a text names, such as `Asia/Tokyo`."""
    for candidate in _ZONE_NAME.findall(text):
        with contextlib.suppress(schedule.BadSchedule):  # such as `he/him`
            return schedule.zone_named(candidate)
    return None
