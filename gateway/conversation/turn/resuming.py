"""Keeps an exchange in one session, when that closes while the question is being answered.

Another person's `/new` can close it, and so can its age. The turn then loses its window and starts
over. In the next session it would lack its history, and a deletion would not find its answer.
"""

from agent_core.archive import messages, sessions
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from common.ids import MessageKey, SessionId
from gateway.conversation.batch.context import Request


async def closed_session_of(request: Request, question: MessageKey) -> SessionId | None:
    """Return the session in which an earlier try stored a question, if that has closed since."""
    if request.batch.attempt.fresh:
        return None
    return await request.deps.archive.read(_closed_session, request.actor.audience, question)


def _closed_session(tx: Tx, audience: Audience, key: MessageKey) -> SessionId | None:
    question = messages.by_key(tx, audience, key)
    # An imported copy has no turn, and a chat may have become another place.
    if question is None or not question.turn or question.place != audience.place:
        return None
    session = sessions.get(tx, question.session)
    return session.id if session and not session.is_open else None
