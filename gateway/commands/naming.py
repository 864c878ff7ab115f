"""Reads whom a command is about, and names people and scopes in its reply."""

from adapters.messages import Chat
from agent_core.audience import Place
from common.i18n import compose, join, tr
from common.ids import AccountId
from common.names import quote_name
from gateway.access.places import channel_place
from gateway.commands.context import CommandContext
from gateway.services.members import CheckedAccount


async def named_account(context: CommandContext, typed: str) -> AccountId:
    """Return the account that is typed, or else the author of the message replied to."""
    quote = context.message.reply_to
    replied_to = quote.sender.account if quote and not quote.from_assistant else ""
    return await context.services.members.resolve(context.actor, typed or replied_to)


async def checked_account(context: CommandContext, typed: str) -> CheckedAccount:
    """Like `named_account`, for a command that would otherwise take any id at its word."""
    account = await named_account(context, typed)
    quote = context.message.reply_to
    if quote and not typed:
        return CheckedAccount(account, is_confirmed=True, is_bot=quote.sender.is_bot)
    return await context.services.members.check(context.actor, account)


def with_any_doubt(outcome: str, named: CheckedAccount) -> str:
    """Return a command's reply, with a warning if the account may be nobody's."""
    return join(" ", [outcome, named.doubt])


def split_last(arguments: str, word: str) -> tuple[str, bool]:
    """Return the arguments without a closing word such as `here`, and whether they had it."""
    before, _, last = arguments.rpartition(" ")
    return (before, True) if last.lower() == word else (arguments, False)


def describe_person(account: AccountId, name: str) -> str:
    if not name:
        return compose("`{account}`", account=account)
    return compose("{name} (`{account}`)", name=quote_name(name), account=account)


def describe_scope(scope: Place, asked_in: Chat) -> str:
    """Name a community, or a group. Only the one that was asked in is known by its title."""
    if scope.is_community:
        return tr("the community {name}", name=quote_name(scope.community_name))
    is_here = scope == channel_place(asked_in)
    return quote_name(asked_in.title if is_here and asked_in.title else scope)
