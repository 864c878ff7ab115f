"""Creates, describes, cancels and advances reminders."""

import hashlib
import math

from agent_core.archive import reminders
from agent_core.archive.messages import NO_TURN
from agent_core.archive.reminders import Reminder
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.durations import DAY, MINUTE
from agent_core.reminders import schedule
from agent_core.reminders.schedule import BadSchedule
from agent_core.tags import describe_time
from agent_core.text import as_short_line, strip_unstorable
from agent_core.types import TextMatcher
from common.i18n import join, tr
from common.ids import AccountId, TurnId
from common.names import quote_name

_SHORT_ID = 6  # characters, as is the next
_SHOWN_TEXT = 120
_HORIZON_YEARS = 50
_HORIZON_SECONDS = _HORIZON_YEARS * 365 * DAY


def made_with(tx: Tx, account: AccountId, key: str) -> Reminder | None:
    """Return the reminder that an account has already created with this key."""
    return reminders.get(tx, _id_for(account, key))


def create(
    tx: Tx,
    *,
    key: str,
    account: AccountId,
    place: Place,
    origin: str,
    text: str,
    now: float,
    at: float | None = None,
    cron: str = "",
    every_minutes: int = 0,
    zone: str = "UTC",
    task: bool = False,
    turn: TurnId = NO_TURN,
    destination: str = "",
    dry_run: bool = False,
) -> Reminder:
    """Store a reminder, or return the one that this account created with `key` before.

    Give exactly one of `at`, `cron` and `every_minutes`. The limits on what a person may ask for
    are in `RemindersView`. With `dry_run`, it is returned and not stored.

    Raises:
        BadSchedule: The reminder would never fire.
    """
    if known := made_with(tx, account, key):
        return known
    timings = [at is not None, bool(cron), bool(every_minutes)]
    if timings.count(True) != 1 or every_minutes < 0:
        raise BadSchedule(tr("Give exactly one of a time, a cron expression and an interval."))
    if zone != "UTC":
        zone = schedule.zone_named(zone)
    if cron:
        cron = schedule.parse_cron(cron)
        at = schedule.next_time(cron, zone, now)
    elif every_minutes:
        at = now + every_minutes * MINUTE
    if at is None or not 0 <= at <= now + _HORIZON_SECONDS:
        raise BadSchedule(
            tr("That time does not come in the next {years} years.", years=_HORIZON_YEARS)
        )
    reminder = Reminder(
        id=_id_for(account, key),
        account=account,
        place=place,
        origin=origin,
        text=strip_unstorable(text),
        task=int(task),
        due_at=math.ceil(at),
        cron=cron,
        every_minutes=every_minutes,
        zone=zone,
        turn=turn,
        destination=destination,
    )
    if not dry_run:
        reminders.add(tx, reminder)
    return reminder


def advance(tx: Tx, reminder: Reminder, now: float) -> bool:
    """Move a reminder past its firing, and past any others that it has missed by `now`.

    Returns:
        False if another worker has moved it already, or it has been cancelled.
    """
    return reminders.reschedule(tx, reminder, next_due(reminder, now))


def next_due(reminder: Reminder, now: float) -> int | None:
    """Return when a reminder that fires now is due again, or None if this is its last time."""
    after = max(now, reminder.due_at)
    if reminder.cron:
        return schedule.next_time(reminder.cron, reminder.zone, after)
    if reminder.every_minutes:
        interval = reminder.every_minutes * MINUTE
        missed = int(after - reminder.due_at) // interval
        return reminder.due_at + (missed + 1) * interval
    return None


def describe_timing(reminder: Reminder) -> str:
    """Return when a reminder is next due, and how it repeats."""
    when = describe_time(reminder.due_at, reminder.zone)
    if reminder.cron:
        when = tr("{when}, repeats `{cron}`", when=when, cron=reminder.cron)
    elif reminder.every_minutes:
        when = tr("{when}, repeats every {minutes} min", when=when, minutes=reminder.every_minutes)
    return when


def describe(reminder: Reminder) -> str:
    """Return one line, such as `3fa9c1 · Fri 2027-03-05 09:00 Asia/Kolkata · Call the dentist`."""
    text = shorten(reminder.text)
    if reminder.task:
        text = tr("Task: {text}", text=text)
    where = tr("in {chat}", chat=quote_name(reminder.destination)) if reminder.destination else ""
    is_paused = reminder.set_aside == reminders.PAUSED
    paused = tr("paused until you write to me in its chat") if is_paused else ""
    return join(" · ", [short_id(reminder.id), describe_timing(reminder), where, paused, text])


def shorten(text: str) -> str:
    """Return as much of a reminder's text as a listing shows, on one line."""
    return as_short_line(text, _SHOWN_TEXT)


def short_id(id: str) -> str:
    return id[:_SHORT_ID]


def has_id(id: str, typed: str) -> bool:
    """Say whether somebody has typed a reminder's whole id, or its short one."""
    return typed.strip().lower() in (id, short_id(id))


def cancel(tx: Tx, audience: Audience, id: str) -> bool:
    """Delete one of the speaker's reminders, by its whole id or the one that `describe` shows."""
    for reminder in reminders.readable(tx, audience):
        if has_id(reminder.id, id):
            return reminders.delete(tx, [reminder]) > 0
    return False


def matching(tx: Tx, audience: Audience, matches: TextMatcher) -> list[Reminder]:
    """Return the speaker's reminders whose text matches."""
    return [reminder for reminder in reminders.readable(tx, audience) if matches(reminder.text)]


def remove_matching(tx: Tx, audience: Audience, matches: TextMatcher) -> int:
    """Delete the speaker's reminders whose text matches, and return how many."""
    return reminders.delete(tx, matching(tx, audience, matches))


def _id_for(account: AccountId, key: str) -> str:
    return hashlib.sha256(f"{account}\n{key}".encode(errors="replace")).hexdigest()[:24]
