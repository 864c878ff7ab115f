"""Pauses the reminders and tasks that their chat does not take, and resumes them.

A paused one costs nothing and stays in its owner's list. On resuming, what it missed fires once.
"""

from collections.abc import Sequence

from adapters.messages import Chat, Sender
from agent_core.archive import choices, reminders, tombstones
from agent_core.archive.database import Database
from agent_core.archive.reminders import Reminder
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.reminders import store
from common.i18n import error_text, join, tr, without_full_stop
from common.ids import AccountId, TurnId
from common.names import quote_name, quote_words
from common.stored_json import UnreadableEntry
from gateway.queues.items import Firing, Origin
from gateway.queues.mailboxes import Mailboxes


def pause(tx: Tx, firing: Firing) -> bool:
    """Put a firing back. One that does not repeat had left the archive, and is stored again.

    Returns:
        False if it was paused already, or has been cancelled.
    """
    account = firing.origin.sender.account
    erased_at = tombstones.erasure_times(tx, [account]).get(account, 0)
    # A second later, or the inbox would drop it as a firing that it has had.
    due_at = firing.due_at + 1
    if not (firing.repeats or reminders.get(tx, firing.id) or erased_at >= firing.due_at):
        reminders.add(tx, _as_reminder(firing))
    return _pause(tx, firing.id, due_at)


def pause_direct_chat(tx: Tx, chat: Chat, owner: Sender) -> None:
    """Pause all that somebody has scheduled for their direct chat."""
    for reminder in _sent_to(chat, reminders.readable(tx, Audience.alone(owner.account))):
        _pause(tx, reminder.id, reminder.due_at)


async def pause_group(archive: Database, mailboxes: Mailboxes, chat: Chat) -> None:
    """Pause a group's tasks before they cost anything, and tell their owners.

    A plain reminder costs nothing, so it is left until it is due and refused.
    """
    scheduled = _sent_to(chat, await archive.read(reminders.for_groups))
    for task in scheduled:
        if not (task.task and await archive.write(_pause, task.id, task.due_at)):
            continue
        origin = Origin.decode(task.origin)
        problem = tr("I can no longer post in {chat}.", chat=_title_of(origin.chat))
        await mailboxes.tell(
            origin.sender,
            key=f"paused:{task.id}:{task.due_at}",
            text=join("\n\n", [problem, _explain_pause(task.id, task.text)]),
        )


def resume_for(tx: Tx, account: AccountId, chat: Chat) -> None:
    """Resume one person's reminders and tasks in a chat."""
    paused = reminders.paused(tx, account)
    here = _sent_to(chat, paused)
    reminders.resume(tx, here)
    choices.switch(tx, Place.direct(account), choices.HAS_PAUSED, on=len(here) < len(paused))


def resume_chat(tx: Tx, chat: Chat) -> None:
    """Resume all that is paused for a chat, whoever owns it."""
    reminders.resume(tx, _sent_to(chat, reminders.paused(tx)))


def is_last_word(firing: Firing) -> bool:
    """Say whether all is done once its owner has read its text."""
    return not (firing.is_task or firing.repeats)


def explain(firing: Firing, refusal: Exception) -> str:
    """Return what its owner is told. A task's answer is for its chat's readers, so is left out."""
    title = _title_of(firing.origin.chat)
    cause = without_full_stop(error_text(refusal))
    problem = tr("I couldn't post in {chat}. {cause}.", chat=title, cause=cause)
    if is_last_word(firing):
        return join("\n\n", [problem, tr("Reminder: {text}", text=firing.text)])
    return join("\n\n", [problem, _explain_pause(firing.id, firing.text)])


def _explain_pause(id: str, text: str) -> str:
    return tr(
        "I've paused {text} until you write to me there again. To end it for good, send "
        "`/reminders cancel {id}`.",
        text=quote_words(store.shorten(text)),
        id=store.short_id(id),
    )


def _title_of(chat: Chat) -> str:
    return quote_name(chat.title or chat.id)


def _pause(tx: Tx, id: str, due_at: int) -> bool:
    """Pause a reminder, and say whether that is news."""
    reminder = reminders.get(tx, id)
    if reminder is None:
        return False
    reminders.pause(tx, id, due_at)
    # This is read with each message's sender, so that nobody else's message needs a look-up.
    choices.switch(tx, Place.direct(reminder.account), choices.HAS_PAUSED, on=True)
    return reminder.set_aside != reminders.PAUSED


def _sent_to(chat: Chat, candidates: Sequence[Reminder]) -> list[Reminder]:
    """Return those of the reminders that are for a chat, or for a thread in it."""
    found = []
    for reminder in candidates:
        try:
            if chat.includes(Origin.decode(reminder.origin).chat):
                found.append(reminder)
        except UnreadableEntry:  # it is reported when it falls due
            continue
    return found


def _as_reminder(firing: Firing) -> Reminder:
    return Reminder(
        id=firing.id,
        account=firing.origin.sender.account,
        place=Place(firing.place),
        origin=firing.origin.encode(),
        text=firing.text,
        task=int(firing.is_task),
        due_at=firing.due_at,
        cron="",
        every_minutes=0,
        zone=firing.zone,
        turn=TurnId(""),
        destination=firing.destination,
    )
