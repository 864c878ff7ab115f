"""/reminders."""

from agent_core.reminders.store import describe
from common.i18n import tr
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section


async def reminders(context: CommandContext) -> str:
    """List one's reminders, or cancel one."""
    service = context.services.reminders
    if context.subcommand == "cancel":
        await service.cancel(context.actor, context.rest)
        return tr("Cancelled.")
    found = await service.list_all(context.actor)
    if not found:
        return tr("You have no reminders. Just ask me for one.")
    return paragraphs(
        section(tr("Your reminders"), map(describe, found)),
        tr("`/reminders cancel ID` cancels one."),
    )
