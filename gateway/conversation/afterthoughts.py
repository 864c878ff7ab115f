"""Decides when a turn that has just begun starts over, since the rest of its question has come.

A turn starts at once, so a message that stands alone waits for nothing.
"""

from gateway.conversation import batching
from gateway.conversation.scheduling import Batch
from gateway.platforms import pieces
from gateway.queues.held_mailbox import HeldMailbox
from gateway.queues.items import Attempt, Incoming

SOON = 2  # seconds between the arrival of two messages
MAX_START_OVERS = 5  # since each may cost a request


def has_come(batch: Batch, attempt: Attempt, mailbox: HeldMailbox) -> bool:
    """Say whether a piece has come for a running batch that is worth starting over for."""
    last = batch.entries[-1]
    newest = next(reversed(mailbox.inbox), last.id)
    if newest == last.id or last.id not in mailbox.inbox:
        return False
    if not attempt.fresh:  # it may have steps, or even an answer, from an earlier try
        return False
    if attempt.start_overs >= MAX_START_OVERS or not any(map(batching.is_question, batch.entries)):
        return False

    inbox = list(mailbox.inbox.values())
    gathered = batching.gather(last, inbox[inbox.index(last) + 1 :])
    if len(gathered) == 1 or len(batch.entries) == batching.MAX_BATCH:
        return False
    following = gathered[1]
    if mailbox.known_since[following.id] - mailbox.known_since[last.id] > SOON:
        return False
    assert isinstance(last.item, Incoming) and isinstance(following.item, Incoming)
    return pieces.continues(last.item.message, following.item.message)
