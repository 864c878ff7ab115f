"""Works out which of a community's chats an audience may read now.

`Audience` states the privacy rule. This module gives it the platforms' facts, and is the only
one that fills in an audience's `shared` places and its `communities`.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from adapters.messages import Chat
from adapters.readers import Membership
from agent_core.archive import chats, sessions
from agent_core.archive.chats import KnownChat
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from common.ids import AccountId, ConversationId, MessageKey
from gateway.access import blocking
from gateway.access.actor import OPERATOR, Actor, Role
from gateway.access.places import channel_place
from gateway.access.scopes import Scope
from gateway.communities.openness import NEVER_OPEN, UNLISTED
from gateway.communities.spaces import Space, communities_in, community_of
from gateway.communities.surveys import Surveys
from gateway.config.live import LiveConfig
from gateway.queues.items import message_id_in


class CommunityChats(NamedTuple):
    """The chats of one community, as far as its platforms have answered.

    Attributes:
        silent: The spaces that have not. Their chats are left out.
        is_complete: Every open chat is among them, so what was derived from all may be read.
    """

    community: Place
    chats: list[KnownChat]
    silent: list[Space]
    is_complete: bool

    @property
    def open_places(self) -> list[Place]:
        return [known.place for known in self.chats if known.open_to == self.community]


@dataclass(frozen=True)
class Directory:
    """Knows the chats of every community."""

    archive: Database
    live: LiveConfig
    surveys: Surveys

    async def audience_in(self, actor: Actor, chat: Chat) -> Audience:
        """Return all that a reply to the actor in their chat may draw on."""
        if chat.direct:
            return await self.audience_in_private(actor)
        community = community_of(Space.of(chat), self.live.current)
        if community is None:
            return actor.audience

        found = await self.chats_of(community)
        here = next((known for known in found.chats if known.place == channel_place(chat)), None)
        if here is None or here.restriction in (*NEVER_OPEN, UNLISTED):
            return actor.audience  # not all its readers are known to be members
        if _is_restricted(chat) and not here.restriction:
            return actor.audience  # its readers have changed since the survey
        return _widen(actor.audience, found, found.open_places, is_member=True)

    async def audience_in_private(self, actor: Actor) -> Audience:
        """Return all that an answer for the actor's eyes alone may draw on."""
        audience = actor.person.audience
        if actor.role < Role.MEMBER:
            return audience
        communities = communities_in(self.live.current)
        joined = [space for spaces in communities.values() for space in spaces]
        memberships = await self.memberships_unless_blocked(actor.person, joined)
        theirs = [
            community
            for community, spaces in communities.items()
            if any(memberships[space] != Membership() for space in spaces)
        ]

        for found in await asyncio.gather(*map(self.chats_of, theirs)):
            is_member = any(memberships[space].is_member for space in communities[found.community])
            places = found.open_places if is_member else []
            for known in found.chats:
                membership = memberships.get(Space.parse(known.space), Membership())
                if all(channel in membership.readable for channel in known.channels):
                    places.append(known.place)
            audience = _widen(audience, found, places, is_member=is_member)
        return audience

    async def audience_moderated_by(self, actor: Actor) -> Audience:
        """Return a moderator's own group, with what they can read of the community that it is in.

        In a direct chat, where only an admin moderates, it is each community that they are in.
        """
        actor.require(Role.MODERATOR)
        if actor is OPERATOR:
            return await self._audience_of_operator()
        readable = await self.audience_in_private(actor)
        if actor.place.is_direct:
            return readable
        for community, spaces in communities_in(self.live.current).items():
            known = await self.archive.read(chats.in_spaces, [space.name for space in spaces])
            places = {chat.place for chat in known}
            if any(map(actor.place.is_within, places)):
                return replace(
                    actor.audience,
                    shared=tuple(place for place in readable.shared if place in places),
                    communities=(community,) if community in readable.communities else (),
                )
        return actor.audience

    async def _audience_of_operator(self) -> Audience:
        """No platform knows the operator, so they count as a plain member of every community."""
        audience = OPERATOR.audience
        for community in communities_in(self.live.current):
            found = await self.chats_of(community)
            audience = _widen(audience, found, found.open_places, is_member=True)
        return audience

    async def memberships_unless_blocked(
        self, person: Person, spaces: Sequence[Space]
    ) -> dict[Space, Membership]:
        """Like `memberships`, but an account that a community blocks gets and gives none there."""
        config = self.live.current
        by_community: dict[Place | None, list[Space]] = defaultdict(list)
        for space in spaces:
            by_community[community_of(space, config)].append(space)
        asked = [
            self._memberships_in(Scope.of_community(community, config), person, theirs)
            if community
            else self.memberships(person, theirs)
            for community, theirs in by_community.items()
        ]
        memberships: dict[Space, Membership] = {}
        for answers in await asyncio.gather(*asked):
            memberships |= answers
        return memberships

    async def _memberships_in(
        self, scope: Scope, person: Person, spaces: Sequence[Space]
    ) -> dict[Space, Membership]:
        def not_blocked(tx: Tx) -> list[AccountId]:
            return [one for one in person.accounts if not blocking.is_blocked_in(tx, one, scope)]

        accounts = await self.archive.read(not_blocked)
        if person.account not in accounts:
            return dict.fromkeys(spaces, Membership())
        return await self.memberships(Person(person.account, tuple(accounts[1:])), spaces)

    async def notice(self, chat: Chat) -> None:
        """Ask the platform again if a message shows that its channel is no longer public."""
        if community_of(Space.of(chat), self.live.current) and _is_restricted(chat):
            known = await self.archive.read(chats.get, channel_place(chat))
            if known and known.restriction in ("", UNLISTED):
                await self.surveys.expire(Space.of(chat))

    async def has_all_answers(self, person: Person) -> bool:
        """Say whether every joined space has said what a person may read in it."""

        async def has_answered(space: Space) -> bool:
            found = [await self.surveys.ask_membership(one, space) for one in person.accounts]
            if None in found:
                return False
            is_in_it = any(membership != Membership() for membership in found)
            return not is_in_it or await self.surveys.is_fresh(space)

        joined = communities_in(self.live.current).values()
        every_space = [space for spaces in joined for space in spaces]
        return all(await asyncio.gather(*map(has_answered, every_space)))

    async def has_all_answers_for(self, moderator: Actor) -> bool:
        """Say whether no platform's silence may be hiding chats from `audience_moderated_by`."""
        if moderator is not OPERATOR:
            return await self.has_all_answers(moderator.person)
        found = await asyncio.gather(*map(self.chats_of, communities_in(self.live.current)))
        return not any(community.silent for community in found)

    async def chats_of(self, community: Place) -> CommunityChats:
        """Return a community's chats, in those of its spaces that have given a fresh answer."""
        spaces = communities_in(self.live.current).get(community, [])
        answers = await asyncio.gather(*map(self.surveys.is_fresh, spaces))
        fresh = [space.name for space, is_fresh in zip(spaces, answers, strict=True) if is_fresh]

        silent = [space for space in spaces if space.name not in fresh]

        def read(tx: Tx) -> CommunityChats:
            open_to = chats.open_spaces(tx)
            missing = [name for name in open_to if open_to[name] == community and name not in fresh]
            listed = chats.in_spaces(tx, fresh)
            return CommunityChats(community, listed, silent, is_complete=not missing)

        return await self.archive.read(read)

    async def memberships(self, person: Person, spaces: Sequence[Space]) -> dict[Space, Membership]:
        """Return what a person may do in each space, on any of their accounts."""

        async def membership_in(space: Space) -> Membership:
            asked = [self.surveys.membership(account, space) for account in person.accounts]
            found = await asyncio.gather(*asked)
            return Membership(
                is_member=any(membership.is_member for membership in found),
                readable=tuple(id for membership in found for id in membership.readable),
                writable=tuple(id for membership in found for id in membership.writable),
            )

        return dict(zip(spaces, await asyncio.gather(*map(membership_in, spaces)), strict=True))

    async def is_in_group(self, person: Person, place: Place) -> bool:
        """Say whether the platform lets a person read a group now, in a community or not."""
        chat = await self.archive.read(_channel_of, place)
        if chat is None:
            return False
        space = Space.of(chat)
        membership = (await self.memberships(person, [space]))[space]
        return membership.can_follow(chat)

    async def titles_of(self, places: Sequence[Place]) -> dict[Place, str]:
        """Return the titles of groups, as far as their platforms say. This may make requests."""
        titles = await self.archive.read(chats.titles, places)
        unknown = [place for place in places if place not in titles]
        untitled = [await self.archive.read(_channel_of, place) for place in unknown]
        for space in {Space.of(chat) for chat in untitled if chat}:
            for channel in await self.surveys.recent_channels(space):
                titles[channel_place(channel.chat)] = channel.chat.title
        return {place: titles[place] for place in places if place in titles}

    def link_to(self, conversation: ConversationId, key: MessageKey) -> str:
        """Return a message's address on its platform, or nothing. See `Linker`."""
        adapter = self.surveys.adapters.get(conversation.partition(":")[0])
        if adapter is None:
            return ""
        chat = Chat.from_conversation(conversation)
        message_id = message_id_in(chat, key)
        return adapter.message_link(chat, message_id) if message_id else ""


def _is_restricted(chat: Chat) -> bool:
    """Say whether a message's own account of its channel is that not every member reads it."""
    return bool(chat.workspace) and not (chat.direct or chat.public or chat.private_thread)


def _channel_of(tx: Tx, place: Place) -> Chat | None:
    """Return the group or channel that a place is, or None for a private thread or a pool."""
    conversations = sessions.conversations_in(tx, place) if place.is_group else []
    chat = Chat.from_conversation(conversations[0]) if conversations else None
    return chat if chat and channel_place(chat) == place else None


def _widen(
    audience: Audience, found: CommunityChats, places: Sequence[Place], *, is_member: bool
) -> Audience:
    communities = audience.communities
    if is_member and found.is_complete:
        communities += (found.community,)
    shared = tuple(dict.fromkeys((*audience.shared, *places)))
    return replace(audience, shared=shared, communities=communities)
