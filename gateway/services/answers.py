"""Vetted answers: what moderators have taught the bot."""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from adapters.messages import Chat, Message
from agent_core.archive import chats, documents, people, vetted_answers
from agent_core.archive.database import Database
from agent_core.archive.sources import fingerprint
from agent_core.archive.transaction import Tx
from agent_core.archive.vetted_answers import VettedAnswer, Wording
from agent_core.audience import EVERYBODY, Place
from agent_core.deletion import answers as deleting
from agent_core.deletion.transaction import Deletion
from agent_core.knowledge import answers
from common.i18n import tr
from common.ids import AccountId
from gateway.access import roles
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal
from gateway.cleanup import Cleanup
from gateway.communities import present
from gateway.communities.directory import Directory
from gateway.communities.spaces import chat_of
from gateway.queues.items import message_key
from gateway.services.answer_wording import MAX_QUESTION, checked, from_chat, revised, written_by
from gateway.services.lookup import ListPage, paginate

MAX_PER_PLACE = 5000
PER_PAGE = 15

_ONLY_ITS_MODERATORS = tr("Only a moderator who can write in its chat can change it.")


class ListedAnswer(NamedTuple):
    """A vetted answer, and where it is used now.

    Attributes:
        community: The one in all of whose chats it is used, if any.
        chat_title: Of the chat that it is stored with, if that is in a community.
        is_used: It is not while its author is blocked.
        may_change: The actor could change it by a command.
    """

    answer: VettedAnswer
    community: Place | None
    chat_title: str
    is_used: bool
    may_change: bool


@dataclass(frozen=True)
class AnswerService:
    """Saves, lists, changes and deletes vetted answers, for moderators.

    Given a `chat`, a method reaches the answers that are used there. With none it reaches all that
    the actor moderates, and what it returns is for their eyes alone. Reading is not owning: they
    can still change only what a command of theirs could.
    """

    archive: Database
    cleanup: Cleanup
    directory: Directory

    async def add(
        self,
        actor: Actor,
        *,
        question: str,
        text: str,
        place: Place | None = None,
        asker: AccountId | None = None,
        name: str = "",
        key: str = "",
    ) -> VettedAnswer:
        """Save an answer in the actor's own words.

        Args:
            place: Where it is stored, if not with the actor's chat. The caller checks that.
            asker: Whose words the question is, if not the actor's.
            name: What to call the actor, if not the name on record.
            key: Names the request, so that trying it again saves no second answer.
        """
        actor.require(Role.MODERATOR)
        wording = written_by(actor, name, question=question, text=text)
        if asker is not None:
            wording = wording._replace(asker=asker)
        place = place or _place_for(actor)
        return await self.archive.write_fenced(actor.fence, _save, key, place, wording)

    async def places_for(self, actor: Actor) -> list[Place]:
        """Return where the actor may store a new answer, the fewest readers first."""
        places = list((await self.directory.audience_moderated_by(actor)).communities)
        # One that is stored with an open chat has the same readers as one of its community's.
        is_open = await self.archive.read(chats.community_reading, actor.place) in places
        if actor.place.is_group and not is_open:
            places.insert(0, actor.place)
        if actor.role >= _role_to_write(EVERYBODY):
            places.append(EVERYBODY)
        return places

    async def add_in(
        self, actor: Actor, place: Place, *, question: str, text: str, name: str, request: str
    ) -> VettedAnswer:
        """Like `add`, for a place that the actor has chosen from `places_for`.

        Args:
            request: Names the form. If that is sent twice with the same words, they are saved once.
        """
        if place not in await self.places_for(actor):
            raise Refusal(tr("You can't save an answer for those readers now. Choose others."))
        check_question(question)
        key = fingerprint(repr((request, actor.account, place, question, text)))
        return await self.add(actor, question=question, text=text, place=place, name=name, key=key)

    async def add_from_chat(self, actor: Actor, message: Message, typed: str) -> VettedAnswer:
        """Save what a moderator has typed, or the message that they reply to, or both."""
        actor.require(Role.MODERATOR)

        def save(tx: Tx) -> VettedAnswer:
            wording = from_chat(tx, actor, message, typed)
            return _save(tx, message_key(message.chat, message.id), _place_for(actor), wording)

        return await self.archive.write_fenced(actor.fence, save)

    async def community_reading(self, answer: VettedAnswer) -> Place | None:
        """Return the community in all of whose chats an answer is used now, if there is one."""
        return await self.archive.read(_community_reading, answer.place)

    async def list_page(
        self, actor: Actor, number: int, *, matching: str = "", chat: Chat | None = None
    ) -> ListPage[ListedAnswer]:
        """Return a page of the answers, newest first, or of those that have some words or an id."""
        places = await self._places(actor, chat)
        page = await self.archive.read(_read_page, actor, places, matching, number)
        if chat is not None:
            return page
        shown = list({listed.answer.place for listed in page.items})
        reached = await asyncio.gather(*(self._commands_reach(actor, place) for place in shown))
        is_reached = dict(zip(shown, reached, strict=True))
        items = [
            listed if is_reached[listed.answer.place] else listed._replace(may_change=False)
            for listed in page.items
        ]
        return replace(page, items=items)

    async def get(self, actor: Actor, answer_id: int, *, chat: Chat | None = None) -> VettedAnswer:
        return await self.archive.read(_find, await self._places(actor, chat), answer_id)

    async def change(
        self,
        actor: Actor,
        answer_id: int,
        *,
        question: str | None,
        text: str,
        name: str,
        chat: Chat | None = None,
    ) -> None:
        """Give an answer a new text and, unless that is None, a new question."""
        places = await self._places_to_change(actor, answer_id, chat)
        check_question(question or "")
        typed = checked(written_by(actor, name, question=question or "", text=text))

        def change(deletion: Deletion) -> None:
            answer = _find_to_change(deletion.tx, actor, places, answer_id)
            old = answer.wording
            new = typed._replace(question=old.question) if question is None else typed
            people.register(deletion.tx, new.moderator, new.moderator_name)
            deleting.reword(deletion, answer, revised(old, new), is_erasure=False)

        await self.cleanup.delete(change, urgent=False, fence=actor.fence)

    async def delete(self, actor: Actor, answer_id: int, *, chat: Chat | None = None) -> None:
        places = await self._places_to_change(actor, answer_id, chat)

        def delete(deletion: Deletion) -> None:
            answer = _find_to_change(deletion.tx, actor, places, answer_id)
            deleting.delete(deletion, answer, is_erasure=False)

        await self.cleanup.delete(delete, urgent=True, fence=actor.fence)

    async def _places(self, actor: Actor, chat: Chat | None) -> tuple[Place, ...]:
        actor.require(Role.MODERATOR)
        if chat is None:
            return (await self.directory.audience_moderated_by(actor)).knowledge_places
        return (await self.directory.audience_in(actor, chat)).knowledge_places

    async def _places_to_change(
        self, actor: Actor, answer_id: int, chat: Chat | None
    ) -> tuple[Place, ...]:
        places = await self._places(actor, chat)
        if chat is None:
            answer = await self.archive.read(_find, places, answer_id)
            if not await self._commands_reach(actor, answer.place):
                raise Refusal(_ONLY_ITS_MODERATORS)
        return places

    async def _commands_reach(self, actor: Actor, place: Place) -> bool:
        """Say whether the actor could use /answer on the answers of a place that they can read.

        A closed chat's are reached only from that chat, or from an admin's direct chat.
        """
        if actor.is_admin or place in actor.audience.own_places:
            return True
        known = await self.archive.read(chats.get, place)
        if known is None or known.is_open:  # it is a community's, everybody's, or an open chat's
            return True
        message = await present.as_writer_in(self.directory.surveys, actor.person, chat_of(known))
        if message is None:
            return False
        there = await self.archive.read(roles.identify, message, self.directory.live.current)
        return there.role >= Role.MODERATOR and place in there.audience.own_places


def _place_for(actor: Actor) -> Place:
    """In a direct chat nobody moderates but an admin, who speaks for the whole bot."""
    return EVERYBODY if actor.place.is_direct else actor.place


def check_question(question: str) -> None:
    """Refuse a moderator's own question that is too long. Only somebody else's is cut short."""
    if len(question.strip()) > MAX_QUESTION:
        raise Refusal(
            tr("A question can have up to {limit} characters. Shorten it.", limit=MAX_QUESTION)
        )


def _read_page(
    tx: Tx, actor: Actor, places: Sequence[Place], matching: str, number: int
) -> ListPage[ListedAnswer]:
    ids = paginate(answers.ids_matching(tx, places, matching), number, PER_PAGE)
    shown = vetted_answers.among(tx, places, ids.items)

    readable = documents.readable_among(tx, places, [answer.document for answer in shown])
    titles = chats.titles(tx, [answer.place for answer in shown])
    listed = [
        ListedAnswer(
            answer=answer,
            community=_community_reading(tx, answer.place),
            chat_title=titles.get(answer.place, ""),
            is_used=answer.document in readable,
            may_change=actor.role >= _role_to_write(answer.place),
        )
        for answer in shown
    ]
    return ListPage(listed, number=ids.number, last=ids.last, total=ids.total)


def _community_reading(tx: Tx, place: Place) -> Place | None:
    return place if place.is_community else chats.community_reading(tx, place)


def _role_to_write(place: Place) -> Role:
    return Role.ADMIN if place == EVERYBODY else Role.MODERATOR


def _save(tx: Tx, key: str, place: Place, wording: Wording) -> VettedAnswer:
    if vetted_answers.count_in(tx, place) >= MAX_PER_PLACE:
        raise Refusal(
            tr("A chat can have {limit:,} vetted answers. Delete one first.", limit=MAX_PER_PLACE)
        )
    people.register(tx, wording.moderator, wording.moderator_name)
    return answers.add(tx, key or uuid.uuid4().hex, place, checked(wording))


def _find(tx: Tx, places: tuple[Place, ...], answer_id: int) -> VettedAnswer:
    answer = vetted_answers.get(tx, places, answer_id)
    if answer is None:
        raise Refusal(tr("There is no answer {id} here. It may have been deleted.", id=answer_id))
    return answer


def _find_to_change(
    tx: Tx, actor: Actor, places: tuple[Place, ...], answer_id: int
) -> VettedAnswer:
    answer = _find(tx, places, answer_id)
    actor.require(_role_to_write(answer.place))
    return answer
