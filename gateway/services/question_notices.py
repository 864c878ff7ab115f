"""Tells admins and moderators that questions are waiting, at most once a day."""

import time
from dataclasses import dataclass

from adapters.messages import Sender
from agent_core.archive import moderators, people, questions
from agent_core.archive.database import Database
from agent_core.archive.questions import Question
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.durations import DAY
from common.i18n import join, tr
from common.names import quote_name
from gateway.access import roles
from gateway.access.actor import Actor, Role
from gateway.access.places import chat_at
from gateway.access.scopes import Scope
from gateway.communities.directory import Directory
from gateway.communities.spaces import Space
from gateway.config.live import LiveConfig
from gateway.queues.state import RedisState
from gateway.services.questions import read_waiting

# Somebody may answer meanwhile or take their thumb off, and an offer has had its yes by then.
GRACE_SECONDS = 900
_REPEAT_AFTER = 30 * DAY  # if no new question comes


@dataclass(frozen=True)
class QuestionNotices:
    """A notice names only where questions wait, and only where its reader could list them."""

    archive: Database
    state: RedisState
    live: LiveConfig
    directory: Directory

    async def send_due(self) -> None:
        """Tell each moderator for whom a question has come since their last notice."""
        until = time.time() - GRACE_SECONDS
        newest = await self.archive.read(self._newest_on_each_list, until)
        if not newest:
            return
        for moderator in await self.archive.read(self._moderators):
            if moderator.platform in self.directory.surveys.adapters:  # this worker has signed in
                await self._tell(moderator, newest, until)

    async def _tell(self, moderator: Sender, newest: list[Question], until: float) -> None:
        cache = self.state.cache
        told_today = f"questions-told:{moderator.account}"
        told_until = f"questions-told-until:{moderator.account}"
        if await cache.get(told_today):
            return
        since = float(await cache.get(told_until) or 0)
        scopes = [
            self._scope_of(question)
            for question in newest
            if question.at > since and await self._may_list(moderator, question)
        ]
        if not scopes:
            return
        news = tr(
            "Questions are waiting for a moderator in {where}. Send /questions there to see "
            "them. I say this at most once a day.",
            where=await self._describe(list(dict.fromkeys(scopes))),
        )
        if await cache.set_if_absent(told_today, DAY):  # another worker may have been quicker
            await self.state.mailboxes.tell(moderator, f"questions:{until}", news)
            await cache.set(told_until, str(until), _REPEAT_AFTER)

    def _newest_on_each_list(self, tx: Tx, until: float) -> list[Question]:
        newest = []
        for place in questions.places_with_waiting(tx):
            waiting = read_waiting(tx, Audience.of_place(place), self.live.current)
            newest += [question for question in waiting if question.at <= until][-1:]
        return newest

    def _moderators(self, tx: Tx) -> list[Sender]:
        """A platform's own moderators are left out, since the bot has no list of them."""
        admins = [admin.account for admin in roles.admins(tx, self.live.current)]
        granted = [moderator.account for moderator in moderators.everybody(tx)]
        return [Sender.from_account(account) for account in dict.fromkeys(admins + granted)]

    async def _may_list(self, moderator: Sender, question: Question) -> bool:
        if not await self.archive.read(self._moderates, moderator, question):
            return False
        person = await self.archive.read(people.person_of, moderator.account)
        if question.listed_in.is_community:
            actor = Actor(Role.MODERATOR, person.audience, person)
            readable = await self.directory.audience_in_private(actor)
            return question.listed_in in readable.communities
        chat = chat_at(question.conversation, question.place)
        if chat.private_thread:  # no platform's membership says who is in one
            return False
        space = Space.of(chat)
        memberships = await self.directory.memberships(person, [space])
        return memberships[space].can_follow(chat)

    def _moderates(self, tx: Tx, moderator: Sender, question: Question) -> bool:
        config = self.live.current
        record = people.get(tx, moderator.account)
        if question.listed_in.is_community:
            is_granted = question.listed_in in moderators.scopes_of(tx, moderator.account)
            is_blocked = people.is_blocked(tx, moderator.account)
            return roles.is_admin(moderator, config, record) or (is_granted and not is_blocked)
        chat = chat_at(question.conversation, question.place)
        return roles.role_of(tx, moderator, chat, config, record) >= Role.MODERATOR

    def _scope_of(self, question: Question) -> Place:
        if question.listed_in.is_community:
            return question.listed_in
        chat = chat_at(question.conversation, question.place)
        return Scope.of_chat(chat, self.live.current).place

    async def _describe(self, scopes: list[Place]) -> str:
        titles = await self.directory.titles_of([scope for scope in scopes if scope.is_group])
        names = [
            tr("the community {name}", name=quote_name(scope.community_name))
            if scope.is_community
            else quote_name(titles.get(scope) or scope)
            for scope in scopes
        ]
        return join(", ", names)
