"""Gives out links to the dashboard, and works out who a signed-in person is now."""

from dataclasses import dataclass, replace

from adapters.messages import Chat, Message, Sender
from adapters.registry import TERMINAL
from agent_core.archive import messages, people
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from common.i18n import tr
from gateway.access import roles
from gateway.access.actor import OPERATOR, Actor, Role
from gateway.access.errors import Refusal
from gateway.communities import present
from gateway.communities.surveys import Surveys
from gateway.config.live import LiveConfig
from gateway.config.schema import DashboardSettings
from gateway.queues.passes import SIGN_IN_PATH, Pass, Passes

OPERATORS_PASS = Pass(OPERATOR.account, Chat(TERMINAL, "local", direct=True))
CANNOT_WRITE_THERE = tr("I can't confirm that you can write in that chat.")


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
        if message := await present.as_reader_of(self.surveys, sender, holder.chat):
            return await self.archive.read(self._identify, message)
        direct_chat = Chat(sender.platform, "", direct=True, workspace=sender.workspace)
        message = present.written_now(sender, direct_chat)
        visitor = await self.archive.read(self._identify, message)
        return replace(visitor, has_lost_chat=not holder.chat.direct)

    async def visitor_in(self, visitor: Visitor, chat: Chat) -> Visitor:
        """Return a visitor as they would be if they gave a command in another group."""
        message: Message | None = present.written_now(visitor.sender, chat)
        if not visitor.is_operator:
            message = await present.as_writer_in(self.surveys, visitor.actor.person, chat)
        if message is None:
            raise Refusal(CANNOT_WRITE_THERE)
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
