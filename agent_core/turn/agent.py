"""Answers one turn: stores the question, brings the window up to date, and runs the tool loop."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from agent_core.archive.sessions import Session
from agent_core.archive.sources import Source
from agent_core.attachments.written import separate
from agent_core.audience import Audience
from agent_core.memory.history import Answer, SessionRules
from agent_core.memory.view import MemoryView
from agent_core.model.blocks import ToolDefinition
from agent_core.model.meter import Meter
from agent_core.prompt import layers, personality, situation
from agent_core.settings import CoreSettings
from agent_core.tools.ask_moderators import AskModeratorsTool
from agent_core.tools.base import Tool
from agent_core.tools.knowledge import KnowledgeSearchTool
from agent_core.tools.read_chat import ReadChatTool
from agent_core.tools.remind import RemindTool
from agent_core.turn import ending, fitting, hosted, journal
from agent_core.turn.citing import Citer
from agent_core.turn.context import TurnContext
from agent_core.turn.loop import ToolLoop
from agent_core.turn.opening import build_opening
from agent_core.turn.rebuilding import read_shared_layers, rebuild_window
from agent_core.turn.request import TurnRequest, TurnResult
from agent_core.turn.sharing import SharedWindow
from agent_core.turn.window import Notice, Window, WindowEntry
from common.i18n import join, tr
from common.ids import TurnId
from common.names import code_block

NOTICES: dict[Notice, str] = {
    "declined": tr("I can't help with that one."),
    "rejected": tr("Sorry, the model would not take that message. Try putting it another way."),
    "cut_off": tr("(I reached my length limit. Say “go on” for the rest.)"),
    "out_of_steps": tr(
        "(I stopped here, at my limit of steps for one reply. Say “go on” to continue.)"
    ),
    "over_budget": tr("(I stopped here, because a spending limit has been reached. See /usage.)"),
}
NO_REPLY = tr("I couldn't come up with a reply to that. Try /retry, or put it another way.")

# A window keeps the tools that it began with, unless one of these comes, goes or changes.
_TOOLS_BY_AUDIENCE = (
    AskModeratorsTool.name,
    KnowledgeSearchTool.name,
    ReadChatTool.name,
    RemindTool.name,
    # The model may refuse a hosted tool, so turning one off must reach the open sessions.
    "code_execution",
    "web_fetch",
    "web_search",
)


@dataclass(frozen=True)
class Agent:
    """The assistant. It has no memory of its own: each turn brings a view.

    Attributes:
        settings: Gives the settings as they are now, since the config can change at any time.
        bot_personality: Gives the name of the personality that is chosen for the whole bot.
        on_session_closed: Is told of a session that had to close to make way for the next.
    """

    home: Path
    meter: Meter
    settings: Callable[[], CoreSettings]
    bot_personality: Callable[[], str]
    tools: Callable[[Audience], Awaitable[list[Tool]]]
    on_session_closed: Callable[[Session], Awaitable[None]]

    async def answer(self, request: TurnRequest, memory: MemoryView) -> TurnResult:
        """Answer a request. After any failure it can be called again, and goes on where it was.

        Raises:
            ModelUnavailable: Call again later.
            Stale: Something that the turn read was removed meanwhile. Call again now.
        """
        tools = {tool.name: tool for tool in await self.tools(memory.audience)}
        async with request.windows.lock:
            context = await self._begin(request, memory, tools)
            state = context.state
            shared = SharedWindow(
                request.windows, state.session.id, request.turn, speaker=memory.audience.account
            )
            taken_over = [TurnId(message.key) for message in request.inputs]
            window = await shared.load(request.unanswered, taken_over)
            if window and not await _may_go_on(context, window):
                window = None
            if window and window.last_turn == request.turn:
                await self._resume(context, window, shared)
            elif state.stored_reply is not None:
                reply = separate(state.stored_reply, context.settings.agent.file_after_characters)
                return TurnResult(state.session.id, reply.text, written_files=reply.files)
            else:
                window = await self._prepare(context, window, shared)

        # Recall and the model take time, so other speakers' turns go on meanwhile.
        if window.last_turn != request.turn:
            opening = await build_opening(context, window)
            finished_steps = await journal.replay(request.journal, request.turn)
            await shared.append(window, opening, *finished_steps)
        entries = await ToolLoop(context, window, shared, self.meter).run()

        async with request.windows.lock:
            shared.require_same_log()
            return await self._finish(context, window, entries)

    def session_rules(self) -> SessionRules:
        """Return what decides, as of now, whether a session goes on."""
        return SessionRules(self.settings().session.max_age, lambda: layers.soul_hash(self.home))

    async def _begin(
        self, request: TurnRequest, memory: MemoryView, tools: dict[str, Tool]
    ) -> TurnContext:
        state = await memory.history.begin_turn(
            request.turn,
            request.speaker,
            request.inputs,
            rules=self.session_rules(),
            store_inputs=not request.scheduled,
            ended_session=request.ended_session,
        )
        if state.closed:
            await self.on_session_closed(state.closed)
        sites = await memory.knowledge.sites() if KnowledgeSearchTool.name in tools else None
        return TurnContext(request, state, memory, self.settings(), tools, sites)

    async def _prepare(
        self, context: TurnContext, window: Window | None, shared: SharedWindow
    ) -> Window:
        """Return the window for a new turn to start from, which is rebuilt if there is none."""
        if window is None:
            window = await rebuild_window(context, self.home, self._definitions(context))
            self._tidy(context, window)
            await shared.start_afresh(window)
            return window
        changed = await self._apply_new_soul(context, window)
        changed |= self._tidy(context, window)
        if changed or shared.needs_saving:
            await shared.save_while_locked(window)
        return window

    async def _apply_new_soul(self, context: TurnContext, window: Window) -> bool:
        """Take up a SOUL.md that the session has been moved to. Say whether there was one."""
        soul = context.state.session.soul
        if window.head.soul == soul:
            return False
        text = await asyncio.to_thread(read_shared_layers, context, self.home)
        window.apply_shared_layers(text, soul=soul)
        return True

    async def _resume(self, context: TurnContext, window: Window, shared: SharedWindow) -> None:
        """A turn may have waited long for the model, and new settings or tools may be the cure."""
        if window.entries[-1].final:
            return
        tools = self._definitions(context)
        names = [str(tool.get("name")) for tool in (*tools, *window.head.tools)]
        changed = window.apply_tools(tools, if_changed=names)
        changed |= self._apply_settings(context, window)
        if changed or shared.needs_saving:
            await shared.save_while_locked(window)

    def _tidy(self, context: TurnContext, window: Window) -> bool:
        """Make a window fit for a new turn. Say whether that changed anything in it."""
        session = context.state.session
        changed = window.close_abandoned_turn()
        changed |= hosted.drop_unfinished(window)
        changed |= window.apply_running_summary(session.running_summary, session.summarised_through)
        changed |= self._apply_settings(context, window)
        changed |= window.apply_tools(self._definitions(context), if_changed=_TOOLS_BY_AUDIENCE)

        # With nothing in the archive to summarise, an incognito session just lets go of its past.
        limit = context.settings.session.compress_at_tokens
        while session.incognito and window.tokens > limit and window.drop_older_half():
            window.drop_thinking()
            changed = True
        return changed

    def _apply_settings(self, context: TurnContext, window: Window) -> bool:
        settings = context.settings
        overlay = personality.choose(
            settings.agent, context.state.personality, self.bot_personality()
        )
        setting = situation.describe(
            context.request.situation,
            context.memory.audience,
            incognito=bool(context.state.session.incognito),
        )
        return window.apply_settings(
            model=settings.model.name, setting=setting, overlay=overlay.text
        )

    def _definitions(self, context: TurnContext) -> list[ToolDefinition]:
        definitions = [tool.definition() for tool in context.tools.values()]
        if self.meter.model.is_anthropic:
            definitions += hosted.definitions(context.settings.tools)
        return definitions

    async def _finish(
        self, context: TurnContext, window: Window, entries: list[WindowEntry]
    ) -> TurnResult:
        request = context.request
        session = context.state.session
        blocks = [
            block for entry in entries if entry.role == "assistant" for block in entry.content
        ]
        is_silent = ending.is_silent(context, entries)
        written = "" if is_silent else ending.answer_text(entries)
        citer = Citer(window, context.knowledge_sites)
        cited = "" if is_silent else citer.list_sources(written, blocks)
        tidied = citer.tidy(written)
        answer = join("\n\n", [tidied, cited])
        offered_profile = await context.memory.history.finish_turn(
            request.turn, request.speaker, context.state, _with_sources(answer, window, entries)
        )

        notice = entries[-1].notice
        reply = separate(tidied, context.settings.agent.file_after_characters)
        text = join("\n\n", [reply.text, cited, NOTICES[notice] if notice else ""])
        if offered_profile:
            text = join("\n\n", [text, _offer_of(offered_profile)])
        file_ids = hosted.file_ids(blocks)
        if not is_silent:
            text = text if text or file_ids or reply.files else NO_REPLY
            text = join("\n\n", [text, fitting.describe_reductions(entries)])
        needs_compression = (
            not session.incognito
            and window.plan_cut(context.settings.session.compress_at_tokens) is not None
            and window.tokens >= session.compress_after
        )
        return TurnResult(
            session=session.id,
            text=text,
            file_ids=file_ids,
            needs_compression=needs_compression,
            written_files=reply.files,
            offers_profile=bool(offered_profile),
        )


async def _may_go_on(context: TurnContext, window: Window) -> bool:
    """Say whether a window is free of all that has been removed, or that its readers have lost."""
    if window.head.epoch != context.state.epoch:
        return False
    return await context.memory.history.may_still_show(window.sources)


def _with_sources(text: str, window: Window, entries: list[WindowEntry]) -> Answer:
    head = window.head
    in_view_after = max(head.starts_after, head.built_after)
    sources = [Source("session", "", head.session, str(in_view_after)), *head.sources]
    for entry in entries:
        sources += entry.sources
    refused = entries[-1].notice in ("declined", "rejected")
    return Answer(text, sources, in_window=window.sources, refused=refused)


def _offer_of(profile: str) -> str:
    """The model does not word this, so the person sees exactly what a yes would share."""
    return tr(
        "Shall I make this your profile? I would use it in every chat where you talk to me, "
        "public ones too.\n\n{profile}\n\nAnswer yes, or send `/profile yes`.",
        profile=code_block(profile),
    )
