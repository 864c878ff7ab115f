"""/skills."""

from adapters.messages import Command
from agent_core.skills.types import Skill
from common.i18n import tr
from gateway.access.errors import Refusal
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.conversation.batch.dependencies import CommandReply
from gateway.queues.buttons import ButtonSet, Choice
from gateway.services.skills import HOW_TO_REVIEW

_DESCRIPTION_SHOWN = 150  # characters
_REVIEW_SECONDS = 3600
_HOW_TO_USE = tr(
    "`/skills offer NAME` offers one of this chat's skills to everybody, and `/skills delete NAME` "
    "deletes it."
)


async def skills(context: CommandContext) -> str | CommandReply:
    """List, offer or delete this chat's skills. An admin also reviews the offers, privately."""
    service = context.services.skills
    actor = context.actor
    match context.subcommand:
        case "" | "list":
            return await _list_all(context)
        case "offer":
            await service.offer(actor, context.rest)
            return tr("Offered. If an admin accepts it, everybody can use it as it is now.")
        case "delete":
            await service.delete(actor, context.rest)
            return tr("Deleted.")
        case "offers":
            return CommandReply(await _list_offers(context), private=True)
        case "show":
            text = _as_code(await service.read_offer(actor, context.rest))
            return CommandReply(text, private=True, buttons=_review_buttons(context.rest))
        case "accept":
            await service.accept(actor, context.rest)
            return CommandReply(tr("Accepted. New sessions list it."), private=True)
        case "decline":
            await service.decline(actor, context.rest)
            return CommandReply(tr("Declined."), private=True)
    raise Refusal(_HOW_TO_USE)


async def _list_all(context: CommandContext) -> str:
    listing = await context.services.skills.list_all(context.actor)
    listed = paragraphs(
        section(tr("Skills for everybody"), map(_describe, listing.everybodys)),
        section(tr("Skills of this chat"), map(_describe, listing.own)),
    )
    for_admins = tr("`/skills offers` lists those that wait for an admin.")
    return paragraphs(
        listed or tr("There are no skills yet."),
        _HOW_TO_USE,
        for_admins if context.actor.is_admin else "",
    )


async def _list_offers(context: CommandContext) -> str:
    offers = await context.services.skills.waiting_offers(context.actor)
    if not offers:
        return tr("No offer is waiting.")
    lines = [
        tr("`{id}`: `{name}` from `{account}`", id=offer.id, name=offer.name, account=offer.account)
        for offer in offers
    ]
    return paragraphs(section(tr("Offers"), lines), HOW_TO_REVIEW)


def _review_buttons(offer_id: str) -> ButtonSet:
    accept = Choice(tr("Accept for everybody"), Command("skills", f"accept {offer_id}"), "primary")
    decline = Choice(tr("Decline"), Command("skills", f"decline {offer_id}"))
    return ButtonSet((accept, decline), seconds=_REVIEW_SECONDS)


def _describe(skill: Skill) -> str:
    return f"`{skill.name}`: {skill.description[:_DESCRIPTION_SHOWN]}"


def _as_code(offer: str) -> str:
    """Show an offer as code, so that no link or comment can hide a part of it from the admin."""
    indented = "\n".join(f"    {line}" for line in offer.splitlines())
    return paragraphs(tr("The offer:"), indented)
