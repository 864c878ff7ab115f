"""/dashboard."""

from common.i18n import compose, tr
from gateway.access.actor import Role
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs
from gateway.queues.passes import LINK_MINUTES

_LOCAL_ONLY = tr(
    "It opens only on the computer that I run on, until my operator sets `dashboard.url`."
)
_FOR_MODERATORS = tr("If you moderate a group, send /dashboard there to get its pages too.")


async def dashboard(context: CommandContext) -> str:
    """Send a sign-in link, or sign out of every browser."""
    service = context.services.sign_in
    actor = context.actor
    if context.subcommand == "off":
        await service.sign_out_everywhere(actor)
        return tr("You are signed out of the dashboard in every browser.")
    link = await service.new_link(actor, context.message)
    may_moderate_elsewhere = actor.place.is_direct and actor.role < Role.MODERATOR
    return paragraphs(
        tr(
            "This link signs you in to the dashboard. It works once, within {minutes} minutes. "
            "Don't share it: whoever opens it can act as you.",
            minutes=LINK_MINUTES,
        ),
        compose("{link}", link=link),
        _LOCAL_ONLY if service.is_local_only() else "",
        _FOR_MODERATORS if may_moderate_elsewhere else "",
    )
