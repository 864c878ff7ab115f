"""Joins spaces to communities, and opens and closes their chats. All of it is for admins."""

import asyncio
from dataclasses import dataclass
from typing import NamedTuple

from adapters.messages import Chat
from agent_core.archive import chats
from agent_core.archive.chats import ByHand, KnownChat
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from common.i18n import tr
from common.names import quote_name
from gateway.access import listening
from gateway.access.actor import Actor, Role
from gateway.access.alerts import Alerts
from gateway.access.errors import Refusal
from gateway.access.places import channel_place
from gateway.cleanup import Cleanup
from gateway.communities import announcements, modes, openness
from gateway.communities.directory import Directory
from gateway.communities.naming import find_chat
from gateway.communities.spaces import Space, chat_of, communities_in, community_of
from gateway.config.editing import set_keys
from gateway.config.keys import Keys, match_key
from gateway.config.live import LiveConfig
from gateway.config.schema import COMMUNITY_NAME, COMMUNITY_NAME_RULE, ChatMode, Config
from gateway.queues.state import RedisState

DEFAULT_NAME = "main"

NO_ANSWER = tr("The platform isn't telling me who can read its chats. Try again in a minute.")


class Overview(NamedTuple):
    """A community's chats or, for a space that is in none, its own chats.

    Attributes:
        silent: The spaces that gave no answer. Nothing of theirs is shared meanwhile.
        listening: The places of the chats where the bot hears every message.
    """

    community: Place | None
    spaces: list[Space]
    chats: list[KnownChat]
    silent: list[Space]
    listening: set[Place]


class Proposal(NamedTuple):
    """What would come of joining a space to a community: `would_be_open` tells for each chat."""

    community: Place
    is_new: bool
    chats: list[KnownChat]


class Choice(NamedTuple):
    """A channel after an admin has opened or closed it, and the pool that it writes to."""

    chat: KnownChat
    pool: KnownChat | None


def pool_of(known: KnownChat, listed: list[KnownChat]) -> KnownChat | None:
    """Return the pool that has a channel's messages, if there is one."""
    pools = [other for other in listed if other.is_pool and other.space == known.space]
    return next((pool for pool in pools if known.channels[0] in pool.channels), None)


def community_meant(actor: Actor, chat: Chat, config: Config) -> Place:
    """Return the community of an admin's chat. In a direct chat, the bot's only one is meant."""
    actor.require(Role.ADMIN)
    communities = list(communities_in(config))
    if chat.direct and len(communities) == 1:
        return communities[0]
    return _community_with(space_meant(actor, chat), config)


def _community_with(space: Space, config: Config) -> Place:
    community = community_of(space, config)
    if community is None:
        raise Refusal(tr("This chat is in no community. Start with `/community on`."))
    return community


def space_meant(actor: Actor, chat: Chat) -> Space:
    """Return the space of an admin's chat."""
    actor.require(Role.ADMIN)
    if chat.direct:
        raise Refusal(tr("Send that in the server, workspace or group that you mean."))
    return Space.of(chat)


@dataclass(frozen=True)
class CommunityService:
    """Changes what a community shares. The config says what is joined."""

    archive: Database
    state: RedisState
    live: LiveConfig
    alerts: Alerts
    cleanup: Cleanup
    directory: Directory

    async def overviews(self, actor: Actor, chat: Chat) -> list[Overview]:
        """Return this chat's community, or a preview of it. A direct chat gets all of them."""
        actor.require(Role.ADMIN)
        config = self.live.current
        if chat.direct:
            return [await self._overview(community) for community in communities_in(config)]
        space = Space.of(chat)
        community = community_of(space, config)
        return [await self._overview(community) if community else await self._preview(space)]

    def community_at(self, actor: Actor, chat: Chat) -> Place:
        """See `community_meant`."""
        return community_meant(actor, chat, self.live.current)

    async def propose(self, actor: Actor, space: Space, name: str) -> Proposal:
        """Return what `join` would share, and change nothing."""
        actor.require(Role.ADMIN)
        community = Place.community(self._choose_name(name))
        is_new = community not in communities_in(self.live.current)
        return Proposal(community, is_new, (await self._preview(space)).chats)

    async def join(self, actor: Actor, space: Space, name: str) -> Overview:
        """Put a space into a community, which is created if it is new."""
        actor.require(Role.ADMIN)
        current = community_of(space, self.live.current)
        name = self._choose_name(name) if name or not current else current.community_name
        if current and current.community_name != name:
            raise Refusal(
                tr(
                    "This is in the community {name} already. Send `/community off` first.",
                    name=quote_name(current.community_name),
                )
            )
        if current is None:
            await self._preview(space)  # so that nothing is shared that the admin is not told of
            await self._save(name, [*self.live.current.communities.get(name, []), space.name])
        return await self._overview(Place.community(name))

    async def leave(self, actor: Actor, space: Space) -> Place:
        """Take a space out of its community, and return that."""
        actor.require(Role.ADMIN)
        community = _community_with(space, self.live.current)
        name = community.community_name
        staying = [other for other in self.live.current.communities[name] if other != space.name]
        await self._save(name, staying)
        await self.directory.surveys.close_departed()
        return community

    async def set_by_hand(self, actor: Actor, chat: Chat, typed: str, choice: ByHand) -> Choice:
        """Open or close the channel that is named, or else this one."""
        community = community_meant(actor, chat, self.live.current)
        known = self._find(await self._channels_of(community), chat, typed)
        if choice == "open":  # which holds for today's readers. Closing needs no answer.
            space = Space.parse(known.space)
            await self.directory.surveys.expire(space)
            if not await self.directory.surveys.is_fresh(space):
                raise Refusal(NO_ANSWER)
            surveyed = await self.archive.read(chats.get, known.place)
            known = surveyed or known
        if choice == "open" and known.restriction in openness.NEVER_OPEN:
            raise Refusal(
                tr(
                    "Guests or another organisation can read {chat}, so it stays closed.",
                    chat=quote_name(known.title),
                )
            )
        config = self.live.current
        await self.cleanup.delete(
            lambda deletion: openness.set_by_hand(deletion, known, choice, community, config),
            urgent=False,
            fence=actor.fence,
        )
        await self.state.chores.poke(announcements.ANNOUNCE)
        listed = _still_there(await self.archive.read(chats.in_spaces, [known.space]))
        chosen = next((other for other in listed if other.place == known.place), known)
        return Choice(chosen, pool_of(chosen, listed))

    async def set_listening(self, actor: Actor, community: Place, on: bool) -> int:
        """Start or stop listening in every open chat, tell each, and return how many changed.

        A chat in which the bot answers every message is left as it is.
        """
        actor.require(Role.ADMIN)
        config = self.live.current
        wanted: ChatMode = "listen" if on else "mention"
        changed = 0
        for known in await self._channels_of(community):
            mode = await self.archive.read(listening.mode_of, chat_of(known), config)
            if known.restriction == openness.UNLISTED:
                continue
            if not known.is_open or mode != ("mention" if on else "listen"):
                continue
            await modes.change(self.archive, self.state.mailboxes, known, wanted, actor.fence)
            changed += 1
        return changed

    def _choose_name(self, typed: str) -> str:
        """Joining another space's community shares a lot, so it is never done by default."""
        existing = self.live.current.communities
        if not typed and any(existing.values()):
            names = ", ".join(name for name in existing if existing[name])
            raise Refusal(
                tr(
                    "Send `/community on NAME`, with a new name or, to share memory with it, one "
                    "of these: {names}.",
                    names=names,
                )
            )
        if not COMMUNITY_NAME.fullmatch(typed or DEFAULT_NAME):
            raise Refusal(tr("I can't use that name: {rule}.", rule=COMMUNITY_NAME_RULE))
        return match_key(typed or DEFAULT_NAME, existing)

    def _find(self, channels: list[KnownChat], chat: Chat, typed: str) -> KnownChat:
        if typed:
            return find_chat(channels, typed)
        if chat.direct or chat.private_thread:
            raise Refusal(tr("Name the channel that you mean. /community lists them."))
        for known in channels:
            if known.place == channel_place(chat):
                return known
        raise Refusal(NO_ANSWER)

    async def _save(self, name: str, spaces: list[str]) -> None:
        changes: dict[Keys, object] = {("communities", name): spaces}
        await asyncio.to_thread(set_keys, self.live.home, changes)
        await self.alerts.refresh_config()

    async def _channels_of(self, community: Place) -> list[KnownChat]:
        """Return a community's channels. A space that is silent has those that it last listed."""
        found = await self.directory.chats_of(community)
        last_listed = await self.archive.read(chats.in_spaces, [one.name for one in found.silent])
        return [known for known in _still_there(found.chats + last_listed) if not known.is_pool]

    async def _overview(self, community: Place) -> Overview:
        found = await self.directory.chats_of(community)
        spaces = communities_in(self.live.current)[community]
        listed = _still_there(found.chats)
        heard = await self.archive.read(self._where_listening, listed)
        return Overview(community, spaces, listed, found.silent, heard)

    async def _preview(self, space: Space) -> Overview:
        channels = await self.directory.surveys.channels(space)
        if channels is None:
            raise Refusal(NO_ANSWER)
        if not channels:
            raise Refusal(tr("I can't see who reads the chats here, so they can't be shared."))

        def read(tx: Tx) -> Overview:
            listed = [
                openness.as_surveyed(space, channel, chats.get(tx, channel_place(channel.chat)))
                for channel in channels
            ]
            return Overview(None, [space], listed, [], self._where_listening(tx, listed))

        return await self.archive.read(read)

    def _where_listening(self, tx: Tx, listed: list[KnownChat]) -> set[Place]:
        config = self.live.current
        return {
            known.place
            for known in listed
            if listening.mode_of(tx, chat_of(known), config) != "mention"
        }


def _still_there(listed: list[KnownChat]) -> list[KnownChat]:
    return [known for known in listed if known.restriction != openness.GONE]
