"""Says where a message was written, so that an answer can point to it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from agent_core import tags
from agent_core.archive import chats, deliveries, sessions
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from common.ids import ConversationId, MessageKey

# Gives the address of a message on its platform, or nothing if it has none.
Linker = Callable[[ConversationId, MessageKey], str]


def no_links(conversation: ConversationId, key: MessageKey) -> str:
    """Stand in for a `Linker` where no platform is at hand."""
    return ""


class Citation(NamedTuple):
    """A message with its chat's title and its link. Either may be empty."""

    message: ArchivedMessage
    chat: str
    link: str

    def excerpt(self, zone: str | None, within: int | None = None) -> str:
        """Frame the message for a prompt, cut to `within` tokens."""
        return tags.excerpt(self.message, zone, within, chat=self.chat, link=self.link)


def cite(
    tx: Tx, audience: Audience, found: Sequence[ArchivedMessage], linker: Linker
) -> list[Citation]:
    """Return each message with where it was written."""
    # Somebody who has left a chat still reads their own words there, but not its new title.
    places = {message.place for message in found}.intersection(audience.readable_places)
    titles = chats.titles(tx, list(places))
    return [
        Citation(message, titles.get(message.place, ""), _link_to(tx, message, linker))
        for message in found
    ]


def _link_to(tx: Tx, message: ArchivedMessage, linker: Linker) -> str:
    if message.place.is_direct:
        return ""
    session = sessions.get(tx, message.session)
    key = deliveries.key_on_platform(tx, message)
    return linker(session.conversation, key) if session and key else ""
