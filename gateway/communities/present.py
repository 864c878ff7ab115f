"""Asks a platform again for what a message said of its sender and its chat."""

from dataclasses import replace

from adapters.base import Adapter
from adapters.messages import Message
from gateway.access import places, roles
from gateway.communities.spaces import Space, community_of
from gateway.config.schema import Config


async def as_of_now(adapter: Adapter, message: Message, config: Config) -> Message:
    """Return a message with today's facts, as far as access, places and communities need them."""
    sender = message.sender
    chat = message.chat
    if roles.allowed_roles(sender.platform, config):
        sender = replace(sender, roles=await adapter.current_roles(sender, chat))
    if places.pool_of(chat, config) is not None or community_of(Space.of(chat), config):
        chat = replace(chat, public=await adapter.is_public(chat))
    return replace(message, sender=sender, chat=chat)
