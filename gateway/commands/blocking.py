"""/block and /unblock."""

from common.i18n import compose, join, tr
from common.names import quote_name
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.commands.naming import (
    checked_account,
    describe_person,
    describe_scope,
    named_account,
    split_last,
    with_any_doubt,
)
from gateway.services.blocks import Blocked

_SHOWN = 100


async def block(context: CommandContext) -> str:
    """Shut somebody out: of the whole bot if an admin asks, and otherwise of this community."""
    typed, is_local = _parse(context)
    named = await checked_account(context, typed)
    account = named.account
    if not is_local:
        await context.services.members.set_standing(
            context.actor, account, "blocked", expected=context.subject
        )
        done = tr("`{account}` is blocked. `/allow` with that id undoes it.", account=account)
        return with_any_doubt(done, named)
    scope = await context.services.blocks.block(context.actor, context.message.chat, account)
    done = tr(
        "`{account}` is blocked in {scope}. I no longer answer them, hear them or recall their "
        "words there. `/unblock {account}` there undoes it.",
        account=account,
        scope=describe_scope(scope, context.message.chat),
    )
    return with_any_doubt(done, named)


async def unblock(context: CommandContext) -> str:
    """Lift a block or, with nobody named, list those who are blocked."""
    typed, is_local = _parse(context)
    if not (typed or context.message.reply_to):
        return await _list(context)
    blocks = context.services.blocks
    account = await named_account(context, typed)
    if not is_local:
        await blocks.unblock_everywhere(context.actor, account)
        return tr(
            "`{account}` is no longer blocked anywhere. If no allowlist has them, "
            "`/allow {account}` lets them in.",
            account=account,
        )
    scope = await blocks.unblock(context.actor, context.message.chat, account)
    return tr(
        "`{account}` is no longer blocked in {scope}.",
        account=account,
        scope=describe_scope(scope, context.message.chat),
    )


def _parse(context: CommandContext) -> tuple[str, bool]:
    """Return who is named, and whether only this community or group is meant."""
    typed, here = split_last(context.arguments, "here")
    return typed, here or not context.actor.is_admin


async def _list(context: CommandContext) -> str:
    found = await context.services.blocks.list_all(context.actor, context.message.chat)
    if not found:
        return tr("Nobody is blocked.")
    lines = [_line(blocked, is_direct=context.message.chat.direct) for blocked in found[-_SHOWN:]]
    return paragraphs(
        section(tr("Blocked ({count})", count=len(found)), lines),
        tr("`/unblock ID` lifts a block."),
    )


def _line(blocked: Blocked, *, is_direct: bool) -> str:
    if not blocked.areas:
        where = tr("bot-wide")
    elif is_direct:
        where = join(", ", map(quote_name, blocked.areas))
    else:
        where = tr("here")
    return compose(
        "{person}: {details}",
        person=describe_person(blocked.account, blocked.name),
        details=join(", ", [where, tr("by `{account}`", account=blocked.by) if blocked.by else ""]),
    )
