"""Puts edits and deletions into the inboxes of the messages that they are about."""

from collections.abc import Sequence

from adapters.messages import Revision
from agent_core.archive import deliveries, messages, tombstones, withdrawals
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from common.ids import ConversationId, MessageKey
from gateway.queues.items import message_key
from gateway.queues.mailboxes import Arrival, Mailboxes


async def store(archive: Database, mailboxes: Mailboxes, revisions: Sequence[Revision]) -> None:
    """Queue each edit or deletion behind its message, if the bot has that message at all."""
    keys = [message_key(revision.chat, revision.id) for revision in revisions]
    keyed = list(zip(keys, revisions, strict=True))
    # Even if the bot never had a message, an export that was made earlier has it.
    if deleted := [key for key, one in keyed if one.text is None and not one.chat.direct]:
        await archive.write(tombstones.add_messages, deleted)

    waiting_in = await mailboxes.conversations_of(keys)
    stored_in = await archive.read(lambda tx: [_stored_in(tx, *one) for one in keyed])
    arrivals: dict[ConversationId, list[Arrival]] = {}
    never_seen = []
    for (key, revision), waiting, stored in zip(keyed, waiting_in, stored_in, strict=True):
        if conversation := waiting or stored:
            arrivals.setdefault(conversation, []).append(Arrival(revision, rate=None))
        elif revision.text is None:
            never_seen.append(key)

    # A platform that sends an event again can bring a message after its deletion.
    if never_seen:
        await archive.write(withdrawals.add, never_seen)
    for conversation, together in arrivals.items():
        await mailboxes.receive_all(conversation, together)


def _stored_in(tx: Tx, key: MessageKey, revision: Revision) -> ConversationId | None:
    location = messages.locate(tx, key)
    if location is None and revision.text is None:  # it may be one of the bot's answers
        location = deliveries.locate(tx, key)
    return location.conversation if location else None
