"""The `reminders` table: texts to send and tasks to run, once or repeatedly."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Audience, Place
from common.ids import AccountId, TurnId

# Why a reminder is `set_aside`.
_UNREADABLE = 1
PAUSED = 2  # its chat takes no messages


class Reminder(NamedTuple):
    """A row of `reminders`."""

    id: str
    account: AccountId  # its owner
    place: Place  # where it was made
    origin: str  # the gateway's note of where to send it
    text: str
    task: int  # 1 if it is run as a turn, and not sent as written
    due_at: int
    cron: str  # empty unless it repeats by the calendar
    every_minutes: int  # 0 unless it repeats at an interval
    zone: str
    turn: TurnId  # the turn that made it; empty if it was imported
    destination: str = ""  # the title of the chat that it posts in, if it was made in another
    last_run: float = 0  # when a recurring task was last carried out
    set_aside: int = 0  # why it does not fall due, or 0


_COLUMNS = ", ".join(Reminder._fields)


def _select(tx: Tx, condition: str, *parameters: object) -> list[Reminder]:
    rows = tx.all(f"SELECT {_COLUMNS} FROM reminders WHERE {condition}", *parameters)
    return [Reminder(id, account, Place(place), *rest) for id, account, place, *rest in rows]


def add(tx: Tx, reminder: Reminder) -> None:
    tx.run(f"INSERT INTO reminders ({_COLUMNS}) VALUES ({placeholders(reminder)})", *reminder)


def get(tx: Tx, id: str) -> Reminder | None:
    """Return the reminder with this id."""
    found = _select(tx, "id = ?", id)
    return found[0] if found else None


def readable(tx: Tx, audience: Audience) -> list[Reminder]:
    """Return the reminders that the audience may see, soonest first."""
    theirs = filters.one_of("account", audience.accounts)
    found = _select(tx, f"{theirs.sql} ORDER BY due_at, id", *theirs.parameters)
    return [
        reminder
        for reminder in found
        if audience.may_see_reminder(reminder.account, reminder.place)
    ]


def for_groups(tx: Tx) -> list[Reminder]:
    """Return the reminders that were made in a group or for another chat, soonest first."""
    return _select(tx, "place LIKE ? OR destination <> '' ORDER BY due_at, id", f"{Place.group()}%")


def count(tx: Tx, accounts: Sequence[AccountId]) -> int:
    """Count the reminders that these accounts own."""
    theirs = filters.one_of("account", accounts)
    return int(tx.value(f"SELECT COUNT(*) FROM reminders WHERE {theirs.sql}", *theirs.parameters))


def due(tx: Tx, now: float, limit: int, platform: str | None = None) -> list[Reminder]:
    """Return the reminders whose time has come, the longest overdue first."""
    accounts = f"{platform}:%" if platform else "%"
    condition = "due_at <= ? AND set_aside = 0 AND account LIKE ? ORDER BY due_at LIMIT ?"
    # PostgreSQL would not use the index of an integer column for a float.
    return _select(tx, condition, int(now), accounts, limit)


def reschedule(tx: Tx, reminder: Reminder, due_at: int | None) -> bool:
    """Move a reminder to its next time, or delete it if there is none.

    Returns:
        False if another worker has moved it already, or it has been cancelled.
    """
    unmoved = "WHERE id = ? AND due_at = ?"
    if due_at is None:
        changed = tx.run(f"DELETE FROM reminders {unmoved}", reminder.id, reminder.due_at)
    else:
        sql = f"UPDATE reminders SET due_at = ? {unmoved}"
        changed = tx.run(sql, due_at, reminder.id, reminder.due_at)
    return changed > 0


def record_run(tx: Tx, id: str, at: float) -> None:
    """Record that a task has been carried out."""
    tx.run("UPDATE reminders SET last_run = ? WHERE id = ?", at, id)


def set_aside(tx: Tx, reminder: Reminder) -> None:
    """Stop a reminder from falling due. Its owner can still see it and cancel it."""
    tx.run("UPDATE reminders SET set_aside = ? WHERE id = ?", _UNREADABLE, reminder.id)


def restore_set_aside(tx: Tx) -> None:
    """Give the reminders that were set aside another try."""
    tx.run("UPDATE reminders SET set_aside = 0 WHERE set_aside = ?", _UNREADABLE)


def pause(tx: Tx, id: str, due_at: int) -> None:
    """Stop a reminder from falling due until it is resumed."""
    tx.run("UPDATE reminders SET set_aside = ?, due_at = ? WHERE id = ?", PAUSED, due_at, id)


def paused(tx: Tx, account: AccountId | None = None) -> list[Reminder]:
    """Return an account's paused reminders, or everybody's."""
    if account is None:
        return _select(tx, "set_aside = ?", PAUSED)
    return _select(tx, "account = ? AND set_aside = ?", account, PAUSED)


def resume(tx: Tx, reminders: Iterable[Reminder]) -> None:
    for reminder in reminders:
        tx.run("UPDATE reminders SET set_aside = 0 WHERE id = ?", reminder.id)


def move(tx: Tx, reminder: Reminder) -> None:
    """Store a reminder's new place and origin."""
    sql = "UPDATE reminders SET place = ?, origin = ? WHERE id = ?"
    tx.run(sql, reminder.place, reminder.origin, reminder.id)


def delete(tx: Tx, reminders: Iterable[Reminder]) -> int:
    """Delete reminders, and return how many there still were."""
    return sum(tx.run("DELETE FROM reminders WHERE id = ?", reminder.id) for reminder in reminders)


def delete_made_in_turn(tx: Tx, place: Place, turn: TurnId) -> int:
    """Delete the reminders that a turn made, and return how many."""
    return tx.run("DELETE FROM reminders WHERE place = ? AND turn = ? AND turn <> ''", place, turn)


def erase_account(tx: Tx, account: AccountId) -> int:
    """Delete all of an account's reminders, and return how many."""
    return tx.run("DELETE FROM reminders WHERE account = ?", account)
