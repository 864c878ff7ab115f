"""Lists the chats that an actor may know of, and sets one up from outside it.

An admin is given the name of every chat in a community, as by /community. A moderator is given
only those that they can read.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from adapters.messages import Chat
from adapters.readers import Channel, Membership
from agent_core.archive import chats, choices
from agent_core.archive.chats import KnownChat
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.prompt import personality
from common.i18n import join, tr
from common.names import quote_name
from gateway.access import listening, places
from gateway.access.actor import OPERATOR, Actor, Role
from gateway.access.errors import Refusal
from gateway.communities import announcements, modes, openness, wording
from gateway.communities.directory import Directory
from gateway.communities.spaces import Space, chat_of, communities_in, community_of
from gateway.config.live import LiveConfig
from gateway.config.schema import ChatMode
from gateway.queues.mailboxes import Mailboxes
from gateway.services.communities import pool_of
from gateway.services.lookup import ListPage, Lookup
from gateway.services.sign_in import CANNOT_WRITE_THERE

MAX_UNJOINED_SPACES = 50  # each takes a request to its platform

Selection = Literal["all", "open", "closed", "listening"]

_NOT_LISTED = tr("That is no longer on your list, so I changed nothing.")


class Overlay(NamedTuple):
    """A chat's personality, and the `personality.FROM_…` that it comes from, if it has one."""

    name: str
    source: str


class ChatEntry(NamedTuple):
    """One group or channel.

    Attributes:
        reason: Why it is open or closed, as a clause.
        overlay: None if the actor cannot read the chat.
        is_pooled: It shares one memory, and so one personality, with other channels.
        can_write: The actor can write in it, and so could give a command there.
    """

    known: KnownChat
    community: Place | None
    reason: str
    mode: ChatMode
    overlay: Overlay | None
    is_pooled: bool
    can_write: bool

    @property
    def can_be_opened(self) -> bool:
        return self.known.restriction not in openness.NEVER_OPEN

    @property
    def own_personality(self) -> str | None:
        """The one that was chosen for this chat, if any."""
        if self.overlay and self.overlay.source == personality.FROM_PLACE:
            return self.overlay.name
        return None

    def is_among(self, selection: Selection) -> bool:
        match selection:
            case "all":
                return True
            case "open":
                return self.known.is_open
            case "closed":
                return not self.known.is_open
            case "listening":
                return self.mode != "mention"


class Cluster(NamedTuple):
    """A community or, if that is None, one space that is in none.

    Attributes:
        silent: The spaces that gave no answer. Their chats are left out.
        titles: The names that the platforms give the spaces, if any.
    """

    community: Place | None
    spaces: list[Space]
    silent: list[Space]
    entries: list[ChatEntry]
    titles: dict[Space, str]

    def how_many(self, selection: Selection) -> int:
        return sum(entry.is_among(selection) for entry in self.entries)

    def chats_in(self, space: Space) -> list[KnownChat]:
        return [entry.known for entry in self.entries if entry.known.space == space.name]

    def name_of(self, space: Space) -> str:
        """A group that is its own space goes by its title. Failing all names, it is the id."""
        titles = [known.title for known in self.chats_in(space) if not known.workspace]
        return next(filter(None, [self.titles[space], *titles]), space.name)


class ChatList(NamedTuple):
    """The chats that were asked for, and all the clusters, whatever was asked for."""

    found: ListPage[ChatEntry]
    counts: dict[Selection, int]
    clusters: list[Cluster]


class _Sight(NamedTuple):
    """What an actor can read, and what the platforms let them do."""

    actor: Actor
    readable: set[Place]
    memberships: dict[Space, Membership]

    def is_in(self, known: KnownChat) -> bool:
        if self.actor is OPERATOR:  # who counts as a plain member of every community
            return known.is_open and known.restriction != openness.UNLISTED
        return self.memberships[Space.parse(known.space)].can_follow(chat_of(known))

    def can_write_in(self, known: KnownChat) -> bool:
        writable = self.memberships[Space.parse(known.space)].writable
        return self.is_in(known) and (self.actor is OPERATOR or known.channels[0] in writable)

    def may_know_of(self, known: KnownChat, community: Place | None) -> bool:
        if not self.actor.is_admin:
            return known.place in self.readable
        return community is not None or self.is_in(known)


@dataclass(frozen=True)
class ChatService:
    """Covers the community or space of the actor's chat or, from a direct chat, all of them."""

    archive: Database
    live: LiveConfig
    directory: Directory

    async def list_all(
        self, actor: Actor, chat: Chat, selection: Selection, lookup: Lookup
    ) -> ChatList:
        """Return one page of chats. It is for the actor's eyes alone."""
        clusters = await self._clusters(actor, chat)
        entries = [entry for cluster in clusters for entry in cluster.entries]
        found = [
            entry
            for entry in entries
            if entry.is_among(selection) and lookup.matches(entry.known.title)
        ]
        counts = {name: sum(one.is_among(name) for one in entries) for name in get_args(Selection)}
        return ChatList(lookup.page_of(found), counts, clusters)

    async def find(self, actor: Actor, chat: Chat, place: str) -> ChatEntry:
        """Return the chat that has a place, if it is on the actor's list."""
        for cluster in await self._clusters(actor, chat):
            for entry in cluster.entries:
                if entry.known.place == place:
                    return entry
        raise Refusal(_NOT_LISTED)

    async def find_own(self, actor: Actor, chat: Chat, place: str) -> ChatEntry:
        """Like `find`, for what only somebody who can write in that chat may change."""
        entry = await self.find(actor, chat, place)
        if not entry.can_write:
            raise Refusal(CANNOT_WRITE_THERE)
        return entry

    async def find_space(self, actor: Actor, chat: Chat, name: str) -> Space:
        """Return the space with a name such as `discord:123`, if it is on the actor's list."""
        space = Space.parse(name)
        if not any(space in cluster.spaces for cluster in await self._clusters(actor, chat)):
            raise Refusal(_NOT_LISTED)
        return space

    async def name_of_space(self, actor: Actor, chat: Chat, space: Space) -> str:
        """Return the name under which a space is on the actor's list."""
        for cluster in await self._clusters(actor, chat):
            if space in cluster.spaces:
                return cluster.name_of(space)
        raise Refusal(_NOT_LISTED)

    def find_community(self, actor: Actor, chat: Chat, name: str) -> Place:
        """Return the community with a name, if it is on the actor's list."""
        actor.require(Role.MODERATOR)
        if Place.community(name) not in self._communities_at(chat):
            raise Refusal(_NOT_LISTED)
        return Place.community(name)

    async def set_mode(self, actor: Actor, entry: ChatEntry, mode: ChatMode) -> None:
        """Do what /listen does in a chat, for an actor as they are in that chat."""
        _require_moderator_of(actor, entry.known)
        if mode != entry.mode:
            await modes.change(self.archive, self._mailboxes, entry.known, mode, actor.fence)

    async def announce_personality(self, actor: Actor, before: ChatEntry, name: str | None) -> None:
        """Tell a chat of its new personality, as the reply to `/personality NAME here` does."""
        _require_moderator_of(actor, before.known)
        if name == before.own_personality or not before.known.takes_posts:
            return
        if name is None:
            notice = tr("A moderator has cleared my personality in this chat.")
        else:
            notice = tr(
                "A moderator has given me the personality {name} in this chat.",
                name=quote_name(name),
            )
        await announcements.post(self._mailboxes, before.known, notice)

    @property
    def _mailboxes(self) -> Mailboxes:
        return self.directory.surveys.state.mailboxes

    def _communities_at(self, chat: Chat) -> list[Place]:
        config = self.live.current
        if chat.direct:
            return list(communities_in(config))
        return list(filter(None, [community_of(Space.of(chat), config)]))

    async def _clusters(self, actor: Actor, chat: Chat) -> list[Cluster]:
        audience = await self.directory.audience_moderated_by(actor)
        joined = communities_in(self.live.current)
        communities = {one: joined[one] for one in self._communities_at(chat)}
        unjoined = await self._unjoined_spaces(actor, chat)
        spaces = [space for theirs in communities.values() for space in theirs] + unjoined
        memberships = await self.directory.memberships_unless_blocked(actor.person, spaces)
        sight = _Sight(actor, set(audience.readable_places), memberships)

        own_spaces = [space for space in unjoined if memberships[space] != Membership()]
        return await asyncio.gather(
            *(self._joined(sight, community, theirs) for community, theirs in communities.items()),
            *(self._unjoined(sight, space, chat) for space in own_spaces),
        )

    async def _unjoined_spaces(self, actor: Actor, chat: Chat) -> list[Space]:
        """Return the spaces in no community that the actor may be in, the last used first."""
        if actor is OPERATOR:
            return []
        groups = [chat]
        if chat.direct:
            groups = list(map(Chat.from_conversation, await self.archive.read(chats.heard_in)))
        spaces = dict.fromkeys(map(Space.of, groups))
        unjoined = [space for space in spaces if not community_of(space, self.live.current)]
        return unjoined[:MAX_UNJOINED_SPACES]

    async def _joined(self, sight: _Sight, community: Place, spaces: list[Space]) -> Cluster:
        found = await self.directory.chats_of(community)
        entries = await self.archive.read(self._entries, sight, community, found.chats)
        return Cluster(community, spaces, found.silent, entries, await self._titles_of(spaces))

    async def _unjoined(self, sight: _Sight, space: Space, asked_in: Chat) -> Cluster:
        channels = await self.directory.surveys.recent_channels(space)
        if not (asked_in.direct or any(one.chat.id == asked_in.id for one in channels)):
            channels += (Channel(asked_in, "" if asked_in.public else "private"),)
        listed = [openness.as_surveyed(space, channel, None) for channel in channels]
        listed.sort(key=lambda known: known.title)
        entries = await self.archive.read(self._entries, sight, None, listed)
        return Cluster(None, [space], [], entries, await self._titles_of([space]))

    async def _titles_of(self, spaces: list[Space]) -> dict[Space, str]:
        titles = await asyncio.gather(*map(self.directory.surveys.title_of, spaces))
        return dict(zip(spaces, titles, strict=True))

    def _entries(
        self, tx: Tx, sight: _Sight, community: Place | None, listed: Sequence[KnownChat]
    ) -> list[ChatEntry]:
        config = self.live.current
        current = [known for known in listed if known.restriction != openness.GONE]
        pools = [known for known in current if known.is_pool]
        chosen = choices.by_scope(tx, choices.PERSONALITY)
        entries = []
        for known in current:
            if known.is_pool or not sight.may_know_of(known, community):
                continue
            chat = chat_of(known)
            place = places.place_of(chat, sight.actor.account, config)
            layer = personality.choose(config.agent, chosen.get(place), config.display.personality)
            can_read = sight.is_in(known) or known.place in sight.readable
            entry = ChatEntry(
                known=known,
                community=community,
                reason=_reason_for(known, pools) if community else tr("it is in no community"),
                mode=listening.mode_of(tx, chat, config),
                overlay=Overlay(layer.name, layer.source) if can_read else None,
                is_pooled=place != known.place,
                can_write=sight.can_write_in(known),
            )
            entries.append(entry)
        return entries


def _reason_for(known: KnownChat, pools: list[KnownChat]) -> str:
    pool = pool_of(known, pools)
    is_held_back = known.is_open and pool and not pool.is_open
    reason = wording.reason_for(known, is_joined=True)
    return join("; ", [reason, wording.HELD_BACK if is_held_back else ""])


def _require_moderator_of(actor: Actor, known: KnownChat) -> None:
    """A role holds in one chat, so the actor must have been identified in that very one."""
    actor.require(Role.MODERATOR)
    if known.place not in actor.audience.own_places:
        raise Refusal(CANNOT_WRITE_THERE)
