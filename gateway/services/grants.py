"""Lets an admin make admins and moderators, list all who have a role, and take one back."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from adapters.messages import Chat, Sender
from agent_core.archive import moderators, people
from agent_core.archive.database import Database
from agent_core.archive.moderators import Moderator
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.deletion.transaction import Deletion
from common.i18n import tr
from common.ids import AccountId
from common.names import quote_name
from gateway.access import blocking, roles
from gateway.access.actor import Actor, Role
from gateway.access.alerts import Alerts
from gateway.access.errors import Refusal, Unconfirmed
from gateway.access.places import channel_place, settings_of
from gateway.access.scopes import Scope
from gateway.cleanup import Cleanup
from gateway.communities.spaces import communities_in
from gateway.config.keys import match_key
from gateway.config.live import LiveConfig
from gateway.queues.state import RedisState


class Grant(NamedTuple):
    """One person's role.

    Attributes:
        scope: For a moderator, their community or group.
        is_in_config: The operator has written it there, so it cannot be taken back from chat.
    """

    role: Role
    account: AccountId
    name: str
    scope: Place | None = None
    is_in_config: bool = False


@dataclass(frozen=True)
class GrantService:
    """Manages people's roles. All of it is for admins."""

    archive: Database
    state: RedisState
    live: LiveConfig
    alerts: Alerts
    cleanup: Cleanup

    async def list_all(self, actor: Actor) -> list[Grant]:
        """Return the admins, the moderators whom they have made, and the members let in by id."""
        actor.require(Role.ADMIN)

        def read(tx: Tx) -> list[Grant]:
            found = []
            for admin in roles.admins(tx, self.live.current):
                name = _name_of(tx, admin.account)
                is_in_config = self._is_admin_by_config(admin.account)
                found.append(Grant(Role.ADMIN, admin.account, name, is_in_config=is_in_config))
            for account, scope in moderators.everybody(tx):
                found.append(Grant(Role.MODERATOR, account, _name_of(tx, account), scope))
            for member in people.with_standing(tx, "allowed"):
                found.append(Grant(Role.MEMBER, member.account, member.name))
            return found

        return await self.archive.read(read)

    async def make_admin(self, actor: Actor, account: AccountId) -> None:
        """Make an account an admin. It and the other admins are told."""
        actor.require(Role.ADMIN)

        def promote(deletion: Deletion) -> None:
            record = people.get(deletion.tx, account)
            if roles.is_admin(Sender.from_account(account), self.live.current, record):
                raise Refusal(tr("`{account}` is an admin already.", account=account))
            _require_promotable(deletion.tx, account)
            blocking.lift(deletion, account)
            people.set_standing(deletion.tx, account, "admin")

        await self.cleanup.delete(promote, urgent=False, fence=actor.fence)
        news = tr(
            "`{admin}` has made `{account}` an admin. /help lists what an admin can do.",
            admin=actor.account,
            account=account,
        )
        await self.alerts.tell(news, except_for=actor.account)

    async def remove_admin(self, actor: Actor, account: AccountId, *, is_sure: bool) -> None:
        """Make an admin a member. The last one stays, and to step down one must be sure."""
        actor.require(Role.ADMIN)
        if self._is_admin_by_config(account):
            raise Refusal(
                tr("`{account}` is an admin in config.yaml. Change that there.", account=account)
            )

        def demote(tx: Tx) -> None:
            record = people.get(tx, account)
            if record is None or record.standing != "admin":
                raise Refusal(
                    tr("`{account}` is not an admin. /grant lists them.", account=account)
                )
            # An admin on a platform that is turned off could not make another.
            others = [
                admin
                for admin in roles.admins(tx, self.live.current)
                if admin.account != account and self.alerts.can_reach(admin)
            ]
            if not others:
                raise Refusal(
                    tr("`{account}` is the last admin. Make another one first.", account=account)
                )
            if account == actor.account and not is_sure:
                raise Unconfirmed(
                    tr(
                        "That is your own account, and you could not make yourself an admin again. "
                        "To step down, send `/revoke admin {account} yes`.",
                        account=account,
                    )
                )
            people.set_standing(tx, account, "allowed")

        await self.archive.write_fenced(actor.fence, demote)
        news = tr(
            "`{admin}` has taken back the admin role of `{account}`.",
            admin=actor.account,
            account=account,
        )
        await self.alerts.tell(news, except_for=actor.account)
        if account != actor.account:
            await self._tell(account, news)

    async def make_moderator(
        self, actor: Actor, chat: Chat, account: AccountId, community: str = ""
    ) -> Place:
        """Have an account moderate the named community, or else this chat's scope. Return that."""
        actor.require(Role.ADMIN)
        scope = self._scope_of(chat, community)

        def promote(deletion: Deletion) -> bool:
            _require_promotable(deletion.tx, account)
            blocking.lift(deletion, account, scope)
            return moderators.add(deletion.tx, Moderator(account, scope.place))

        if await self.cleanup.delete(promote, urgent=False, fence=actor.fence):
            where = scope.place.community_name if scope.place.is_community else chat.title
            news = tr(
                "An admin has made you a moderator of {where}. Send /help there to see what you "
                "can do.",
                where=quote_name(where or chat.id),
            )
            await self._tell(account, news)
        return scope.place

    async def remove_moderator(
        self, actor: Actor, chat: Chat, account: AccountId, where: str = ""
    ) -> list[Place]:
        """Take back a moderator's role, and return the scopes that they had it in.

        Args:
            where: A community's name or a group's place, which may no longer exist. Without it,
                this chat's scope is meant or, in a direct chat, every one.
        """
        actor.require(Role.ADMIN)

        def is_meant(granted: Place) -> bool:
            if where:
                return where.casefold() == granted.community_name.casefold()
            if chat.direct:
                return True
            return granted in (channel_place(chat), Scope.of_chat(chat, self.live.current).place)

        def demote(tx: Tx) -> list[Place]:
            scopes = list(filter(is_meant, moderators.scopes_of(tx, account)))
            for scope in scopes:
                moderators.delete(tx, Moderator(account, scope))
            return scopes

        scopes = await self.archive.write_fenced(actor.fence, demote)
        if not scopes:
            raise Refusal(
                tr(
                    "No admin has made `{account}` a moderator there. /grant lists who is.",
                    account=account,
                )
            )
        return scopes

    async def remove_member(self, actor: Actor, account: AccountId) -> None:
        """Take back an `/allow`, so that the config alone decides on the account's access."""
        actor.require(Role.ADMIN)

        def remove(tx: Tx) -> None:
            record = people.get(tx, account)
            if record is None or record.standing != "allowed":
                raise Refusal(
                    tr(
                        "`{account}` was not let in by /allow. /grant lists who was.",
                        account=account,
                    )
                )
            people.set_standing(tx, account, "")

        await self.archive.write_fenced(actor.fence, remove)

    def _scope_of(self, chat: Chat, typed: str) -> Scope:
        """In a direct chat, the bot's only community is meant."""
        config = self.live.current
        if not (typed or chat.direct):
            return Scope.of_chat(chat, config)
        communities = list(communities_in(config))
        if typed:
            named = Place.community(match_key(typed, config.communities))
            communities = [community for community in communities if community == named]
        if len(communities) != 1:
            raise Refusal(
                tr(
                    "Send that in the group or community that you mean, or end it with a "
                    "community's name. /community lists them."
                )
            )
        return Scope.of_community(communities[0], config)

    def _is_admin_by_config(self, account: AccountId) -> bool:
        person = Sender.from_account(account)
        return person.id in settings_of(person.platform, self.live.current).admins

    async def _tell(self, account: AccountId, news: str) -> None:
        person = Sender.from_account(account)
        if self.alerts.can_reach(person):
            await self.state.mailboxes.tell(person, f"role:{time.time_ns()}", news)


def _require_promotable(tx: Tx, account: AccountId) -> None:
    """A mistyped id must not hand a role to a stranger, so the bot must have met the account."""
    record = people.get(tx, account)
    if record is None:
        raise Refusal(
            tr(
                "I haven't met `{account}`. Check the id, and send `/allow {account}` first.",
                account=account,
            )
        )
    if record.standing == "blocked":
        raise Refusal(
            tr("`{account}` is blocked. Send `/unblock {account}` first.", account=account)
        )


def _name_of(tx: Tx, account: AccountId) -> str:
    record = people.get(tx, account)
    return record.name if record else ""
