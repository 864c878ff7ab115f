"""Builds a session's window from the archive, when it is new or has been dropped."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from agent_core import tags, tokens
from agent_core.archive.messages import NO_TURN, ArchivedMessage
from agent_core.archive.note_writes import Target
from agent_core.archive.sources import Source, fingerprint
from agent_core.audience import Place
from agent_core.model.blocks import ToolDefinition, WindowBlock, text_block
from agent_core.prompt import layers
from agent_core.turn.context import TurnContext
from agent_core.turn.window import Window, WindowEntry, WindowHead
from common.ids import TurnId

_MAX_MESSAGES = 2000


async def rebuild_window(context: TurnContext, home: Path, tools: list[ToolDefinition]) -> Window:
    """Return a window with today's system prompt and the session's earlier turns."""
    session = context.state.session
    archived = await context.memory.history.last_messages(
        session.id, after=session.summarised_through, limit=_MAX_MESSAGES
    )
    left_out = {NO_TURN, context.request.turn, *_turns_under_way(archived, context)}
    earlier = [message for message in archived if message.turn not in left_out]
    budget = 2 * context.settings.session.compress_at_tokens
    start = tokens.start_of_last_fitting([message.text for message in earlier], budget)
    starts_after = earlier[start - 1].id if start else session.summarised_through
    before_window = await _messages_through(context, starts_after)

    def read_files() -> Window:
        notes = context.memory.notes.read()
        head = WindowHead(
            session=session.id,
            epoch=context.state.epoch,
            system=_system_prompt(context, home, notes),
            tools=tools,
            soul=session.soul,
            running_summary=session.running_summary,
            summarised_through=session.summarised_through,
            starts_after=starts_after,
            built_after=context.state.newest_id,
            sources=[*context.state.sources, *_sources_of(notes, session.place)],
            earlier_files=[one.key for one in before_window if context.files.references(one.key)],
        )
        return Window(head, _entries_of(earlier[start:], context))

    return await asyncio.to_thread(read_files)


async def _messages_through(context: TurnContext, last_id: int) -> list[ArchivedMessage]:
    """Return what people said in the session up to a message."""
    if not last_id:
        return []
    session = context.state.session.id
    archived = await context.memory.history.last_messages(session, after=0, limit=_MAX_MESSAGES)
    return [message for message in archived if message.id <= last_id and message.role == "user"]


def _turns_under_way(archived: list[ArchivedMessage], context: TurnContext) -> set[TurnId]:
    """Return the other speakers' turns that have no answer yet. Each adds itself when it ends."""
    unanswered = context.request.unanswered()
    begun = {message.turn for message in archived if message.key in unanswered}
    return begun - {message.turn for message in archived if message.role == "assistant"}


def read_shared_layers(context: TurnContext, home: Path) -> str:
    """Return the part of today's system prompt that is the same for everybody."""
    skills = context.memory.skills.shared()
    command_prefix = context.request.situation.command_prefix
    return layers.joined(layers.shared(home, context.settings.agent, skills, command_prefix))


def _system_prompt(
    context: TurnContext, home: Path, notes: Mapping[Target, list[str]]
) -> list[str]:
    memory = context.memory
    local = layers.local(home, memory.audience.place, notes, memory.skills.local())
    return [read_shared_layers(context, home), layers.joined(local)]


def _sources_of(notes: Mapping[Target, list[str]], place: Place) -> list[Source]:
    fingerprints = [fingerprint(entry) for entries in notes.values() for entry in entries]
    return [Source("notes", place, version=" ".join(fingerprints))] if fingerprints else []


def _entries_of(archived: list[ArchivedMessage], context: TurnContext) -> list[WindowEntry]:
    exchanges: dict[TurnId, list[ArchivedMessage]] = {}
    for message in archived:  # those of turns that ran side by side are interleaved
        exchanges.setdefault(message.turn, []).append(message)

    entries = []
    for turn, exchange in exchanges.items():
        for message in exchange:
            entry = WindowEntry(
                role=message.role,
                turn=turn,
                content=_content_of(message, context),
                first_id=exchange[0].id,
                last_id=exchange[-1].id,
                final=message.role == "assistant",
                is_rebuilt=True,
            )
            entries.append(entry)
    return entries


def _content_of(message: ArchivedMessage, context: TurnContext) -> list[WindowBlock]:
    if message.role == "assistant":
        return [text_block(message.text)] if message.text.strip() else []
    text = tags.spoken(
        tags.speaker_label(message.name, message.account),
        tags.format_time(message.at, context.state.zone),
        message.text,
        direct=message.place.is_direct,
    )
    return [*context.files.references(message.key), text_block(text)]
