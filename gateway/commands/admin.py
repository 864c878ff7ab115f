"""/allow and /model."""

from adapters.messages import Command
from common.i18n import compose, tr
from common.names import quote_name
from gateway.access.pairing import decision_buttons
from gateway.commands.context import CommandContext
from gateway.commands.layout import section
from gateway.commands.naming import checked_account, with_any_doubt
from gateway.conversation.batch.dependencies import CommandReply
from gateway.queues.buttons import Choice

_WAITING_SHOWN = 30
_WAITING_WITH_BUTTONS = 6


async def allow(context: CommandContext) -> str | CommandReply:
    """Let somebody in or, with nobody named, list those who are waiting."""
    if context.arguments or context.message.reply_to:
        return await let_in(context, context.arguments)

    waiting = await context.services.members.list_waiting(context.actor)
    if not waiting:
        return tr("Nobody is waiting. To let somebody in, send `/allow ID`.")
    lines = [
        compose("{name}: `/allow {account}`", name=quote_name(record.name), account=record.account)
        for record in waiting[-_WAITING_SHOWN:]
    ]
    # A label has the id, since a stranger can give themselves anybody's name.
    choices = [
        Choice(tr("Allow {account}", account=record.account), Command("allow", record.account))
        for record in waiting[-_WAITING_WITH_BUTTONS:]
    ]
    text = section(tr("Waiting ({count})", count=len(waiting)), lines)
    return CommandReply(text, private=True, buttons=decision_buttons(*choices))


async def let_in(context: CommandContext, typed: str) -> str:
    """Let in the person who is named or replied to, and lift all their blocks."""
    named = await checked_account(context, typed)
    await context.services.members.let_in(context.actor, named, expected=context.subject)
    return with_any_doubt(tr("`{account}` can now talk to me.", account=named.account), named)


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
