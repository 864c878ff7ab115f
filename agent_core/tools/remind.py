"""The `remind` tool, and the limits on what a person may schedule."""

import time
from collections.abc import Callable
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

from agent_core.archive import people
from agent_core.archive.database import Database, Tx
from agent_core.prompt.markers import inert, moment
from agent_core.reminders import schedule, store
from agent_core.tools.base import Call, ToolError, TypedTool

MAX_TEXT = 2000  # characters
REMINDER_GAP = 5 * 60
TASK_GAP = 60 * 60  # each firing is a turn, which costs money
_JUST_PAST = 60  # the model is shown the time to the minute, and then takes a while


class Arguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    action: Literal["create", "list", "cancel"] = "create"
    text: str = ""
    at: str = Field("", description="ISO 8601, speaker's local time")
    cron: str = ""
    task: bool = False
    id: str = ""
    time_zone: str = Field("", description="Speaker's IANA zone, saved; may be sent alone")


class Remind(TypedTool[Arguments]):
    name = "remind"
    description = (
        "Send text to this chat later, once (at) or repeatedly (cron). "
        "With task, you carry out text as a request then. Cancel by id."
    )
    activity = "Updating reminders"
    takes = Arguments

    def __init__(
        self, archive: Database, limit: Callable[[], int], clock: Callable[[], float] = time.time
    ) -> None:
        self._archive, self._limit, self._clock = archive, limit, clock

    async def use(self, arguments: Arguments, call: Call) -> str:
        try:
            return inert(await self._act(arguments, call))
        except schedule.BadSchedule as error:
            raise ToolError(str(error)) from None

    async def _act(self, arguments: Arguments, call: Call) -> str:
        if arguments.time_zone:
            # In a transaction of its own, so that a refused reminder does not lose the zone.
            zone = await self._archive.write(_save_zone, arguments.time_zone, call)
            if arguments.action == "create" and not (arguments.at or arguments.cron):
                now = moment(self._clock(), zone)
                return f"Time zone saved: it is {now}. No reminder was made or moved."
        if arguments.action == "list":
            found = await self._archive.read(store.readable, call.audience)
            return "\n".join(map(store.describe, found)) or "The speaker has no reminders here."
        if arguments.action == "cancel":
            if await self._archive.write(store.cancel, call.audience, arguments.id):
                return "Cancelled."
            if call.resumed:
                return "No reminder has that id now."
            raise ToolError("The speaker has no reminder with that id here. List them for the ids.")
        return "Set: " + store.describe(await self._archive.write(self._create, arguments, call))

    def _create(self, tx: Tx, arguments: Arguments, call: Call) -> store.Reminder:
        account, now = call.audience.account, self._clock()
        if known := store.made_with(tx, account, call.id):
            return known
        call.require_lasting(tx)
        if arguments.task and call.scheduled:  # or tasks could chain past the gap between them
            raise ToolError("A scheduled task cannot schedule another. Use cron to repeat one.")
        if not 0 < len(arguments.text) <= MAX_TEXT:
            raise ToolError(f"Give a text of 1 to {MAX_TEXT} characters.")
        if bool(arguments.at) == bool(arguments.cron):
            raise ToolError("Give either `at` or `cron`.")
        if store.count(tx, account) >= (limit := self._limit()):
            raise ToolError(f"A person may have {limit} reminders, and the speaker has no room.")
        zone, at = people.zone_of(tx, account), None
        if arguments.cron:
            _check_frequency(arguments.cron, arguments.task)
            zone = _known(zone)
        else:
            when = schedule.parse_moment(arguments.at)
            at = when.replace(tzinfo=when.tzinfo or ZoneInfo(_known(zone))).timestamp()
            # A time that passed while a crash held this call up is still owed.
            if at < now - _JUST_PAST and not call.resumed:
                raise ToolError(f"That time has passed: it is {moment(now, zone)}.")
        return store.create(
            tx,
            key=call.id,
            account=account,
            place=call.audience.place,
            origin=call.origin,
            text=arguments.text,
            now=now,
            at=at,
            cron=arguments.cron,
            zone=zone or "UTC",
            task=arguments.task,
            turn=call.turn,
        )


def _save_zone(tx: Tx, name: str, call: Call) -> str:
    call.require_lasting(tx)
    zone = schedule.zone_named(name)
    people.set_time_zone(tx, call.audience.account, zone)
    return zone


def _known(zone: str | None) -> str:
    if zone is None:
        raise ToolError(
            "The speaker's time zone is unknown. Unless they have said where they are, ask them "
            "once. Then call again with time_zone."
        )
    return zone


def _check_frequency(cron: str, task: bool) -> None:
    kind, gap = ("task", TASK_GAP) if task else ("reminder", REMINDER_GAP)
    if schedule.shortest_gap(schedule.parse_cron(cron)) < gap:
        raise ToolError(f"Too frequent: a {kind} needs {gap // 60} minutes between firings.")
