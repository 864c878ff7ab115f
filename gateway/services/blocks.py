"""Lets moderators shut somebody out of their community or group, and let them back in."""

import asyncio
import logging
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from adapters.errors import PlatformError
from adapters.messages import Chat, Sender
from agent_core.archive import blocks, messages, moderators, people
from agent_core.archive.blocks import Block
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.deletion import sharing
from agent_core.deletion.transaction import Deletion
from common.i18n import tr
from common.ids import AccountId
from gateway.access import blocking, roles
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal
from gateway.access.places import settings_of
from gateway.access.scopes import Scope
from gateway.cleanup import Cleanup
from gateway.communities.spaces import Space
from gateway.communities.surveys import WAIT_SECONDS, Surveys
from gateway.config.live import LiveConfig
from gateway.config.schema import Config

log = logging.getLogger(__name__)


class Blocked(NamedTuple):
    """An account that is shut out.

    Attributes:
        name: For a moderator, only the one that it has used in their chat.
        areas: Where the block holds. It is empty if that is bot-wide.
        by: Who made it, if that is known.
    """

    account: AccountId
    name: str
    areas: tuple[Place, ...] = ()
    by: str = ""


@dataclass(frozen=True)
class BlockService:
    """Acts on the scope of the actor's chat. `MemberService` makes a bot-wide block."""

    archive: Database
    live: LiveConfig
    cleanup: Cleanup
    surveys: Surveys

    async def list_all(self, actor: Actor, chat: Chat) -> list[Blocked]:
        """Return who is blocked in this chat's scope or, in a direct chat, in any.

        An admin is given the bot-wide blocks too. Linked accounts are never among them.
        """
        actor.require(Role.MODERATOR)
        return await self.archive.read(blocked_for, actor, chat, self.live.current)

    async def block(self, actor: Actor, chat: Chat, account: AccountId) -> Place:
        """Shut a person out of this chat's community or group, and return that."""
        scope = self._scope_of(actor, chat)
        if await self._is_admin(account):
            raise Refusal(tr("`{account}` is an admin, and cannot be blocked.", account=account))
        if not actor.is_admin and await self._is_moderator(account, scope):
            raise Refusal(
                tr("`{account}` is a moderator. Only an admin can block one.", account=account)
            )
        # Refusing for the sake of a linked account would give the link away, so it is passed over.
        linked = [
            other
            for other in await self.archive.read(people.linked, account)
            if not (await self._is_admin(other) or await self._is_moderator(other, scope))
        ]
        await self.cleanup.delete(
            lambda deletion: blocking.impose(deletion, account, linked, scope, by=actor.account),
            urgent=False,
            fence=actor.fence,
        )
        return scope.place

    async def unblock(self, actor: Actor, chat: Chat, account: AccountId) -> Place:
        """Lift a person's block in this chat's community or group, and return that."""
        scope = self._scope_of(actor, chat)

        def lift(deletion: Deletion) -> None:
            if people.is_blocked(deletion.tx, account):
                raise Refusal(
                    tr(
                        "`{account}` is blocked bot-wide. Only an admin can lift that, with "
                        "`/unblock {account}`.",
                        account=account,
                    )
                )
            # A linked account's block looks like none, or trying ids would give links away.
            is_named = bool(scope.holding(blocks.naming(deletion.tx, account)))
            if not is_named:
                raise Refusal(
                    tr("`{account}` is not on the list here. /unblock shows it.", account=account)
                )
            blocking.lift(deletion, account, scope)

        await self.cleanup.delete(lift, urgent=False, fence=actor.fence)
        return scope.place

    async def unblock_everywhere(self, actor: Actor, account: AccountId) -> None:
        """Lift every block of an account. Unlike allowing it, that leaves access to the config."""
        actor.require(Role.ADMIN)

        def lift(deletion: Deletion) -> None:
            had_blocks = blocking.lift(deletion, account)
            if people.is_blocked(deletion.tx, account):
                people.set_standing(deletion.tx, account, "")
                sharing.apply_block(deletion, account)
            elif not had_blocks:
                raise Refusal(
                    tr("`{account}` is not blocked. /unblock lists who is.", account=account)
                )

        await self.cleanup.delete(lift, urgent=False, fence=actor.fence)

    def _scope_of(self, actor: Actor, chat: Chat) -> Scope:
        actor.require(Role.MODERATOR)
        actor.require_group()
        return Scope.of_chat(chat, self.live.current)

    async def _is_admin(self, account: AccountId) -> bool:
        record = await self.archive.read(people.get, account)
        return roles.is_admin(Sender.from_account(account), self.live.current, record)

    async def _is_moderator(self, account: AccountId, scope: Scope) -> bool:
        """Say whether an account moderates any part of a scope, for an admin or on the platform."""
        for granted in await self.archive.read(moderators.scopes_of, account):
            if scope.includes(granted):
                return True
        person = Sender.from_account(account)
        if not settings_of(person.platform, self.live.current).moderators:
            return False
        spaces = [Space.parse(name) for name in scope.spaces]
        theirs = [space for space in spaces if space.platform == person.platform]
        return any([await self._moderates_on_platform(person, space) for space in theirs])

    async def _moderates_on_platform(self, person: Sender, space: Space) -> bool:
        no_answer = tr("The platform isn't telling me who its moderators are. Try again shortly.")
        adapter = self.surveys.adapters.get(space.platform)
        if adapter is None:
            raise Refusal(no_answer)
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                return await adapter.moderates_space(person, space.id)
        except (PlatformError, TimeoutError) as error:
            log.warning("%s did not say who moderates it. %s", space.name, error)
            raise Refusal(no_answer) from None


def blocked_for(tx: Tx, actor: Actor, chat: Chat, config: Config) -> list[Blocked]:
    """Read what `BlockService.list_all` returns."""
    bot_wide = people.with_standing(tx, "blocked") if actor.is_admin else []
    found = [Blocked(record.account, record.name) for record in bot_wide]

    named = [block for block in blocks.everybody(tx) if block.account == block.named]
    shown = named if chat.direct else Scope.of_chat(chat, config).holding(named)
    by_account: dict[AccountId, list[Block]] = defaultdict(list)
    for block in shown:
        by_account[block.account].append(block)
    for account, theirs in by_account.items():
        areas = tuple(block.area for block in theirs)
        name = _name_for(tx, actor, account)
        found.append(Blocked(account, name, areas, by=theirs[0].blocked_by))
    return found


def _name_for(tx: Tx, actor: Actor, account: AccountId) -> str:
    """An account's stored name may be one that it uses only in its direct chat."""
    record = people.get(tx, account)
    if actor.is_admin and record:
        return record.name
    return messages.name_used_in(tx, actor.place, account)
