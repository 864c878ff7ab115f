"""/link and /unlink."""

from common.i18n import tr
from gateway.commands.context import CommandContext
from gateway.services.linking import linked_notice


async def link(context: CommandContext) -> str:
    """Take the next step in linking two accounts, or unlink this one."""
    links = context.services.links
    actor = context.actor
    argument = context.arguments.lower()
    if argument == "off" or context.command.name == "unlink":
        if not await links.unlink(actor):
            return tr("This account is not linked to any other.")
        return tr(
            "This account is no longer linked. It keeps what was said here, and no longer shares "
            "your other accounts' memory."
        )
    if argument == "yes":
        return linked_notice(actor.account, await links.confirm(actor, context.subject))
    if argument == "no":
        await links.decline(actor, context.subject)
        return tr("I haven't linked the accounts.")
    if argument:
        await links.present_code(actor, argument, context.message.sender.name)
        return tr("Nearly there: confirm with `/link yes` from your first account.")
    return tr(
        "Within ten minutes, send me `/link {code}` directly from your other account.",
        code=await links.issue_code(actor),
    )
