"""The reminders in the archive."""

import hashlib
import math
from collections.abc import Callable
from typing import NamedTuple

from agent_core.archive import people
from agent_core.archive.database import Tx
from agent_core.archive.messages import storable
from agent_core.audience import Audience, marks
from agent_core.prompt.markers import moment
from agent_core.reminders import schedule
from agent_core.reminders.schedule import BadSchedule

_SHORT_ID = 6
_SHOWN = 120  # characters of the text in a listing
_HORIZON_YEARS = 50
_HORIZON = _HORIZON_YEARS * 365 * 86400


class Reminder(NamedTuple):
    id: str
    account: str
    place: str
    origin: str
    text: str
    task: int
    due_at: int
    cron: str
    every_minutes: int
    zone: str
    turn: str


_COLUMNS = ", ".join(Reminder._fields)


def _select(tx: Tx, condition: str, *parameters: object) -> list[Reminder]:
    rows = tx.all(f"SELECT {_COLUMNS} FROM reminders WHERE {condition}", *parameters)
    return [Reminder(*row) for row in rows]


def _id(account: str, key: str) -> str:
    return hashlib.sha256(f"{account}\n{key}".encode(errors="replace")).hexdigest()[:24]


def made_with(tx: Tx, account: str, key: str) -> Reminder | None:
    return next(iter(_select(tx, "id = ?", _id(account, key))), None)


def create(
    tx: Tx,
    *,
    key: str,
    account: str,
    place: str,
    origin: str,
    text: str,
    now: float,
    at: float | None = None,
    cron: str = "",
    every_minutes: int = 0,
    zone: str = "UTC",
    task: bool = False,
    turn: str = "",
) -> Reminder:
    """Store a reminder, or return the one that this account made with `key` before.

    Give one of `at`, `cron` and `every_minutes`. Raises BadSchedule. The limits on what a person
    may ask for are the tool's.
    """
    if known := made_with(tx, account, key):
        return known
    if (at is not None) + bool(cron) + bool(every_minutes) != 1 or every_minutes < 0:
        raise BadSchedule("Give exactly one of a time, a cron expression and an interval.")
    zone = zone if zone == "UTC" else schedule.zone_named(zone)
    if cron:
        cron = schedule.parse_cron(cron)
        at = schedule.next_time(cron, zone, now)
    elif every_minutes:
        at = now + every_minutes * 60
    if at is None or not 0 <= at <= now + _HORIZON:
        raise BadSchedule(f"That time does not come in the next {_HORIZON_YEARS} years.")
    what = (_id(account, key), account, place, origin, storable(text), int(task))
    reminder = Reminder(*what, math.ceil(at), cron, every_minutes, zone, turn)
    tx.run(f"INSERT INTO reminders ({_COLUMNS}) VALUES ({marks(reminder)})", *reminder)
    return reminder


def due(tx: Tx, now: float, limit: int, prefix: str = "") -> list[Reminder]:
    """For the scheduler: those of every account that begins so, the longest overdue first."""
    # PostgreSQL would not use the index of an integer column for a float.
    condition = "due_at <= ? AND account LIKE ? ORDER BY due_at LIMIT ?"
    return _select(tx, condition, int(now), f"{prefix}%", limit)


def advance(tx: Tx, reminder: Reminder, now: float) -> bool:
    """Move past a firing, and any others missed by `now`. False if it has moved or gone already."""
    after, following = max(now, reminder.due_at), None
    if reminder.cron:
        following = schedule.next_time(reminder.cron, reminder.zone, after)
    elif step := reminder.every_minutes * 60:
        following = reminder.due_at + (int(after - reminder.due_at) // step + 1) * step
    unmoved, firing = "WHERE id = ? AND due_at = ?", (reminder.id, reminder.due_at)
    if following is None:
        return bool(tx.run(f"DELETE FROM reminders {unmoved}", *firing))
    return bool(tx.run(f"UPDATE reminders SET due_at = ? {unmoved}", following, *firing))


def readable(tx: Tx, audience: Audience) -> list[Reminder]:
    """The speaker's own, soonest first. A group sees only those made in it."""
    own = f"account IN ({marks(audience.accounts)})"
    here, places = ("TRUE", ()) if audience.direct else audience.place_filter()
    return _select(tx, f"{own} AND {here} ORDER BY due_at, id", *audience.accounts, *places)


def count(tx: Tx, account: str) -> int:
    """How many the person has, on all their accounts."""
    accounts = people.accounts_of(tx, account)
    sql = f"SELECT COUNT(*) FROM reminders WHERE account IN ({marks(accounts)})"
    return int(tx.value(sql, *accounts))


def describe(reminder: Reminder) -> str:
    """One line: `3fa9c1 · Fri 2027-03-05 09:00 Asia/Kolkata · Call the dentist`."""
    when = moment(reminder.due_at, reminder.zone)
    if reminder.cron:
        when += f", repeats `{reminder.cron}`"
    elif reminder.every_minutes:
        when += f", repeats every {reminder.every_minutes} min"
    text = " ".join(reminder.text.split())
    if len(text) > _SHOWN:
        text = text[: _SHOWN - 1] + "…"
    return f"{reminder.id[:_SHORT_ID]} · {when} · {'Task: ' if reminder.task else ''}{text}"


def cancel(tx: Tx, audience: Audience, id: str) -> bool:
    """Takes the whole id, or the short one that `describe` shows."""
    wanted = id.strip().lower()
    found = [each for each in readable(tx, audience) if wanted in (each.id, each.id[:_SHORT_ID])]
    return bool(_delete(tx, found[:1]))


def remove_matching(tx: Tx, audience: Audience, test: Callable[[str], bool]) -> int:
    return _delete(tx, [each for each in readable(tx, audience) if test(each.text)])


def revert_turn(tx: Tx, place: str, turn: str) -> int:
    """Remove what a turn created. What it cancelled stays cancelled."""
    return tx.run("DELETE FROM reminders WHERE place = ? AND turn = ? AND turn <> ''", place, turn)


def erase_account(tx: Tx, account: str) -> int:
    return tx.run("DELETE FROM reminders WHERE account = ?", account)


def _delete(tx: Tx, doomed: list[Reminder]) -> int:
    return sum(tx.run("DELETE FROM reminders WHERE id = ?", each.id) for each in doomed)
