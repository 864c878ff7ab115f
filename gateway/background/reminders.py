"""Puts due reminders into their conversations' inboxes."""

import time
from dataclasses import replace

from adapters.messages import Message
from agent_core.archive import people
from agent_core.archive.database import Tx
from agent_core.prompt.markers import moment
from agent_core.reminders import store
from agent_core.reminders.store import Reminder
from gateway.access.pairing import plain
from gateway.bot import Bot
from gateway.queues.items import Incoming, Origin

LATE_AFTER = 10  # seconds
_AT_ONCE = 200


def _letter(tx: Tx, reminder: Reminder, now: float) -> Incoming:
    origin, known = Origin.decode(reminder.origin), people.get(tx, reminder.account)
    text, name = reminder.text, known.name if known else ""
    if now > reminder.due_at + LATE_AFTER:
        text += f"\n\n(Late: this was due {moment(reminder.due_at, reminder.zone)}.)"
    if not reminder.task:
        text = f"Reminder: {text}" if origin.chat.direct else f"Reminder for {plain(name)}: {text}"
    firing = f"reminder-{reminder.id}-{reminder.due_at}"
    message = Message(
        origin.chat, firing, replace(origin.sender, name=name), text, now, addressed=True
    )
    return Incoming(message, "task" if reminder.task else "reminder")


async def fire(bot: Bot) -> None:
    """Any worker may, also twice: the inbox drops a firing that it has had.

    Those for a platform that it does not serve wait in the archive, where firings cannot pile up.
    """
    now = time.time()
    for platform in bot.adapters:
        for reminder in await bot.archive.read(store.due, now, _AT_ONCE, f"{platform}:"):
            letter = await bot.archive.read(_letter, reminder, now)
            await bot.shared.mail.receive(letter.message.chat.conversation, letter)
            await bot.archive.write(store.advance, reminder, now)
