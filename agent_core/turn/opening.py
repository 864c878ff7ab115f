"""Builds the user message that opens a turn.

It has, in this order: what is recalled, the knowledge that matches, what else was said in the chat,
the speaker's files, and their own words.
"""

import asyncio

from agent_core import tags, tokens
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.sources import Source
from agent_core.memory.background import RecallQuery
from agent_core.memory.recall import Recalled
from agent_core.model.blocks import FilesReference, TextBlock, text_block
from agent_core.prompt import silence
from agent_core.text import strip_unstorable
from agent_core.turn.context import TurnContext
from agent_core.turn.request import QuotedMessage
from agent_core.turn.window import Window, WindowEntry

MAX_OVERHEARD = 60  # messages since the last turn; search finds the earlier ones
OVERHEARD_TOKENS = 4200  # for all of them
QUOTE_TOKENS = 560  # for each
_SCHEDULED = (
    "The speaker scheduled the next message as a task, and its time has come. Carry it out now, "
    f"without asking questions, since they may be away. {silence.IN_A_TASK}"
)
_NOT_CALLED = "does not mention you, and may be meant for somebody else"


async def build_opening(context: TurnContext, window: Window) -> WindowEntry:
    """Return the entry that opens this turn."""
    zone = context.state.zone
    recalled = await _recall(context, window)
    knowledge = await _find_knowledge(context, window)
    overheard = await _overheard(context, window)
    files = await _keep_files(context)

    already_there = window.shown | {message.key for message in overheard}
    quotes = context.request.quoted
    news = [quote for quote in quotes if quote.has_files or quote.key not in already_there]
    earlier = [quote for quote in news if not quote.replied_to]
    replied_to = [quote for quote in quotes if quote.replied_to]
    surroundings = [
        *(_format_quote(quote, zone) for quote in earlier),
        *(tags.excerpt(message, zone, QUOTE_TOKENS) for message in overheard),
        *(_format_quote(quote, zone) for quote in replied_to),
    ]

    given = [*_as_blocks([recalled.text]), *_as_blocks([knowledge.text]), *_as_blocks(surroundings)]

    ids = [message.id for message in overheard] + context.state.input_ids
    next_id = context.state.newest_id + 1  # for a turn that stores nothing
    return WindowEntry(
        role="user",
        turn=context.request.turn,
        content=[*given, *files, *_as_blocks(_own_words(context))],
        context_blocks=len(given),
        quotes_chat=bool(surroundings),
        first_id=min(ids, default=next_id),
        last_id=max(ids, default=next_id),
        shown=[
            *recalled.keys,
            *knowledge.keys,
            *(message.key for message in overheard),
            *(quote.key for quote in earlier + replied_to),
        ],
        sources=[*context.memory.given.take(), *map(Source.of_message, overheard)],
        references=context.memory.knowledge.take_references(),
    )


async def _recall(context: TurnContext, window: Window) -> Recalled:
    query = RecallQuery(
        session=context.state.session,
        speaker=context.speaker_label,
        text="\n".join(message.text for message in context.request.inputs),
        zone=context.state.zone,
        turns_so_far=len(window.turns()),
        window_starts_after=window.head.starts_after,
        shown=window.shown,
    )
    return await context.memory.recall.gather(query, context.settings.memory.recall_tokens)


async def _find_knowledge(context: TurnContext, window: Window) -> Recalled:
    if context.knowledge_sites is None:
        return Recalled("", [])
    request = context.request
    # "Can you help them?" is about the message that it replies to.
    asked_about = [quote.text for quote in request.quoted if quote.replied_to and quote.author]
    own_words = "\n".join(message.text for message in request.inputs)
    budget = context.settings.memory.knowledge_tokens
    for text in (own_words, *asked_about):
        found = await context.memory.knowledge.related(text, budget, window.shown)
        if found.text:
            break
    return found


async def _overheard(context: TurnContext, window: Window) -> list[ArchivedMessage]:
    """Return the newest of the messages that the bot only listened to, as many as fit."""
    if context.memory.audience.is_direct:
        return []
    # A task that stayed silent has stored nothing, so the id that it took may be a message's now.
    after = max(window.seen_through - 1, window.head.starts_after)
    recent = await context.memory.history.last_messages(
        context.state.session.id, after=after, limit=MAX_OVERHEARD
    )
    shown = window.shown
    overheard = [message for message in recent if not message.turn and message.key not in shown]
    texts = [tags.excerpt(message, context.state.zone, QUOTE_TOKENS) for message in overheard]
    return overheard[tokens.start_of_last_fitting(texts, OVERHEARD_TOKENS) :]


async def _keep_files(context: TurnContext) -> list[FilesReference]:
    """Store the speaker's files with the session, and return the blocks that stand for them."""
    inputs = context.request.inputs

    def keep() -> list[FilesReference]:
        references = []
        for message in inputs:
            if message.files:
                context.files.keep(message.key, message.files)
            references += context.files.references(message.key)
        return references

    may_have_files = context.request.is_retry or any(message.files for message in inputs)
    return await asyncio.to_thread(keep) if may_have_files else []


def _own_words(context: TurnContext) -> list[str]:
    lines = [_SCHEDULED] if context.request.scheduled else []
    situation = context.request.situation
    for message in context.request.inputs:
        when = tags.format_time(message.at, context.state.zone)
        framed = tags.spoken(
            context.speaker_label,
            when,
            message.text,
            direct=context.memory.audience.is_direct,
            role=situation.role,
            app_language=situation.language,
            note="" if situation.is_called else _NOT_CALLED,
        )
        lines.append(framed)
    return lines


def _format_quote(quote: QuotedMessage, zone: str | None) -> str:
    return tags.tag(
        "quoted",
        tags.escape_tags(quote.text),
        by=tags.speaker_label(quote.name, quote.author) if quote.author else tags.ASSISTANT_LABEL,
        at=tags.format_time(quote.at, zone) if quote.at else "",
        note="the message being replied to" if quote.replied_to else "",
    )


def _as_blocks(lines: list[str]) -> list[TextBlock]:
    """Return the lines as one block, or as none if they are empty, which the API refuses."""
    text = "\n".join(lines)
    return [text_block(strip_unstorable(text))] if text else []
