"""/retract."""

from agent_core.memory.citations import Citation
from agent_core.tags import describe_time
from common.i18n import join, tr
from common.names import quote_name
from gateway.access.errors import Refusal
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section

_ORIGINALS_SHOWN = 10


async def retract(context: CommandContext) -> str:
    """Take the answer replied to, or the last one, out of memory."""
    if context.arguments:  # it may name an answer, and the last one would then be the wrong one
        raise Refusal(tr("Send /retract by itself, as a reply to the wrong answer or after it."))
    cited, originals = await context.services.retractions.retract(context.actor, context.message)
    # The answer is not quoted, since the bot may read this message back from the chat.
    done = tr(
        "I've taken my answer of {time} out of my memory. It stays in the chat until somebody "
        "deletes it.",
        time=describe_time(cited.message.at),
    )
    still_there = section(
        tr("These earlier answers say much the same, and I still recall them"),
        map(_locate, originals[:_ORIGINALS_SHOWN]),
    )
    advice = tr("If one is wrong too, reply to it with /retract.") if originals else ""
    return paragraphs(join(" ", [done, cited.link]), still_there, advice)


def _locate(cited: Citation) -> str:
    chat = quote_name(cited.chat) if cited.chat else ""
    where = join(", ", [chat, describe_time(cited.message.at)])
    return join(" ", [where, cited.link])
