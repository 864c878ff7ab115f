"""Puts many people's Telegram reminders straight into an archive."""

from adapters.messages import Chat, Sender
from agent_core.archive import people, reminders
from agent_core.archive.reminders import Reminder
from gateway.access.places import place_of
from gateway.config.schema import Config
from gateway.queues.items import Origin


def add_reminders(tx, users, due_at, group=None, *, task=0):
    """Add one for each user, in their direct chat or else in the group with this id."""
    config = Config()
    for user in users:
        sender = Sender("telegram", str(user))
        chat = Chat("telegram", group or sender.id, direct=group is None)
        people.register(tx, sender.account, f"User{user}")
        reminder = Reminder(
            id=f"{chat.id}-{user}-{task}",
            account=sender.account,
            place=place_of(chat, sender.account, config),
            origin=Origin(chat, sender).encode(),
            text="Water the beds",
            task=task,
            due_at=due_at,
            cron="",
            every_minutes=0,
            zone="UTC",
            turn="",
        )
        reminders.add(tx, reminder)
