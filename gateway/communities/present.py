"""Asks a platform again for what a message said of its sender and its chat."""

import asyncio
import logging
import time
from dataclasses import replace

from adapters.base import Adapter
from adapters.errors import PlatformError
from adapters.messages import Chat, Message, Sender
from agent_core.audience import Person
from gateway.access import places, roles
from gateway.communities.spaces import Space, community_of
from gateway.communities.surveys import WAIT_SECONDS, Surveys
from gateway.config.schema import Config

log = logging.getLogger(__name__)


def written_now(sender: Sender, chat: Chat) -> Message:
    """Return an empty message. Roles are decided for messages, so a visit to a page needs one."""
    return Message(chat=chat, id="", sender=sender, text="", sent_at=time.time(), addressed=True)


async def as_of_now(adapter: Adapter, message: Message, config: Config) -> Message:
    """Return a message with today's facts, as far as access, places and communities need them."""
    sender = message.sender
    chat = message.chat
    if roles.allowed_roles(sender.platform, config):
        sender = replace(sender, roles=await adapter.current_roles(sender, chat))
    if places.pool_of(chat, config) is not None or community_of(Space.of(chat), config):
        chat = replace(chat, public=await adapter.is_public(chat))
    return replace(message, sender=sender, chat=chat)


async def as_reader_of(surveys: Surveys, sender: Sender, chat: Chat) -> Message | None:
    """Return an empty message from somebody, if the platform confirms that they are in its chat."""
    adapter = surveys.adapters.get(chat.platform)
    if adapter is None:
        return None
    config = surveys.live.current
    space = Space.of(chat)
    if not chat.direct:
        membership = await surveys.membership(sender.account, space)
        if not membership.can_follow(chat):
            return None
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            if not chat.direct and places.settings_of(chat.platform, config).moderators:
                moderates = await adapter.moderates_space(sender, space.id)
                sender = replace(sender, moderator=moderates)
            return await as_of_now(adapter, written_now(sender, chat), config)
    except (PlatformError, TimeoutError) as error:
        log.warning("%s did not say what %s may do. %s", chat.platform, sender.account, error)
        return None


async def as_writer_in(surveys: Surveys, person: Person, chat: Chat) -> Message | None:
    """Like `as_reader_of`, from one of a person's accounts that could give a command in a group."""
    for account in person.accounts:
        membership = await surveys.membership(account, Space.of(chat))
        if chat.id not in membership.writable:
            continue
        if message := await as_reader_of(surveys, Sender.from_account(account), chat):
            return message
    return None
