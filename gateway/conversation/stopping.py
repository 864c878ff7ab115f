"""Finds the turn that a /stop is for. Unlike other messages, it does not queue behind that turn."""

from dataclasses import replace
from itertools import takewhile

from common.i18n import tr
from gateway.access import roles
from gateway.access.actor import Role
from gateway.conversation import batching
from gateway.conversation.batch.context import BatchContext
from gateway.conversation.batch.dependencies import Dependencies
from gateway.queues.held_mailbox import HeldMailbox
from gateway.queues.items import Incoming, Outgoing
from gateway.queues.mailboxes import InboxEntry

STOPPED = tr("Stopped.")


def is_stop(entry: InboxEntry) -> bool:
    return batching.command_in(entry) == "stop"


async def find_turn(
    deps: Dependencies, mailbox: HeldMailbox, stop: InboxEntry
) -> InboxEntry | None:
    """Return the entry that begins the turn which a /stop ends, if there is one.

    That is its sender's own. A moderator may stop another: the one they reply to, or the oldest.
    """
    message = _incoming(stop).message
    pressed = _incoming(stop).pressed
    if pressed and pressed.during not in mailbox.message_keys():
        return None  # a button stops only the turn that it was shown for
    turns = list(filter(batching.starts_turn, _ahead_of(stop, mailbox)))
    own = [entry for entry in turns if _account_of(entry) == message.sender.account]
    quoted_id = message.reply_to.id if message.reply_to else None
    replied_to = [entry for entry in turns if quoted_id in _ids_shown_for(entry, mailbox)]

    # If the turn that they point at has just ended, a bystander's must not end in its place.
    wanted = (replied_to or own) if message.reply_to else (own or turns)
    if wanted and wanted[0] not in own:
        actor = await deps.archive.read(roles.identify, message, deps.config)
        if actor.role < Role.MODERATOR:
            wanted = own
    speakers = [entry for entry in turns if wanted and _account_of(entry) == _account_of(wanted[0])]
    # Their turn may have ended while the role was looked up.
    return next((entry for entry in speakers if entry.id in mailbox.inbox), None)


def settled_by(stop: InboxEntry, batch: BatchContext) -> list[InboxEntry]:
    """Return a /stop, with what the speaker asked between the batch that it ends and it."""
    speaker = batch.main_item.message.sender.account
    asked_meanwhile = [
        entry
        for entry in _ahead_of(stop, batch.mailbox)
        if batching.is_question(entry) and _account_of(entry) == speaker
        if entry not in batch.entries
        if not _incoming(entry).message.reply_token  # or it would show "thinking" for good
    ]
    return [*asked_meanwhile, stop]


def replies_to(stop: InboxEntry, batch: BatchContext) -> list[Outgoing]:
    """Return what tells the chat that a batch has been stopped."""
    item = _incoming(stop)
    if item.pressed:
        return [batch.reply(STOPPED)]
    if item.message.reply_token:  # it shows "thinking" until it has a reply of its own
        own_reply = Outgoing.to(item.reply_target(), STOPPED)
        is_shown = batch.attempt.preview or batch.target.reply_token
        return [batch.reply(STOPPED), own_reply] if is_shown else [own_reply]
    below_the_stop = replace(batch.target, answers=item.message.id)
    return [replace(batch.reply(STOPPED), target=below_the_stop)]


def _ahead_of(stop: InboxEntry, mailbox: HeldMailbox) -> list[InboxEntry]:
    return list(takewhile(lambda entry: entry.id != stop.id, mailbox.inbox.values()))


def _ids_shown_for(entry: InboxEntry, mailbox: HeldMailbox) -> list[str]:
    """Return the ids of a question and of its preview."""
    attempt = mailbox.attempts.get(entry.id)
    return [_incoming(entry).message.id, attempt.preview if attempt else ""]


def _account_of(entry: InboxEntry) -> str:
    return _incoming(entry).message.sender.account


def _incoming(entry: InboxEntry) -> Incoming:
    assert isinstance(entry.item, Incoming)
    return entry.item
