"""Finds a /stop for a turn. Unlike other messages, it does not queue behind that turn."""

import asyncio
from dataclasses import replace

from common.i18n import tr
from gateway.access import roles
from gateway.access.actor import Role
from gateway.conversation.batch.context import BatchContext
from gateway.queues.items import Incoming, Outgoing
from gateway.queues.mailboxes import InboxEntry
from gateway.queues.worker import wait_for

STOPPED = tr("Stopped.")
POLL_SECONDS = 2  # in case an announcement of new entries is missed


class Stopped(Exception):
    """A /stop ended the turn.

    Attributes:
        settled: The /stop itself, and what the speaker sent between their question and it.
    """

    def __init__(self, settled: list[InboxEntry], replies: list[Outgoing]) -> None:
        self.settled = settled
        self.replies = replies


class StopWatcher:
    """Watches the inbox while a turn runs.

    Attributes:
        inbox_changed: Is set whenever the inbox may have a new entry.
    """

    def __init__(self, batch: BatchContext) -> None:
        self.inbox_changed = asyncio.Event()
        self._batch = batch

    async def wait_for_stop(self) -> Stopped:
        """Return once a /stop for the turn has arrived."""
        batch = self._batch
        while True:
            await wait_for(batch.lease.news, POLL_SECONDS)
            batch.lease.news.clear()
            self.inbox_changed.set()
            snapshot = await batch.mailboxes.load(batch.lease)
            if stopped := await find_stop(batch, snapshot.inbox):
                return stopped


async def find_stop(batch: BatchContext, inbox: list[InboxEntry]) -> Stopped | None:
    """Look for a /stop from the batch's sender or from a moderator."""
    speaker = batch.main_item.message.sender.account
    sent_meanwhile = []
    for entry in inbox:
        item = entry.item
        if not isinstance(item, Incoming) or entry.id in batch.attempt.entry_ids:
            continue
        command = item.message.command
        is_speakers = item.message.sender.account == speaker
        if command is None:
            if is_speakers and item.kind == "ask":
                sent_meanwhile.append(entry)
        elif command.name == "stop" and (is_speakers or await _is_moderator(batch, item)):
            return Stopped([*sent_meanwhile, entry], _replies(batch, item))
    return None


async def _is_moderator(batch: BatchContext, item: Incoming) -> bool:
    actor = await batch.deps.archive.read(roles.identify, item.message, batch.deps.config)
    return actor.role >= Role.MODERATOR


def _replies(batch: BatchContext, stop: Incoming) -> list[Outgoing]:
    if stop.message.reply_token:  # it shows "thinking" until it has a reply of its own
        own_reply = Outgoing.to(stop.reply_target(), STOPPED)
        return [batch.reply(STOPPED), own_reply] if batch.attempt.preview else [own_reply]
    below_the_stop = replace(batch.target, answers=stop.message.id)
    return [replace(batch.reply(STOPPED), target=below_the_stop)]
