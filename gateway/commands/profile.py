"""/profile."""

from common.i18n import tr
from common.names import code_block
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs

_HOW_TO_CHANGE = tr("`/profile TEXT` replaces it, and `/profile off` clears it.")


async def profile(context: CommandContext) -> str:
    """Show, set or clear one's profile, or accept the one that the bot has offered."""
    profiles = context.services.profiles
    actor = context.actor
    match context.arguments.lower():
        case "":
            return _describe(await profiles.get(actor))
        case "off" | "clear" | "none":
            await profiles.save(actor, "")
            return tr("Your profile is cleared.")
        case "yes":
            return _describe(await profiles.accept_offer(actor, context.subject))
        case "no":
            await profiles.decline_offer(actor, context.subject)
            return tr("Your profile stays as it is.")
    return _describe(await profiles.save(actor, context.command.arguments))


def _describe(text: str) -> str:
    if not text:
        return tr(
            "You have no profile. It is a few lines that I read in every chat where you talk to "
            "me, public ones too. For example: `/profile I'm a beginner. Answer in Japanese. Time "
            "zone Asia/Tokyo.`"
        )
    return paragraphs(
        tr("This is your profile. I read it in every chat where you talk to me, public ones too."),
        code_block(text),
        _HOW_TO_CHANGE,
    )
