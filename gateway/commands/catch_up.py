"""/catchup."""

from agent_core.memory.catch_up import references
from agent_core.memory.catch_up.backlog import Backlog
from agent_core.tags import describe_time
from common.i18n import Reader, compose, for_reader, render, tr, tr_plural
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.conversation.batch.dependencies import CommandReply, Defer
from gateway.services.catching_up import CatchUp

READING = tr("That's a lot to read. I'm on it, and will write to you directly in a few minutes.")


async def catch_up(context: CommandContext) -> CommandReply | Defer:
    """Tell somebody what they missed."""
    service = context.services.catching_up
    missed = await service.read(context.actor, context.message, context.arguments)
    if missed.is_long and not context.is_deferred:
        return Defer(READING)

    backlog = missed.backlog
    result = await service.condense(context.actor, context.message, backlog)
    text = paragraphs(
        _heading(backlog),
        _with_links(result, backlog.zone),
        section(tr("What may be missing"), result.left_out + missed.never_heard),
    )
    return CommandReply(text, private=True, marks=result.marks)


def _heading(backlog: Backlog) -> str:
    with_news = [part for part in backlog.chats if part.items]
    parts = with_news or backlog.chats
    where = parts[0].chat.name if len(parts) == 1 else tr("{count} chats", count=len(parts))
    since = describe_time(min(part.since for part in parts), backlog.zone)
    if not with_news:
        return tr("I have heard nothing new in {where} since {since}.", where=where, since=since)
    return tr_plural(
        "**What you missed** in {where} since {since} ({count} message)",
        "**What you missed** in {where} since {since} ({count:,} messages)",
        sum(len(part.messages) + part.past_bound for part in parts),
        where=where,
        since=since,
    )


def _with_links(result: CatchUp, zone: str | None) -> str:
    """Replace each number by its message's link or, where there is none, by its time."""

    def write(number: int) -> str:
        cited = result.citations.get(number)
        if cited is None:
            return tr("(from a summary)")
        return cited.link or compose("({time})", time=describe_time(cited.message.at, zone))

    def write_for(reader: Reader) -> str:
        return references.replace(result.digest.text, lambda number: render(write(number), reader))

    return for_reader(write_for)
