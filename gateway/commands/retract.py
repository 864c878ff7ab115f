"""/retract."""

from adapters.registry import with_reply_hint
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
    platform = context.message.chat.platform
    if context.arguments:  # it may name an answer, and the last one would then be the wrong one
        usage = tr("Send /retract by itself, as a reply to the wrong answer or after it.")
        raise Refusal(with_reply_hint(usage, platform))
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
    advice = with_reply_hint(tr("If one is wrong too, reply to it with /retract."), platform)
    return paragraphs(join(" ", [done, cited.link]), still_there, advice if originals else "")


def _locate(cited: Citation) -> str:
    chat = quote_name(cited.chat) if cited.chat else ""
    where = join(", ", [chat, describe_time(cited.message.at)])
    return join(" ", [where, cited.link])
