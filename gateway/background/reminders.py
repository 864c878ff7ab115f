"""Puts the reminders and tasks that are due into their conversations' inboxes."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfoNotFoundError

from adapters import registry
from adapters.messages import Message
from agent_core.archive import messages, people, reminders
from agent_core.archive.database import Database
from agent_core.archive.reminders import Reminder
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.reminders import store, zones
from agent_core.reminders.schedule import BadSchedule
from agent_core.tags import format_time
from common.i18n import join, render, tr
from common.names import quote_name
from common.stored_json import UnreadableEntry
from gateway.access import places
from gateway.access.alerts import DAY, Alerts
from gateway.config.live import LiveConfig
from gateway.config.schema import Config
from gateway.queues.items import Incoming, Origin
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

LATE_AFTER = 10  # seconds
_FIRED_AT_ONCE = 200


@dataclass(frozen=True)
class ReminderTimer:
    """Fires reminders. Any worker may, even twice, since an inbox drops a firing that it has had.

    Attributes:
        platforms: Those that this worker serves. The others' reminders wait in the archive, where
            their firings cannot pile up.
    """

    archive: Database
    state: RedisState
    live: LiveConfig
    alerts: Alerts
    platforms: Sequence[str]

    async def fire_due(self) -> None:
        """Fire each reminder whose time has come. One that cannot be read is set aside."""
        now = time.time()
        for platform in self.platforms:
            for reminder in await self.archive.read(reminders.due, now, _FIRED_AT_ONCE, platform):
                try:
                    await self._fire(reminder, now)
                except (UnreadableEntry, BadSchedule, ZoneInfoNotFoundError) as error:
                    await self._set_aside(reminder, error)

    async def _fire(self, reminder: Reminder, now: float) -> None:
        item = await self.archive.read(_as_inbox_item, reminder, now, self.live.current)
        await self.state.mailboxes.receive(item.message.chat.conversation, item)
        await self.archive.write(store.advance, reminder, now)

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
    message = Message(
        chat=origin.chat,
        id=f"reminder-{reminder.id}-{reminder.due_at}",
        sender=replace(origin.sender, name=name),
        text=str(render(text, registry.reader_for(origin.chat.platform))),
        sent_at=now,
        addressed=True,
    )
    return Incoming(
        message,
        kind="task" if reminder.task else "reminder",
        reminder=reminder.id,
        is_post=bool(reminder.destination),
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
    due = format_time(reminder.due_at, zone)
    return join("\n\n", [text, tr("(Late: this was due {due}.)", due=due)])
