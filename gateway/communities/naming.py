"""Finds the chat that somebody has named in a command."""

from collections.abc import Sequence

from agent_core.archive.chats import KnownChat
from common.i18n import tr
from common.names import quote_name
from gateway.access.errors import Refusal


def find_chat(listed: Sequence[KnownChat], typed: str) -> KnownChat:
    """Return the one chat with this title, id or mention, or raise Refusal."""
    found = [known for known in listed if known.is_named(typed)]
    if not found:
        raise Refusal(tr("I know of no chat called {name} here.", name=quote_name(typed)))
    if len(found) > 1:
        ids = ", ".join(f"`{known.channels[0]}`" for known in found)
        raise Refusal(tr("Several chats have that name. Give one of their ids: {ids}.", ids=ids))
    return found[0]
