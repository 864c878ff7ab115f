"""Puts the reminders and tasks that are due into their conversations' inboxes."""

import asyncio
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfoNotFoundError

from adapters import registry
from adapters.messages import Message
from agent_core.archive import messages, people, reminders
from agent_core.archive.database import Database
from agent_core.archive.reminders import Reminder
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.durations import DAY
from agent_core.reminders import store, zones
from agent_core.reminders.schedule import BadSchedule
from agent_core.tags import describe_time
from common.i18n import join, render, tr
from common.names import quote_name
from common.stored_json import UnreadableEntry
from gateway.access import languages, places
from gateway.access.alerts import Alerts
from gateway.background.spare import SpareRoom
from gateway.config.live import LiveConfig
from gateway.config.schema import Config
from gateway.queues.items import Firing, Incoming, Origin
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

LATE_AFTER = 10  # seconds
_READ_AT_ONCE = 5000  # so that those which wait for one chat's rate limit hide no others
_CHATS_AT_ONCE = 200
_ROUND_SECONDS = 0.9  # the timer starts a round each second
_PAUSE = 0.03  # seconds after each firing, in which it is sent and the rate limits count it
_TASK_PAUSE = 0.15  # longer, since a turn takes far more CPU


@dataclass(frozen=True)
class ReminderTimer:
    """Fires reminders. Any worker may, even twice, since an inbox drops a firing that it has had.

    Attributes:
        platforms: The spare room on each that this worker serves. A reminder waits in the archive
            until there is room for it, since in an inbox it would be ahead of live replies.
    """

    archive: Database
    state: RedisState
    live: LiveConfig
    alerts: Alerts
    platforms: Mapping[str, SpareRoom]

    async def fire_due(self) -> None:
        """Fire as many of the reminders that are due as there is room for, oldest first."""
        ends_at = time.monotonic() + _ROUND_SECONDS
        await asyncio.gather(*(self._fire_round(name, ends_at) for name in self.platforms))

    async def _fire_round(self, platform: str, ends_at: float) -> None:
        """Fire at most one reminder and one task in each chat. An unreadable one is set aside."""
        due = await self.archive.read(reminders.due, time.time(), _READ_AT_ONCE, platform)
        if not due:
            return
        room = self.platforms[platform]
        await room.begin_round()
        tried = set()
        for reminder in due:
            line = (reminder.place, reminder.destination, reminder.task)
            if line in tried or (reminder.task and not room.has_room_for_task()):
                continue
            tried.add(line)
            try:
                await self._fire_if_room(reminder, room)
            except (UnreadableEntry, BadSchedule, ZoneInfoNotFoundError) as error:
                await self._set_aside(reminder, error)
            if len(tried) == _CHATS_AT_ONCE or time.monotonic() > ends_at:
                return

    async def _fire_if_room(self, reminder: Reminder, room: SpareRoom) -> None:
        chat = Origin.decode(reminder.origin).chat
        if not await room.admits(chat, is_task=bool(reminder.task)):
            return
        # Since the round began, it may have been cancelled, or fired by another worker.
        current = await self.archive.read(reminders.get, reminder.id)
        if current is None or current.due_at != reminder.due_at:
            return
        now = time.time()
        item = await self.archive.read(_as_inbox_item, current, now, self.live.current)
        await self.state.mailboxes.receive(chat.conversation, item)
        room.record(item)
        await self.archive.write(store.advance, current, now)
        await asyncio.sleep(_TASK_PAUSE if reminder.task else _PAUSE)

    async def _set_aside(self, reminder: Reminder, error: Exception) -> None:
        log.error("Reminder %s cannot be read, and is set aside: %s", reminder.id, error)
        await self.archive.write(reminders.set_aside, reminder)
        news = tr(
            "A reminder of `{account}` cannot be read, so I've set it aside. I'll try it again "
            "when I restart. The log has the cause.",
            account=reminder.account,
        )
        await self.alerts.send(f"reminder:{reminder.account}", news, quiet_for=DAY)


def _as_inbox_item(tx: Tx, reminder: Reminder, now: float, config: Config) -> Incoming:
    origin = Origin.decode(reminder.origin)
    place = reminder.place
    zone: str | None = reminder.zone
    if reminder.destination:  # which may know neither the name nor the zone that it was set with
        place = places.place_of(origin.chat, reminder.account, config)
        zone = zones.known_to(tx, Audience(place, reminder.account))
    name = _name_of_owner(tx, reminder, place)
    text = _text_of(reminder, name, zone, now, in_group=not origin.chat.direct)
    language = languages.language_of(tx, origin.sender, config)
    message = Message(
        chat=origin.chat,
        id=f"reminder-{reminder.id}-{reminder.due_at}",
        sender=replace(origin.sender, name=name),
        text=str(render(text, registry.reader_for(origin.chat.platform, language))),
        sent_at=now,
        addressed=True,
    )
    return Incoming(
        message,
        kind="task" if reminder.task else "reminder",
        reminder=reminder.id,
        is_post=bool(reminder.destination),
        firing=Firing(
            id=reminder.id,
            origin=origin,
            place=str(reminder.place),
            text=reminder.text,
            is_task=bool(reminder.task),
            due_at=reminder.due_at,
            repeats=bool(reminder.cron or reminder.every_minutes),
            zone=reminder.zone,
            destination=reminder.destination,
        ),
    )


def _name_of_owner(tx: Tx, reminder: Reminder, place: Place) -> str:
    """Return the owner's name where the reminder is sent. They may go by another elsewhere."""
    name = messages.name_used_in(tx, place, reminder.account)
    if name or not place.is_direct:
        return name
    owner = people.get(tx, reminder.account)
    return owner.name if owner else ""


def _text_of(
    reminder: Reminder, owner_name: str, zone: str | None, now: float, *, in_group: bool
) -> str:
    if reminder.task:
        text = reminder.text
    elif in_group and owner_name:
        text = tr("Reminder for {name}: {text}", name=quote_name(owner_name), text=reminder.text)
    else:
        text = tr("Reminder: {text}", text=reminder.text)
    if now <= reminder.due_at + LATE_AFTER:
        return text
    due = describe_time(reminder.due_at, zone)
    return join("\n\n", [text, tr("(Late: this was due {due}.)", due=due)])
