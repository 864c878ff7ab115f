"""Gives out links to the dashboard, and works out who a signed-in person is now."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace

from adapters.errors import PlatformError
from adapters.messages import Chat, Message, Sender
from adapters.registry import TERMINAL
from agent_core.archive import messages, people
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from common.i18n import tr
from gateway.access import places, roles
from gateway.access.actor import OPERATOR, Actor, Role
from gateway.access.errors import Refusal
from gateway.communities import present
from gateway.communities.spaces import Space
from gateway.communities.surveys import WAIT_SECONDS, Surveys
from gateway.config.live import LiveConfig
from gateway.config.schema import DashboardSettings
from gateway.queues.passes import SIGN_IN_PATH, Pass, Passes

log = logging.getLogger(__name__)

OPERATORS_PASS = Pass(OPERATOR.account, Chat(TERMINAL, "local", direct=True))


@dataclass(frozen=True)
class Visitor:
    """Somebody at the dashboard. They may do what they could do by a command in their chat.

    Attributes:
        chat: Where they asked for their link. A moderator's role comes from that group.
        has_lost_chat: The platform does not confirm that they are still in that group, so they
            count as in a direct chat.
    """

    actor: Actor
    sender: Sender
    chat: Chat
    has_lost_chat: bool = False

    @property
    def is_operator(self) -> bool:
        return self.actor.account == OPERATOR.account


@dataclass(frozen=True)
class SignInService:
    """A link says only who somebody is. What they may do is asked again for each request."""

    archive: Database
    passes: Passes
    live: LiveConfig
    surveys: Surveys

    async def new_link(self, actor: Actor, message: Message) -> str:
        """Return a link that signs the actor in. It is for their eyes alone."""
        actor.require(Role.MEMBER)
        if message.chat.platform == TERMINAL:
            return await link_for(OPERATORS_PASS, self.passes, self.live.current.dashboard)
        name = message.sender.name
        await self.archive.write_fenced(actor.fence, people.register, actor.account, name)
        channel = replace(message.chat, thread="", private_thread=False)
        holder = Pass(actor.account, channel)
        return await link_for(holder, self.passes, self.live.current.dashboard)

    def is_local_only(self) -> bool:
        """Say whether a link opens only on the bot's own machine."""
        return self.live.current.dashboard.url is None

    async def sign_out_everywhere(self, actor: Actor) -> None:
        """Sign the actor's accounts out of every browser."""
        for account in actor.person.accounts:
            await self.passes.revoke_all(account)

    async def visitor_of(self, holder: Pass) -> Visitor:
        """Return who holds a pass, with the role that they have now."""
        sender = Sender.from_account(holder.account)
        if holder == OPERATORS_PASS:
            return Visitor(OPERATOR, sender, holder.chat)
        if visitor := await self._confirmed_in(holder.chat, sender):
            return visitor
        direct_chat = Chat(sender.platform, "", direct=True, workspace=sender.workspace)
        visitor = await self.archive.read(self._identify, _written_now(sender, direct_chat))
        return replace(visitor, has_lost_chat=not holder.chat.direct)

    async def visitor_in(self, visitor: Visitor, chat: Chat) -> Visitor:
        """Return a visitor as they would be in another group, for acting on that one."""
        if visitor.is_operator:
            sender = visitor.sender
            return await self.archive.read(self._identify, _written_now(sender, chat))
        for account in visitor.actor.person.accounts:
            if found := await self._confirmed_in(chat, Sender.from_account(account)):
                return found
        raise Refusal(tr("I can't confirm that you are in that chat."))

    async def _confirmed_in(self, chat: Chat, sender: Sender) -> Visitor | None:
        """Return somebody in a chat, unless its platform fails to confirm that they are there."""
        adapter = self.surveys.adapters.get(chat.platform)
        if adapter is None:
            return None
        config = self.live.current
        space = Space.of(chat)
        if not chat.direct:
            membership = await self.surveys.membership(sender.account, space)
            if not membership.can_follow(chat):
                return None
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                if not chat.direct and places.settings_of(chat.platform, config).moderators:
                    moderates = await adapter.moderates_space(sender, space.id)
                    sender = replace(sender, moderator=moderates)
                message = await present.as_of_now(adapter, _written_now(sender, chat), config)
        except (PlatformError, TimeoutError) as error:
            log.warning("%s did not say what %s may do. %s", chat.platform, sender.account, error)
            return None
        return await self.archive.read(self._identify, message)

    def _identify(self, tx: Tx, message: Message) -> Visitor:
        actor = roles.identify(tx, message, self.live.current)
        name_on_record = actor.record.name if actor.record else ""
        name = messages.name_used_in(tx, actor.place, actor.account) or name_on_record
        return Visitor(actor, replace(message.sender, name=name), message.chat)


async def link_for(holder: Pass, passes: Passes, settings: DashboardSettings) -> str:
    """Return a new sign-in link. `rapport dashboard` calls this with no running bot at hand."""
    if settings.port is None:
        raise Refusal(tr("The dashboard is off. `dashboard.port` in config.yaml turns it on."))
    return f"{settings.address}{SIGN_IN_PATH}{await passes.new_link(holder)}"


def _written_now(sender: Sender, chat: Chat) -> Message:
    """Roles are decided for messages, so a visit counts as an empty one."""
    return Message(chat=chat, id="", sender=sender, text="", sent_at=time.time(), addressed=True)
