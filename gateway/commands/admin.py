"""/allow, /block and /model."""

from agent_core.archive.people import Standing
from common.i18n import compose, tr
from common.ids import AccountId
from common.names import quote_name
from gateway.commands.context import CommandContext
from gateway.commands.layout import section

_WAITING_SHOWN = 30


async def allow(context: CommandContext) -> str:
    """Let somebody in or, with nobody named, list those who are waiting."""
    if context.arguments or context.message.reply_to:
        account = await _set_standing(context, "allowed")
        return tr("`{account}` can now talk to me.", account=account)

    waiting = await context.services.members.list_waiting(context.actor)
    if not waiting:
        return tr("Nobody is waiting. Use `/allow ID`.")
    lines = [
        compose("{name}: `/allow {account}`", name=quote_name(record.name), account=record.account)
        for record in waiting[-_WAITING_SHOWN:]
    ]
    return section(tr("Waiting ({count})", count=len(waiting)), lines)


async def block(context: CommandContext) -> str:
    """Shut somebody out."""
    account = await _set_standing(context, "blocked")
    return tr("`{account}` is blocked. `/allow` with that id undoes it.", account=account)


async def model(context: CommandContext) -> str:
    """Show the model in use, or switch it."""
    models = context.services.models
    name = context.arguments
    if not name:
        return tr(
            "The model is `{model}`. `/model NAME` switches it, bot-wide.", model=models.current()
        )
    await models.switch(context.actor, name)
    return tr("The model is now `{model}`, bot-wide, from the next message.", model=name)


async def _set_standing(context: CommandContext, standing: Standing) -> AccountId:
    """Act on the person who is named, or else on the author of the message replied to."""
    members = context.services.members
    quote = context.message.reply_to
    replied_to = quote.sender.account if quote and not quote.from_assistant else ""
    account = await members.resolve(context.actor, context.arguments or replied_to)
    await members.set_standing(context.actor, account, standing)
    return account
