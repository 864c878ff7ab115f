"""Reads the answers that the bot has given in groups, as a moderator may see them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from adapters.messages import Chat
from agent_core.archive import chats, messages, questions, sessions
from agent_core.archive.chats import KnownChat
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.questions import NewQuestion
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.memory.citations import Citation, Linker, cite
from agent_core.memory.questions import asking
from common.i18n import tr
from gateway.access.errors import Refusal

NOT_FOUND = tr("I can't find that answer in the chats that you can see. It may have been deleted.")


class GivenAnswer(NamedTuple):
    """One of the bot's answers. It does not say who asked.

    Attributes:
        question: What it answered. A scheduled task's has none.
        channel: The group or channel that it was given in, without any thread.
        chat: The title of that, if it is known.
        is_open: That chat is open to a community.
        correction: What a moderator has since sent to its asker, if anything.
    """

    id: int
    text: str
    at: float
    is_retracted: bool
    question: str
    place: Place
    channel: Chat
    chat: str
    is_open: bool
    link: str
    correction: str


def by_ids(tx: Tx, audience: Audience, ids: Sequence[int], linker: Linker) -> list[GivenAnswer]:
    """Return those of the answers that an audience may read in groups, in the order of `ids`."""
    found = sorted(_answers_among(tx, audience, ids), key=lambda answer: ids.index(answer.id))
    return [_describe(tx, audience, cited) for cited in cite(tx, audience, found, linker)]


def question_to_correct(tx: Tx, audience: Audience, id: int) -> NewQuestion:
    """Return the question behind an answer, ready to be stored with a moderator's own."""
    answer = next(iter(_answers_among(tx, audience, [id])), None)
    if answer is None:
        raise Refusal(NOT_FOUND)
    question = _question_behind(tx, audience, answer)
    if question is None:
        raise Refusal(tr("I have no question for that answer, so there is nobody to reply to."))
    if _correction_of(tx, answer):
        raise Refusal(tr("A moderator has already answered that question."))
    return question


def _answers_among(tx: Tx, audience: Audience, ids: Sequence[int]) -> list[ArchivedMessage]:
    """An admin's audience has their own direct chat too, which is nothing to moderate."""
    found = messages.by_ids(tx, audience, ids)
    return [one for one in found if one.role == "assistant" and one.place.is_group]


def _describe(tx: Tx, audience: Audience, cited: Citation) -> GivenAnswer:
    answer = cited.message
    question = _question_behind(tx, audience, answer)
    known = chats.get(tx, answer.place)
    return GivenAnswer(
        id=answer.id,
        text=answer.text,
        at=answer.at,
        is_retracted=answer.is_retracted,
        question=question.text if question else "",
        place=answer.place,
        channel=_channel_of(tx, answer, known),
        chat=cited.chat,
        is_open=known is not None and known.is_open,
        link=cited.link,
        correction=_correction_of(tx, answer),
    )


def _question_behind(tx: Tx, audience: Audience, answer: ArchivedMessage) -> NewQuestion | None:
    inputs = messages.inputs_of(tx, audience, answer.turn)
    if not inputs:
        return None
    asked = inputs[-1]
    session = sessions.get(tx, asked.session)
    assert session is not None
    return NewQuestion(
        message=asked.id,
        turn=asked.turn,
        account=asked.account,
        place=asked.place,
        conversation=session.conversation,
        listed_in=asked.place,
        text=asking.tidy(" ".join(message.text for message in inputs)),
        cause="correction",
        state="waiting",
        at=asked.at,
    )


def _correction_of(tx: Tx, answer: ArchivedMessage) -> str:
    question = questions.from_turn(tx, answer.account, answer.turn)
    return question.answer if question else ""


def _channel_of(tx: Tx, answer: ArchivedMessage, known: KnownChat | None) -> Chat:
    session = sessions.get(tx, answer.session)
    assert session is not None
    is_public = known is not None and not known.restriction  # which puts it in its pool, if any
    return replace(Chat.from_conversation(session.conversation), thread="", public=is_public)
