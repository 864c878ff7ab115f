"""Keeps the promise of incognito for a message whose session has ended before its turn.

That happens when the message waits for the model and `/new` goes past it, or when it was sent
while the bot was down and the session went idle. To tell, an incognito session opens and closes at
the times at which its commands came into the inbox.
"""

from agent_core.archive import sessions
from agent_core.archive.transaction import Tx
from common.ids import ConversationId, SessionId
from gateway.conversation.batch.context import Request
from gateway.queues.items import Incoming
from gateway.queues.mailboxes import InboxEntry, stored_at

_CLOCK_STEP = 1  # second; some platforms round a message's time down


async def keep_promise(request: Request) -> SessionId | None:
    """Return the ended incognito session in which the batch was sent, if there is one.

    The batch is cut where that changes, so that no other message is treated like it.
    """
    if not request.actor.place.is_direct:
        return None
    batch = request.batch

    def read(tx: Tx) -> list[SessionId | None]:
        return [_ended_session_of(tx, batch.conversation, entry) for entry in batch.entries]

    ended = await request.deps.archive.read(read)
    session = ended[0]
    alike = next((index for index, other in enumerate(ended) if other != session), len(ended))
    if alike < len(ended):
        batch.narrow(batch.entries[:alike])
        batch.attempt.entry_ids = [entry.id for entry in batch.entries]
        await batch.save_attempt()
    return session


def _ended_session_of(tx: Tx, conversation: ConversationId, entry: InboxEntry) -> SessionId | None:
    arrived_at = stored_at(entry.id)
    sent_at = arrived_at
    if isinstance(entry.item, Incoming):
        sent_at = min(arrived_at, entry.item.message.sent_at + _CLOCK_STEP)
    for session in sessions.incognito_closed_since(tx, conversation, sent_at):
        # A command ends the promise for all that came after it, whenever that was sent.
        came_after_its_end = session.closed_by == "new" and arrived_at > (session.closed_at or 0)
        if session.opened_at <= arrived_at and not came_after_its_end:
            return session.id
    return None
