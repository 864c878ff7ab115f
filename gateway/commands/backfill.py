"""/community backfill."""

from common.i18n import tr, tr_plural
from gateway.access.errors import Refusal
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs
from gateway.history.progress import Progress, describe

_USAGE = tr(
    "`/community backfill` reads the open chats' past, or goes on with that. Add `status` to see "
    "how far it is, `stop` to stop it, or `again` to read everything afresh."
)


async def backfill(context: CommandContext) -> str:
    """Have the bot read the open chats' past from the platform, or show or stop that."""
    service = context.services.backfill
    chat = context.message.chat
    match context.rest.lower():
        case "" | "again":
            return await _start(context)
        case "status":
            return _describe_state(await service.progress(context.actor, chat))
        case "stop":
            return _describe_state(await service.stop(context.actor, chat))
    raise Refusal(_USAGE)


async def _start(context: CommandContext) -> str:
    started = await context.services.backfill.start(
        context.actor, context.message.chat, afresh=bool(context.rest)
    )
    if not started.queued:
        return _describe_state(started.progress)
    begun = tr_plural(
        "I'm reading the past of {count} open chat, with its threads.",
        "I'm reading the past of {count} open chats, with their threads.",
        started.queued,
    )
    effect = tr(
        "Every member of the community will be able to ask me about it. I'll say so in the chats, "
        "and write to you when I have finished."
    )
    gaps = [
        tr("I can't read the past of `{space}`. `rapport import` can.", space=space.name)
        for space in started.left_out
    ]
    return paragraphs(begun, effect, *gaps, _USAGE)


def _describe_state(progress: Progress) -> str:
    if not progress.chats:
        return paragraphs(tr("There has been no backfill."), _USAGE)
    if progress.having("waiting"):
        state = tr("The backfill is under way.")
    elif progress.having("stopped"):
        state = tr("The backfill is stopped. What it has stored stays.")
    else:
        state = tr("The backfill has ended.")
    return paragraphs(state, describe(progress), _USAGE)
