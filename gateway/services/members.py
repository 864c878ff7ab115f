"""Lists the people whom the bot has met, and lets them in or shuts them out."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from adapters import registry
from adapters.base import Adapter
from adapters.errors import PlatformError, Refused
from adapters.messages import Chat, Sender
from agent_core.archive import people
from agent_core.archive.database import Database
from agent_core.archive.people import Account, Standing
from agent_core.archive.transaction import Tx
from agent_core.deletion import sharing
from agent_core.deletion.transaction import Deletion
from agent_core.text import strip_unstorable
from common.i18n import join, tr
from common.ids import AccountId
from gateway.access import blocking, roles
from gateway.access.actor import OPERATOR, Actor, Role
from gateway.access.errors import Refusal, require_same_offer
from gateway.access.places import settings_of
from gateway.cleanup import Cleanup
from gateway.communities.surveys import WAIT_SECONDS
from gateway.config.live import LiveConfig
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

_NOT_ONE_PERSON = tr(
    "That is not one person's id, and I can't find anybody by their name, so I changed nothing."
)
_FOR_MANY = tr("To let in a role, a server or a group, an admin uses /grant.")


class Member(NamedTuple):
    """An account, with its role in a direct chat."""

    account: AccountId
    name: str
    role: Role
    is_waiting: bool
    linked: tuple[AccountId, ...]


class CheckedAccount(NamedTuple):
    """An account that somebody has named, after its platform was asked about it."""

    account: AccountId
    is_confirmed: bool  # the bot has met it, or its platform knows it
    is_bot: bool = False

    @property
    def doubt(self) -> str:
        """A warning if the account may be nobody's, or else nothing."""
        if self.is_confirmed:
            return ""
        return tr("I haven't met that account, and can't tell whether it exists. Check the id.")


@dataclass(frozen=True)
class MemberService:
    """Manages who may talk to the bot. All but `resolve` and `check` is for admins.

    Attributes:
        adapters: Those that have signed in, by platform.
    """

    archive: Database
    state: RedisState
    live: LiveConfig
    cleanup: Cleanup
    adapters: Mapping[str, Adapter] = field(default_factory=dict)

    async def list_all(self, actor: Actor) -> list[Member]:
        """Return everybody whom the bot has met, oldest first."""
        actor.require(Role.ADMIN)

        def read(tx: Tx) -> list[Member]:
            return [self._as_member(tx, record) for record in people.everybody(tx)]

        return await self.archive.read(read)

    async def list_waiting(self, actor: Actor) -> list[Account]:
        """Return the strangers who have asked to be let in, oldest first."""
        actor.require(Role.ADMIN)
        return await self.archive.read(people.with_standing, "waiting")

    async def resolve(self, actor: Actor, typed: str) -> AccountId:
        """Return the account that somebody means by `telegram:101`, a mention or a bare id."""
        actor.require(Role.MODERATOR)
        account = await self.archive.read(_resolve, typed, Sender.from_account(actor.account))
        if account is not None:
            return account
        usage = tr("Name an account by its id, such as telegram:101 or slack:T01AB:U02CD.")
        if typed and actor is not OPERATOR:
            raise Refusal(join(" ", [_NOT_ONE_PERSON, usage, _FOR_MANY]))
        raise Refusal(usage)

    async def check(self, actor: Actor, account: AccountId) -> CheckedAccount:
        """Make sure that an account is somebody's, and put it in their own workspace.

        A role, a channel and a server have ids just like a person's, and a mention does not say
        which organisation somebody is from.
        """
        actor.require(Role.MODERATOR)
        record = await self.archive.read(people.get, account)
        if record and record.name:  # naming an id makes a record too, but one with no name
            return CheckedAccount(account, is_confirmed=True)
        named = Sender.from_account(account)
        adapter = self.adapters.get(named.platform)
        if adapter is None:
            return CheckedAccount(account, is_confirmed=False)
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                found = await adapter.find_person(named.id)
        except Refused:
            return CheckedAccount(account, is_confirmed=False)
        except (PlatformError, TimeoutError) as error:
            log.warning("%s did not say who %s is. %s", named.platform, account, error)
            raise Refusal(
                tr("I can't look that id up just now, so I changed nothing. Try again shortly.")
            ) from None
        if found is None:
            nobody = tr("No person has the id `{id}`, so I changed nothing.", id=named.id)
            raise Refusal(join(" ", [nobody, _FOR_MANY]))
        return CheckedAccount(found.account, is_confirmed=True, is_bot=found.is_bot)

    async def let_in(self, actor: Actor, named: CheckedAccount, *, expected: str = "") -> None:
        """Allow an account, unless it is a bot's. See `set_standing`."""
        actor.require(Role.ADMIN)
        if named.is_bot:
            raise Refusal(
                tr("`{account}` is a bot, and I never answer one.", account=named.account)
            )
        await self.set_standing(actor, named.account, "allowed", expected=expected)

    async def set_standing(
        self, actor: Actor, account: AccountId, standing: Standing, *, expected: str = ""
    ) -> None:
        """Allow or block an account, or make it an admin. Somebody who was waiting is told.

        Allowing it lifts the moderators' blocks too. If a standing is `expected`, the account must
        still have it.
        """
        actor.require(Role.ADMIN)
        if standing == "admin":
            actor.require_operator()
        sender = Sender.from_account(account)
        if sender.id in settings_of(sender.platform, self.live.current).admins:
            raise Refusal(
                tr("{account} is an admin. Change that in config.yaml first.", account=account)
            )

        def change(deletion: Deletion) -> Standing:
            tx = deletion.tx
            record = people.get(tx, account)
            before = record.standing if record else ""
            require_same_offer(expected, before)
            if before == "admin" and actor is not OPERATOR:
                raise Refusal(
                    tr(
                        "`{account}` is an admin. Send `/revoke admin {account}` first.",
                        account=account,
                    )
                )
            people.set_standing(tx, account, standing)
            if standing != "blocked":
                blocking.lift(deletion, account)
            if (before == "blocked") != (standing == "blocked"):
                sharing.apply_block(deletion, account)
            return before

        before = await self.cleanup.delete(change, urgent=False, fence=actor.fence)
        if before == "waiting" and standing != "blocked":
            welcome = tr("An admin has let you in. What's on your mind?")
            await self.state.mailboxes.tell(sender, f"welcome:{account}", welcome)

    def _as_member(self, tx: Tx, record: Account) -> Member:
        sender = Sender.from_account(record.account)
        direct_chat = Chat(sender.platform, "", direct=True)
        role = roles.role_of(tx, sender, direct_chat, self.live.current, record)
        return Member(
            account=record.account,
            name=record.name,
            role=role,
            is_waiting=role == Role.STRANGER and record.standing == "waiting",
            linked=people.linked(tx, record.account),
        )


def _resolve(tx: Tx, typed: str, asker: Sender) -> AccountId | None:
    # An id that is copied from a reply may keep its formatting.
    typed = strip_unstorable(typed).strip().strip("`")
    typed = registry.mentioned_user_id(typed) or typed
    platform, colon, rest = typed.partition(":")
    if colon:
        account = AccountId(f"{platform.lower()}:{rest}")
        return account if registry.is_account(account) or people.get(tx, account) else None
    if not registry.is_user_id(typed):
        return None

    # A bare id is taken to be on the asker's own platform, if it can be.
    # A record with no name may be a mistake, with the wrong workspace, so those come last.
    records = sorted(people.everybody(tx), key=lambda record: not record.name)
    known = [Sender.from_account(record.account) for record in records]
    namesakes = [sender for sender in known if sender.id == typed]
    beside_asker = Sender(asker.platform, typed, workspace=asker.workspace).account
    if registry.is_account(beside_asker):
        same_platform = (sender for sender in namesakes if sender.platform == asker.platform)
        return next((sender.account for sender in same_platform), beside_asker)
    return namesakes[0].account if len(namesakes) == 1 else None
