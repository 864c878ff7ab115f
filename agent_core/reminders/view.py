"""The speaker's reminders and time zone, and the limits on what a person may schedule."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

from agent_core.archive import people, reminders
from agent_core.archive.database import Database
from agent_core.archive.reminders import Reminder
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.durations import HOUR, MINUTE
from agent_core.permit import WritePermit, WriteRefused
from agent_core.reminders import schedule, store, zones
from agent_core.tags import format_time

MAX_TEXT = 2000  # characters
REMINDER_GAP = 5 * MINUTE  # the fewest seconds between two firings
TASK_GAP = HOUR  # longer, since each firing is a turn, which costs money
_MAX_MINUTES = 366 * 24 * 60
_JUST_PAST = 60  # seconds; the model is shown the time to the minute, and then takes a while


class NewReminder(NamedTuple):
    """A reminder that the model asks for, with one of `in_minutes`, `at` and `cron`."""

    text: str
    at: str  # ISO 8601, in the speaker's time zone unless it has an offset
    cron: str
    task: bool
    origin: str
    may_be_past: bool  # a crash held the request up, so a time that has passed is still owed
    destination: str = ""  # the title of the chat that it posts in, if that is another
    in_minutes: float = 0
    is_in_utc: bool = False  # whatever the speaker's own zone is


class RemindersView:
    """The reminders that the speaker of an audience may see, create and cancel."""

    def __init__(self, archive: Database, audience: Audience) -> None:
        self._archive = archive
        self._audience = audience

    async def list_all(self) -> list[Reminder]:
        """Return the speaker's reminders that may be shown here, soonest first."""
        return await self._archive.read(reminders.readable, self._audience)

    async def cancel(self, id: str) -> bool:
        """Cancel a reminder, and say whether there was one with this id."""
        return await self._archive.write(store.cancel, self._audience, id)

    async def create(
        self, wanted: NewReminder, permit: WritePermit, *, now: float, limit: int
    ) -> Reminder:
        """Create a reminder, or return the one that this call has created before.

        Args:
            limit: How many reminders one person may have.

        Raises:
            WriteRefused: It breaks a limit, or the speaker's time zone is needed.
            BadSchedule: Its time cannot be read, or never comes.
        """
        return await self._archive.write(self._create, wanted, permit, now, limit)

    async def draft(
        self, wanted: NewReminder, permit: WritePermit, *, now: float, limit: int
    ) -> Reminder:
        """Return what `create` would, or raise what it would, and store nothing."""
        return await self._archive.write(self._create, wanted, permit, now, limit, dry_run=True)

    async def made_by(self, permit: WritePermit) -> Reminder | None:
        """Return the reminder that this call created before a crash, if it did."""
        return await self._archive.read(store.made_with, self._audience.account, permit.call_id)

    async def time_zone(self) -> str | None:
        """Return the speaker's time zone, if this chat may know it."""
        return await self._archive.read(zones.known_to, self._audience)

    async def save_time_zone(self, name: str, permit: WritePermit) -> str:
        """Save the speaker's time zone, and return it as IANA spells it."""

        def save(tx: Tx) -> str:
            permit.check(tx)
            zone = schedule.zone_named(name)
            zones.save(tx, self._audience, zone)
            return zone

        return await self._archive.write(save)

    def _create(
        self,
        tx: Tx,
        wanted: NewReminder,
        permit: WritePermit,
        now: float,
        limit: int,
        *,
        dry_run: bool = False,
    ) -> Reminder:
        account = self._audience.account
        if known := store.made_with(tx, account, permit.call_id):
            return known
        permit.check(tx)
        if not 0 < len(wanted.text) <= MAX_TEXT:
            raise WriteRefused(f"Give a text of 1 to {MAX_TEXT} characters.")
        if sum(map(bool, (wanted.in_minutes, wanted.at, wanted.cron))) != 1:
            raise WriteRefused("Give either `at` or `cron`, or else `in_minutes`.")
        if reminders.count(tx, people.person_of(tx, account).accounts) >= limit:
            raise WriteRefused(f"A person may have {limit} reminders, and the speaker has no room.")

        zone = "UTC" if wanted.is_in_utc else zones.known_to(tx, self._audience)
        if wanted.cron:
            _check_frequency(wanted)
            zone = _require_zone(zone)
        return store.create(
            tx,
            key=permit.call_id,
            account=account,
            place=self._audience.place,
            origin=wanted.origin,
            text=wanted.text,
            now=now,
            at=None if wanted.cron else _due_time(wanted, zone, now),
            cron=wanted.cron,
            zone=zone or "UTC",
            task=wanted.task,
            turn=permit.turn,
            destination=wanted.destination,
            dry_run=dry_run,
        )


def _due_time(wanted: NewReminder, zone: str | None, now: float) -> float:
    if wanted.in_minutes:
        if not 0 < wanted.in_minutes <= _MAX_MINUTES:
            raise WriteRefused("Give `in_minutes` above 0 and up to a year, or else use `at`.")
        return now + wanted.in_minutes * MINUTE
    when = schedule.parse_moment(wanted.at)
    if when.tzinfo is None:
        when = when.replace(tzinfo=ZoneInfo(_require_zone(zone)))
    if when.timestamp() < now - _JUST_PAST and not wanted.may_be_past:
        raise WriteRefused(f"That time has passed: it is {format_time(now, zone)}.")
    return when.timestamp()


def _require_zone(zone: str | None) -> str:
    if zone is None:
        raise WriteRefused(
            "The speaker's time zone is unknown. For a delay from now, use in_minutes. Otherwise, "
            "unless they have said where they are, ask them once. Then call again with time_zone."
        )
    return zone


def _check_frequency(wanted: NewReminder) -> None:
    kind = "task" if wanted.task else "reminder"
    gap = TASK_GAP if wanted.task else REMINDER_GAP
    if schedule.shortest_gap(schedule.parse_cron(wanted.cron)) < gap:
        raise WriteRefused(f"Too frequent: a {kind} needs {gap // MINUTE} minutes between firings.")
