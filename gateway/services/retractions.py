"""Lets a moderator take one of the bot's answers out of its memory."""

from dataclasses import dataclass
from typing import NamedTuple

from adapters.messages import Message
from adapters.registry import with_reply_hint
from agent_core.archive import deliveries, messages
from agent_core.archive.messages import NO_TURN, ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.deletion import retraction, undo
from agent_core.deletion.transaction import Deletion
from agent_core.memory.citations import Citation, cite
from common.i18n import tr
from common.ids import MessageKey
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal
from gateway.cleanup import Cleanup
from gateway.communities.directory import Directory
from gateway.queues.items import message_key


class Retracted(NamedTuple):
    """An answer that has been retracted.

    Attributes:
        originals: Earlier answers that say much the same. They still stand.
    """

    answer: Citation
    originals: list[Citation]


@dataclass(frozen=True)
class RetractionService:
    """Acts on the answers in the actor's own chat, and never on one that is only read there."""

    cleanup: Cleanup
    directory: Directory

    async def retract(self, actor: Actor, message: Message) -> Retracted:
        """Retract the answer that a message replies to, or else the last in its conversation."""
        actor.require(Role.MODERATOR)
        readers = await self.directory.audience_in(actor, message.chat)

        def retract(deletion: Deletion) -> Retracted:
            tx = deletion.tx
            answer = _choose_answer(tx, actor.audience, message)
            originals = retraction.find_originals(tx, readers, answer)
            retraction.retract(deletion, answer)
            cited = cite(tx, readers, [answer, *originals], self.directory.link_to)
            return Retracted(cited[0], cited[1:])

        return await self.cleanup.delete(retract, urgent=False, fence=actor.fence)


def _answer_replied_to(tx: Tx, audience: Audience, part: MessageKey) -> ArchivedMessage:
    """Read it as its asker would, since it is hidden from others while they are blocked."""
    location = deliveries.locate(tx, part)
    answer = None
    if location and location.place in audience.own_places:
        as_asker = Audience(location.place, location.account)
        answer = deliveries.answer_sent_as(tx, as_asker, part)
    if answer is None:
        raise Refusal(tr("That is not an answer that I remember giving here."))
    return answer


def _choose_answer(tx: Tx, audience: Audience, message: Message) -> ArchivedMessage:
    chat = message.chat
    if message.reply_to:
        return _answer_replied_to(tx, audience, message_key(chat, message.reply_to.id))

    # A command that is handled again after a crash must not take the answer before.
    last = messages.last_standing_answer(tx, audience, chat.conversation)
    command = message_key(chat, message.id)
    chosen = undo.choose_turn(tx, chat.conversation, command, last.turn if last else NO_TURN)
    answer = messages.by_key(tx, audience, messages.reply_key(chosen.turn))
    if answer is None:
        advice = tr("I remember no answer here. Send /retract as a reply to the wrong one.")
        raise Refusal(with_reply_hint(advice, chat.platform))
    if deliveries.has_hidden_answer_after(tx, audience, chat.conversation, answer.id):
        advice = tr("I'm not sure which you mean. Send /retract as a reply to the wrong one.")
        raise Refusal(with_reply_hint(advice, chat.platform))
    return answer
