"""The moderators' list of questions: reading it, answering, and an asker's yes to being on it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agent_core.archive import chats, people, questions, votes
from agent_core.archive.chats import KnownChat
from agent_core.archive.database import Database
from agent_core.archive.questions import Question, VotedDown
from agent_core.archive.transaction import Tx
from agent_core.archive.vetted_answers import VettedAnswer
from agent_core.archive.votes import CastVote
from agent_core.audience import Audience, Place
from agent_core.memory.questions import asking
from agent_core.memory.questions.grouping import group_alike
from common.i18n import tr
from common.ids import MessageKey
from common.names import quote_name
from gateway.access import blocking
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal, require_same_offer
from gateway.access.scopes import Scope
from gateway.communities.directory import Directory
from gateway.config.live import LiveConfig
from gateway.config.schema import Config
from gateway.services import replies
from gateway.services.answers import AnswerService

MAX_LISTED = 2000  # the newest; older ones come back as these are dealt with


class NotWaiting(Refusal):
    """A question is not on the actor's list, or no longer."""


class Asking(NamedTuple):
    """One time that a question was asked, as a moderator may see it. It does not say who asked.

    Attributes:
        chat: The title of its chat, if that is known.
        is_open: Its chat is open to a community.
        voted_down: The id of the bot's answer, if that has a thumbs down. A direct chat's is left
            out, since its asker's yes was for the question alone.
    """

    id: int
    text: str
    at: float
    is_direct: bool
    chat: str
    is_open: bool
    link: str
    thumbs_down: int
    voted_down: int | None


class QuestionGroup(NamedTuple):
    """Questions that are alike, oldest first. The id of any of them names the group."""

    askings: list[Asking]
    people: int

    @property
    def thumbs_down(self) -> int:
        return sum(asking.thumbs_down for asking in self.askings)

    @property
    def wordings(self) -> int:
        return len({asking.text for asking in self.askings})

    @property
    def lead(self) -> Asking:
        """The asking to save an answer with. With an open chat's, the whole community gets it."""
        return next((asking for asking in self.askings if asking.is_open), self.askings[0])


@dataclass(frozen=True)
class QuestionService:
    """Questions are stored by chat, and each read works out which the actor may see now.

    What it returns to a moderator is for their eyes alone.
    """

    archive: Database
    live: LiveConfig
    directory: Directory
    answers: AnswerService

    # For moderators

    async def list_waiting(self, actor: Actor) -> list[QuestionGroup]:
        """Return the questions that the actor may see, most asked first."""
        audience = await self.directory.audience_moderated_by(actor)
        groups = await self.archive.read(self._describe, audience, await self._groups(audience))
        return sorted(groups, key=lambda group: (-group.people, -group.thumbs_down))

    async def is_list_complete(self, actor: Actor) -> bool:
        """Say whether every platform has answered. One that has not hides its chats' questions."""
        actor.require(Role.MODERATOR)
        return await self.directory.has_all_answers_for(actor)

    async def get(self, actor: Actor, id: int) -> QuestionGroup:
        """Return a question with those like it."""
        audience = await self.directory.audience_moderated_by(actor)
        group = await self._group_with(audience, id)
        return (await self.archive.read(self._describe, audience, [group]))[0]

    async def get_stored(self, actor: Actor, id: int) -> Question:
        """Return a waiting question for another service. It says who asked, so never show it."""
        group = await self._group_with(await self.directory.audience_moderated_by(actor), id)
        return next(one for one in group if one.id == id)

    async def answer(self, actor: Actor, id: int, text: str, *, name: str) -> int:
        """Have an answer sent to all who asked a question or its like, and return how many get it.

        Args:
            name: The name that the answer is sent under.
        """
        audience = await self.directory.audience_moderated_by(actor)
        text = replies.checked_text(text)
        group = await self._group_with(audience, id)

        def store(tx: Tx) -> int:
            still_waiting = _still_waiting(tx, audience, group, id)
            for question in still_waiting:
                questions.set_answer(tx, question, text, moderator=actor.account, name=name)
            # Somebody who asked twice in one conversation gets it once, below the later question.
            latest = {(one.account, one.conversation): one for one in still_waiting}
            questions.settle(tx, [one for one in still_waiting if one not in latest.values()])
            people.register(tx, actor.account)  # so that they can export and erase it
            return _count_people(still_waiting)

        return await self.archive.write_fenced(actor.fence, store)

    async def save(self, actor: Actor, id: int, wording: str = "") -> VettedAnswer:
        """Make a vetted answer of the one that the actor has given to a question.

        It is stored where that question was listed, so a closed chat's stays with its readers.

        Args:
            wording: The question in the actor's words, in place of the asker's.
        """
        audience = await self.directory.audience_moderated_by(actor)
        question = await self.archive.read(questions.answered, audience, id)
        if question is None or question.moderator != actor.account:
            raise Refusal(
                tr("You have not answered question {id}, so there is nothing to save.", id=id)
            )
        reply = replies.Reply(question.answer, question.moderator_name, wording)
        return await replies.save_as_vetted(self.answers, actor, question, reply)

    async def dismiss(self, actor: Actor, id: int) -> int:
        """Take a question and those like it off the list, and return how many. Nobody is told."""
        audience = await self.directory.audience_moderated_by(actor)
        group = await self._group_with(audience, id)

        def store(tx: Tx) -> int:
            still_waiting = _still_waiting(tx, audience, group, id)
            questions.settle(tx, still_waiting)
            return len(still_waiting)

        return await self.archive.write_fenced(actor.fence, store)

    async def set_apart(self, actor: Actor, id: int) -> None:
        """Take one question out of its group, to be answered by itself."""
        question = await self.get_stored(actor, id)
        await self.archive.write_fenced(actor.fence, questions.set_apart, question)

    async def list_votes(self, actor: Actor, since: float) -> list[CastVote]:
        """Return the votes in the groups whose questions the actor may see, oldest first."""
        audience = await self.directory.audience_moderated_by(actor)
        found = await self.archive.read(votes.counted, audience, since)
        return [vote for vote in found if vote.place.is_group]

    # For whoever asked in a direct chat

    async def accept_offer(
        self, actor: Actor, *, said_at: float, community_name: str = "", offer_id: str = ""
    ) -> Place:
        """List the question that the bot has just offered to pass on, and return its community.

        Args:
            said_at: When the yes came in. One from before the offer was shown is not for it.
            community_name: One of the actor's, in place of the one that the offer named.
            offer_id: If given, the offer must be that one.
        """
        actor.require_direct_chat()
        theirs = (await self.directory.audience_in_private(actor)).communities

        def accept(tx: Tx) -> Place:
            offer = asking.waiting_offer(tx, actor.account)
            require_same_offer(offer_id, offer.offer_id if offer else None)
            if offer is None or said_at < offer.shown_at:
                raise Refusal(tr("No question is waiting for your yes."))
            community = Place.community(community_name) if community_name else offer.listed_in
            if community not in theirs:
                name = quote_name(community.community_name)
                raise Refusal(
                    tr("I can't confirm that you are in a community called {name}.", name=name)
                )
            if not asking.has_room(tx, actor.account):
                raise Refusal(
                    tr(
                        "You have {limit} questions waiting, which is the limit. Ask again when "
                        "the moderators have dealt with some.",
                        limit=asking.MAX_WAITING,
                    )
                )
            questions.accept(tx, offer, community)
            return community

        return await self.archive.write_fenced(actor.fence, accept)

    async def decline_offer(self, actor: Actor, offer_id: str = "") -> None:
        actor.require_direct_chat()
        offer = await self.archive.read(questions.offered_to, actor.account)
        require_same_offer(offer_id, offer.offer_id if offer else None)
        await self.archive.write_fenced(actor.fence, questions.delete_offers, actor.account)

    # What a moderator may see

    async def _groups(self, audience: Audience) -> list[list[Question]]:
        waiting = await self.archive.read(read_waiting, audience, self.live.current)
        return await asyncio.to_thread(group_alike, waiting)

    async def _group_with(self, audience: Audience, id: int) -> list[Question]:
        for group in await self._groups(audience):
            if any(question.id == id for question in group):
                return group
        raise _not_waiting(id)

    def _describe(
        self, tx: Tx, audience: Audience, groups: Sequence[Sequence[Question]]
    ) -> list[QuestionGroup]:
        known = {chat.place: chat for chat in chats.readable(tx, audience)}
        voted_down = questions.voted_down(tx, audience)

        def describe(question: Question) -> Asking:
            return self._as_asking(question, known.get(question.place), voted_down.get(question.id))

        return [QuestionGroup(list(map(describe, group)), _count_people(group)) for group in groups]

    def _as_asking(
        self, question: Question, chat: KnownChat | None, voted_down: VotedDown | None
    ) -> Asking:
        is_direct = question.place.is_direct
        key = MessageKey(question.turn)
        return Asking(
            id=question.id,
            text=question.text,
            at=question.at,
            is_direct=is_direct,
            chat=chat.title if chat else "",
            is_open=chat is not None and chat.is_open,
            link="" if is_direct else self.directory.link_to(question.conversation, key),
            thumbs_down=voted_down.thumbs if voted_down else 0,
            voted_down=voted_down.answer if voted_down and not is_direct else None,
        )


def read_waiting(tx: Tx, audience: Audience, config: Config) -> list[Question]:
    """Return the questions on the lists of an audience's places, but for blocked people's."""

    # The archive's read applies a block where it was made, which is never a direct chat.
    def is_shut_out(question: Question) -> bool:
        community = Scope.of_community(question.listed_in, config)
        return blocking.is_blocked_in(tx, question.account, community)

    found = questions.waiting(tx, audience, MAX_LISTED)
    return [one for one in found if not (one.place.is_direct and is_shut_out(one))]


def _still_waiting(
    tx: Tx, audience: Audience, group: Sequence[Question], id: int
) -> list[Question]:
    """Another moderator may have dealt with some of a group since it was read."""
    ids = {question.id for question in group}
    found = [one for one in questions.waiting(tx, audience, MAX_LISTED) if one.id in ids]
    if not any(question.id == id for question in found):
        raise _not_waiting(id)
    return found


def _count_people(group: Sequence[Question]) -> int:
    """Count accounts. Counting linked ones as one could show a moderator who asked in private."""
    return len({question.account for question in group})


def _not_waiting(id: int) -> NotWaiting:
    return NotWaiting(
        tr("Question {id} is not on your list. Somebody may have dealt with it already.", id=id)
    )
