"""Decides who may have the bot post in a chat other than the one in which they ask."""

from dataclasses import replace

from adapters.messages import Chat
from agent_core.archive import chats
from agent_core.archive.chats import KnownChat
from agent_core.tools.base import ToolError
from gateway.access import roles
from gateway.access.actor import Actor, Role
from gateway.access.places import channel_place
from gateway.communities.spaces import Space, chat_of
from gateway.conversation.batch.context import Request
from gateway.conversation.batch.dependencies import Dependencies
from gateway.queues.items import Origin


async def may_post(deps: Dependencies, actor: Actor, chat: Chat) -> bool:
    """Say whether the bot posts in a chat for an actor, whose role is the one they have there."""
    known = await deps.archive.read(chats.get, channel_place(chat))
    if actor.role < Role.MEMBER or known is None or not known.takes_posts:
        return False
    if actor.is_admin:
        return True
    membership = await deps.directory.surveys.membership(actor.account, Space.of(chat))
    return chat.id in membership.writable


async def origin_in(request: Request, destination: KnownChat) -> str:
    """Return the origin of a reminder that the speaker sets for another chat. See `Router`."""
    deps = request.deps
    sender = replace(request.message.sender, name="", moderator=False)
    if destination.platform != sender.platform:
        raise ToolError("That chat is on another platform. The speaker has to ask you there.")
    if not destination.takes_posts:
        raise ToolError("You cannot post in that chat.")

    is_public = bool(destination.workspace) and not destination.restriction
    chat = replace(chat_of(destination), public=is_public)
    if roles.allowed_roles(sender.platform, deps.config):
        sender = replace(sender, roles=await request.batch.adapter.current_roles(sender, chat))
    as_if_there = replace(request.message, chat=chat, sender=sender)
    actor = await deps.archive.read(roles.identify, as_if_there, deps.config)
    if not await may_post(deps, actor, chat):
        raise ToolError("Only an admin, or somebody who may write to you in that chat, can do so.")
    return Origin(chat, sender).encode()
