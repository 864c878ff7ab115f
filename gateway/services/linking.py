"""Links a person's accounts, so that their direct chats read each other's memory.

The first account gets a code, the second presents it, and the first confirms.
"""

import time
from dataclasses import dataclass

from adapters.messages import Command, Sender
from agent_core.archive import people
from agent_core.deletion.transaction import Deletion
from common.i18n import tr
from common.ids import AccountId
from common.names import quote_name
from gateway.access import codes
from gateway.access.actor import Actor
from gateway.access.errors import Refusal, require_same_offer
from gateway.cleanup import Cleanup
from gateway.queues.buttons import ButtonSet, Choice
from gateway.queues.state import RedisState

CODE_SECONDS = 600
MAX_ACCOUNTS = 8

_CHOICES = (
    Choice(tr("Yes, link them"), Command("link", "yes"), "primary"),
    Choice(tr("That isn't me"), Command("link", "no")),
)


def linked_notice(first: AccountId, second: AccountId) -> str:
    """Return what both accounts are told once they are linked."""
    return tr(
        "Your accounts `{first}` and `{second}` are linked. Send `/link off` to unlink them.",
        first=first,
        second=second,
    )


@dataclass(frozen=True)
class LinkService:
    """Links and unlinks accounts. Every step must be taken in a direct chat."""

    state: RedisState
    cleanup: Cleanup

    async def issue_code(self, actor: Actor) -> str:
        """Return a code for the actor to present from their other account."""
        actor.require_direct_chat()
        code = codes.new_code()
        await self.state.cache.set(f"link-code:{code}", actor.account, CODE_SECONDS)
        return code

    async def present_code(self, actor: Actor, typed: str, name: str) -> None:
        """Use up a code, and ask the account that it was issued to for a confirmation."""
        code = codes.parse_code(typed)
        # It is used up in a group too, since whoever has read it there must not be able to use it.
        issued_to = await self.state.cache.pop(f"link-code:{code}") if code else None
        actor.require_direct_chat()
        if issued_to is None or issued_to == actor.account:
            raise Refusal(
                tr("That code is not valid here. Send `/link` from your first account for one.")
            )
        await self.state.cache.set(f"link-asked:{issued_to}", actor.account, CODE_SECONDS)
        question = tr(
            "{name} (`{account}`) wants to read and share your memory. If that is you, send "
            "`/link yes`.",
            name=quote_name(name),
            account=actor.account,
        )
        first = Sender.from_account(issued_to)
        buttons = ButtonSet(_CHOICES, subject=actor.account, seconds=CODE_SECONDS)
        await self.state.mailboxes.tell(first, f"link:{code}", question, buttons=buttons)

    async def decline(self, actor: Actor, expected: str = "") -> None:
        """Turn down the account that presented the actor's code. `expected` is as in `confirm`."""
        actor.require_direct_chat()
        require_same_offer(expected, await self.state.cache.get(f"link-asked:{actor.account}"))
        await self.state.cache.pop(f"link-asked:{actor.account}")

    async def confirm(self, actor: Actor, expected: str = "") -> AccountId:
        """Link the actor with the account that presented their code, and return that account.

        If an account is `expected`, it must be that one.
        """
        actor.require_direct_chat()
        asking = await self.state.cache.get(f"link-asked:{actor.account}")
        require_same_offer(expected, asking)
        if asking is None:
            raise Refusal(tr("Nobody is waiting to be linked with you. Start with `/link`."))
        second = AccountId(asking)

        def link(deletion: Deletion) -> None:
            people.link(deletion.tx, actor.account, second)
            if len(people.person_of(deletion.tx, second).accounts) > MAX_ACCOUNTS:
                raise Refusal(
                    tr("One person can link at most {count} accounts.", count=MAX_ACCOUNTS)
                )
            deletion.invalidate([actor.place])  # so that their open sessions get each other's notes

        await self.cleanup.delete(link, urgent=False, fence=actor.fence)
        await self.state.cache.pop(f"link-asked:{actor.account}")
        notice = linked_notice(actor.account, second)
        key = f"linked:{time.time_ns()}"
        await self.state.mailboxes.tell(Sender.from_account(second), key, notice)
        return second

    async def unlink(self, actor: Actor) -> bool:
        """Make the actor's account stand alone. Return False if it did already."""
        actor.require_direct_chat()
        if not actor.person.linked:
            return False

        def unlink(deletion: Deletion) -> None:
            deletion.invalidate(actor.person.places)
            people.unlink(deletion.tx, actor.account)

        await self.cleanup.delete(unlink, urgent=False, fence=actor.fence)
        return True
