"""Puts a wrong or missing answer right in one go: saves the right one, retracts, and sends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agent_core.archive import people, questions
from agent_core.archive.questions import NewQuestion, Question
from agent_core.archive.transaction import Tx
from agent_core.archive.vetted_answers import VettedAnswer
from agent_core.audience import Audience
from agent_core.text import strip_unstorable
from common.i18n import tr
from common.names import quote_name
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal, Unconfirmed
from gateway.services import given_answers, replies
from gateway.services.given_answers import GivenAnswer
from gateway.services.questions import NotWaiting, QuestionService
from gateway.services.replies import Reply
from gateway.services.retractions import RetractionService
from gateway.services.sign_in import SignInService, Visitor

MAX_RETRACTED = 30  # in one go
MAX_NAME = 64  # characters


class Correction(NamedTuple):
    """What a moderator wants done about a question.

    Attributes:
        reply: Its name counts only if the visitor has none, as is so for the operator.
        save: The reply becomes a vetted answer too.
        retract: The ids of the bot's wrong answers.
    """

    reply: Reply
    save: bool
    retract: Sequence[int]


class Corrected(NamedTuple):
    """What was done.

    Attributes:
        people: How many get the reply. None do if another moderator was a moment quicker.
        originals: Earlier answers that say much the same as a retracted one, and still stand.
    """

    people: int
    saved: VettedAnswer | None
    originals: list[GivenAnswer]


@dataclass(frozen=True)
class CorrectionService:
    """Makes every check before its first change, so that a refusal leaves nothing half done.

    Reading is not owning: a visitor may retract only where they could send /retract. Whatever
    retracts raises `Unconfirmed` after its checks, until it is called with `is_confirmed`.
    """

    questions: QuestionService
    retractions: RetractionService
    sign_in: SignInService

    async def retract(
        self, visitor: Visitor, ids: Sequence[int], *, is_confirmed: bool
    ) -> list[GivenAnswer]:
        """Retract answers, and return the earlier ones that say much the same."""
        if not ids:
            raise Refusal(given_answers.NOT_FOUND)
        wrong = await self._check_retractions(visitor, ids, is_confirmed=is_confirmed)
        return await self._retract_all(visitor, wrong)

    async def answer(
        self, visitor: Visitor, question_id: int, correction: Correction, *, is_confirmed: bool
    ) -> Corrected:
        """Answer all who asked a waiting question or its like."""
        actor = visitor.actor
        question = await self.questions.get_stored(actor, question_id)
        reply = _checked_reply(visitor, question, correction)
        saved, originals = await self._teach(
            visitor, question, correction._replace(reply=reply), is_confirmed=is_confirmed
        )
        try:
            count = await self.questions.answer(actor, question_id, reply.text, name=reply.name)
        except NotWaiting:  # only since the check above
            count = 0
        return Corrected(count, saved, originals)

    async def correct(
        self, visitor: Visitor, answer_id: int, correction: Correction, *, is_confirmed: bool
    ) -> Corrected:
        """Answer the one person whom the bot gave an answer, whether or not it was voted down."""
        actor = visitor.actor
        archive = self.questions.archive
        audience = await self.questions.directory.audience_moderated_by(actor)
        question = await archive.read(given_answers.question_to_correct, audience, answer_id)
        reply = _checked_reply(visitor, question, correction)
        saved, originals = await self._teach(
            visitor, question, correction._replace(reply=reply), is_confirmed=is_confirmed
        )
        try:
            await archive.write_fenced(actor.fence, _send, actor, audience, answer_id, reply)
        except Refusal:  # it has been answered or deleted since the check above
            return Corrected(0, saved, originals)
        return Corrected(1, saved, originals)

    async def _teach(
        self,
        visitor: Visitor,
        question: Question | NewQuestion,
        correction: Correction,
        *,
        is_confirmed: bool,
    ) -> tuple[VettedAnswer | None, list[GivenAnswer]]:
        """Save and retract. Both can be repeated, so they go before the reply, which cannot."""
        wrong = await self._check_retractions(
            visitor, correction.retract, is_confirmed=is_confirmed
        )
        saved = None
        if correction.save:  # first, since a chat that has too many vetted answers refuses it
            answers = self.questions.answers
            saved = await replies.save_as_vetted(answers, visitor.actor, question, correction.reply)
        return saved, await self._retract_all(visitor, wrong)

    async def _check_retractions(
        self, visitor: Visitor, ids: Sequence[int], *, is_confirmed: bool
    ) -> dict[int, Visitor]:
        """Return, for each answer's id, the visitor as they are in that answer's chat."""
        if not ids:
            return {}
        if len(ids) > MAX_RETRACTED:
            raise Refusal(tr("I retract up to {limit} answers at once.", limit=MAX_RETRACTED))
        found = await self.retractions.describe(visitor.actor, ids)
        if len(found) < len(set(ids)):
            raise Refusal(given_answers.NOT_FOUND)
        wrong = {answer.id: await self._moderator_of(visitor, answer) for answer in found}
        if not is_confirmed:
            raise Unconfirmed(
                tr(
                    "A retracted answer leaves my memory, and so does any later sentence of mine "
                    "that repeated it. That cannot be undone.\n\n"
                    "It stays in the chat until somebody deletes it. If the mistake came from a "
                    "document or a vetted answer, correct that too."
                )
            )
        return wrong

    async def _moderator_of(self, visitor: Visitor, answer: GivenAnswer) -> Visitor:
        if answer.place in visitor.actor.audience.own_places:
            return visitor
        not_theirs = Refusal(
            tr(
                "Only a moderator who can write in {chat} can retract an answer there, and I "
                "can't confirm that you are one. You can still answer the question.",
                chat=quote_name(answer.chat or answer.channel.id),
            )
        )
        try:
            there = await self.sign_in.visitor_in(visitor, answer.channel)
        except Refusal:
            raise not_theirs from None
        if there.actor.role < Role.MODERATOR or answer.place not in there.actor.audience.own_places:
            raise not_theirs
        return there

    async def _retract_all(self, visitor: Visitor, wrong: dict[int, Visitor]) -> list[GivenAnswer]:
        original_ids: set[int] = set()
        for id, there in wrong.items():
            retracted = await self.retractions.retract_by_id(there.actor, there.chat, id)
            original_ids.update(cited.message.id for cited in retracted.originals)
        standing = sorted(original_ids.difference(wrong))[:MAX_RETRACTED]
        return await self.retractions.describe(visitor.actor, standing) if standing else []


def _checked_reply(
    visitor: Visitor, question: Question | NewQuestion, correction: Correction
) -> Reply:
    reply = correction.reply
    return Reply(
        text=replies.checked_text(reply.text),
        name=visitor.sender.name or _checked_name(reply.name),
        wording=replies.checked_wording(reply.wording, question.place) if correction.save else "",
    )


def _checked_name(typed: str) -> str:
    name = " ".join(strip_unstorable(typed).split())
    if not 0 < len(name) <= MAX_NAME:
        raise Refusal(
            tr("Give a name of up to {limit} characters to send it under.", limit=MAX_NAME)
        )
    return name


def _send(tx: Tx, actor: Actor, audience: Audience, answer_id: int, reply: Reply) -> None:
    """Store a reply for the asker. It gets a new row, since each row is relayed only once."""
    new = given_answers.question_to_correct(tx, audience, answer_id)
    questions.delete_from_turn(tx, new.turn)
    questions.add(tx, new)
    stored = questions.from_turn(tx, new.account, new.turn)
    assert stored is not None
    questions.set_answer(tx, stored, reply.text, moderator=actor.account, name=reply.name)
    people.register(tx, actor.account)  # so that they can export and erase it
