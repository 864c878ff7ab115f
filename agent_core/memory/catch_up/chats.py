"""Lists the groups and channels that an audience may read, and where their messages are."""

from typing import NamedTuple

from agent_core.archive import chats
from agent_core.archive.chat_history import Scope
from agent_core.archive.chats import KnownChat
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from common.i18n import tr
from common.ids import ConversationId
from common.names import quote_name


class ReadableChat(NamedTuple):
    """A group or channel with its threads, or else one private thread.

    Attributes:
        place: Its own, also if it is pooled.
        known: What its community knows of it, if it is in one.
        in_closed_pool: Some of its messages are in a pool that the audience may not read.
    """

    place: Place
    title: str
    scope: Scope
    known: KnownChat | None = None
    in_closed_pool: bool = False

    @property
    def name(self) -> str:
        """The chat as the bot's own messages name it."""
        return quote_name(self.title) if self.title else tr("this chat")


def readable(tx: Tx, audience: Audience) -> list[ReadableChat]:
    """Return those of the communities' chats that the audience may read."""
    places = set(audience.readable_places)
    known_chats = chats.readable(tx, audience)
    spaces = list({known.space for known in known_chats})
    all_pools = [known for known in chats.in_spaces(tx, spaces) if known.is_pool]

    found = []
    for known in known_chats:
        if known.is_pool:
            continue
        channel = known.channels[0]
        pools = [
            pool.place
            for pool in all_pools
            if pool.space == known.space and channel in pool.channels
        ]
        conversation = ConversationId(f"{known.platform}:{known.workspace}:{channel}:")
        chat = ReadableChat(
            place=known.place,
            title=known.title,
            scope=Scope((known.place, *pools), conversation),
            known=known,
            in_closed_pool=not places.issuperset(pools),
        )
        found.append(chat)
    return found


def here(tx: Tx, audience: Audience, conversation: ConversationId) -> ReadableChat:
    """Return the group that an audience is in, given one of its conversations."""
    place = audience.before_pooling or audience.place
    known = chats.get(tx, place)
    channel = ConversationId(conversation[: conversation.rindex(":") + 1])
    scope = Scope(audience.own_places, channel)
    return ReadableChat(place, known.title if known else "", scope, known)
