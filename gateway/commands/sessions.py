"""/new, /incognito, /stop, /undo, /retry and /compress."""

from common.i18n import tr
from gateway.commands.context import CommandContext
from gateway.conversation.batch.dependencies import RetryTurn
from gateway.services.sessions import CompressionOutcome

_COMPRESSION_REPLIES: dict[CompressionOutcome, str] = {
    "compressed": tr(
        "I've replaced this session's earlier messages with a summary. I can still search them."
    ),
    "nothing to compress": tr("There is nothing to compress yet."),
    "changed meanwhile": tr("The session changed meanwhile, so I've left it as it is."),
}


async def new(context: CommandContext) -> str:
    """Start a fresh session."""
    ended = await context.services.sessions.start_new(context.actor, context.conversation)
    if ended and ended.incognito:
        return tr("Incognito is over, and nothing of it is kept. This is a fresh session.")
    return tr("This is a fresh session. I still remember the earlier ones.")


async def incognito(context: CommandContext) -> str:
    """Start or end a session that leaves no memory."""
    sessions = context.services.sessions
    if context.subcommand in ("off", "stop", "end"):
        if await sessions.is_incognito(context.actor, context.conversation):
            return await new(context)
        return tr("This session is not incognito.")
    await sessions.start_incognito(context.actor, context.conversation)
    return tr(
        "Incognito: I'll keep nothing of this session. It ends with /new, or when you haven't "
        "written for a while."
    )


async def stop(context: CommandContext) -> str:
    """Answer a /stop that found no turn. One that finds a turn never gets this far."""
    if not context.message.addressed:  # it was most likely meant for another bot
        return ""
    return tr("I'm not writing a reply to you, so there is nothing to stop.")


async def undo(context: CommandContext) -> str:
    """Take back one's last exchange."""
    await context.services.sessions.undo(context.actor, context.conversation)
    return tr("I've taken back your last message and my answer, in my memory too.")


async def retry(context: CommandContext) -> RetryTurn:
    """Have one's last message answered again."""
    taken = await context.services.sessions.retry(context.actor, context.conversation)
    return RetryTurn(taken.turn, taken.inputs)


async def compress(context: CommandContext) -> str:
    """Shorten the session to a summary."""
    outcome = await context.services.sessions.compress(context.actor, context.conversation)
    return _COMPRESSION_REPLIES[outcome]
