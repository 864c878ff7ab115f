"""Who is making a request, and what they may do. Every service takes an actor."""

from dataclasses import dataclass
from enum import IntEnum

from adapters.registry import TERMINAL
from agent_core.archive.fences import Fence
from agent_core.archive.people import Account
from agent_core.audience import Audience, Person, Place
from common.i18n import tr
from common.ids import AccountId
from gateway.access.errors import Refusal


class Role(IntEnum):
    """What somebody may do in one chat. Each role includes those below it."""

    BLOCKED = 0
    STRANGER = 1
    MEMBER = 2
    MODERATOR = 3  # of this group, or of its community
    ADMIN = 4


@dataclass(frozen=True)
class Actor:
    """Somebody in a chat, or the operator at the command line.

    Attributes:
        audience: This chat and its speaker. `Directory` adds what a community shares with it.
        person: Their own data, for what only they will read.
        record: What the archive has on the account, if the bot has met it.
        may_write: They may change this place's notes and skills.
        fence: The lease under which their request is handled. A service's writes carry it.
    """

    role: Role
    audience: Audience
    person: Person
    record: Account | None = None
    may_write: bool = True
    fence: Fence | None = None
    has_paused_reminders: bool = False

    @property
    def account(self) -> AccountId:
        return self.person.account

    @property
    def place(self) -> Place:
        return self.audience.place

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def require(self, role: Role) -> None:
        """Raise Refusal unless the actor has at least this role."""
        if self.role >= role:
            return
        if role == Role.ADMIN:
            raise Refusal(tr("Only an admin can do that."))
        if self.place.is_direct:  # a moderator gets their lists there, and will try to answer
            raise Refusal(
                tr(
                    "Only an admin can do that here. If you are a moderator, send it in your "
                    "own group."
                )
            )
        raise Refusal(tr("Only an admin or a moderator of this group can do that."))

    def require_operator(self) -> None:
        """Raise Refusal unless this is the command line. Even an admin in a chat may not."""
        if self is not OPERATOR:
            raise Refusal(tr("Only the operator can do that, from the command line."))

    def require_direct_chat(self) -> None:
        if not self.place.is_direct:
            raise Refusal(tr("That works only in a direct chat with me."))

    def require_group(self) -> None:
        if self.place.is_direct:
            raise Refusal(tr("That works only in a group."))


_OPERATOR_PERSON = Person(AccountId(f"{TERMINAL}:local"))
OPERATOR = Actor(Role.ADMIN, _OPERATOR_PERSON.audience, _OPERATOR_PERSON)
