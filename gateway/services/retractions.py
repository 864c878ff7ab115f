"""Lets a moderator take one of the bot's answers out of its memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adapters.messages import Chat, Message
from adapters.registry import with_reply_hint
from agent_core.archive import chats, deliveries, messages
from agent_core.archive.chats import KnownChat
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
from gateway.services import given_answers
from gateway.services.given_answers import GivenAnswer

MAX_LATEST = 200  # answers; an older one is retracted by replying to it in its chat


class Retracted(NamedTuple):
    """An answer that has been retracted.

    Attributes:
        originals: Earlier answers that say much the same. They still stand.
    """

    answer: Citation
    originals: list[Citation]


class LatestAnswers(NamedTuple):
    """The ids of the bot's newest answers, newest first, and the chats that one could list."""

    ids: list[int]
    chats: list[KnownChat]


@dataclass(frozen=True)
class RetractionService:
    """Lists the answers in the groups that a moderator may see.

    It retracts only those in the actor's own chat, and never one that is only read there.
    """

    cleanup: Cleanup
    directory: Directory

    async def list_latest(self, actor: Actor, only_in: str = "") -> LatestAnswers:
        """Return the newest answers in the groups that the actor may see, or in one of them."""
        audience = await self.directory.audience_moderated_by(actor)
        places = [place for place in audience.readable_places if only_in in ("", place)]
        groups = [place for place in places if place.is_group]

        def read(tx: Tx) -> LatestAnswers:
            ids = messages.latest_answer_ids(tx, audience, groups, MAX_LATEST)
            return LatestAnswers(ids, chats.readable(tx, audience))

        return await self.cleanup.archive.read_at_length(read)

    async def describe(self, actor: Actor, ids: Sequence[int]) -> list[GivenAnswer]:
        """Return those of the answers that the actor may see, in the same order."""
        audience = await self.directory.audience_moderated_by(actor)
        link_to = self.directory.link_to
        return await self.cleanup.archive.read(given_answers.by_ids, audience, ids, link_to)

    async def retract(self, actor: Actor, message: Message) -> Retracted:
        """Retract the answer that a message replies to, or else the last in its conversation."""
        return await self._retract(
            actor, message.chat, lambda tx: _choose_answer(tx, actor.audience, message)
        )

    async def retract_by_id(self, actor: Actor, chat: Chat, id: int) -> Retracted:
        """Retract an answer that was given in the actor's chat."""
        return await self._retract(actor, chat, lambda tx: _answer_with_id(tx, actor.audience, id))

    async def _retract(
        self, actor: Actor, chat: Chat, choose: Callable[[Tx], ArchivedMessage]
    ) -> Retracted:
        actor.require(Role.MODERATOR)
        readers = await self.directory.audience_in(actor, chat)

        def retract(deletion: Deletion) -> Retracted:
            tx = deletion.tx
            answer = choose(tx)
            originals = retraction.find_originals(tx, readers, answer)
            retraction.retract(deletion, answer)
            cited = cite(tx, readers, [answer, *originals], self.directory.link_to)
            return Retracted(cited[0], cited[1:])

        return await self.cleanup.delete(retract, urgent=False, fence=actor.fence)


def _answer_with_id(tx: Tx, audience: Audience, id: int) -> ArchivedMessage:
    for message in messages.by_ids(tx, audience, [id]):
        if message.role == "assistant" and message.place in audience.own_places:
            return message
    raise Refusal(given_answers.NOT_FOUND)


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
