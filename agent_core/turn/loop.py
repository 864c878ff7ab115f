"""The tool loop: ask the model, run the tools that it calls, and repeat until it has answered.

Each step is stored before the next begins, so a turn resumes where it was cut off.
"""

import asyncio
import logging
from functools import partial

from agent_core import tokens
from agent_core.archive.usage import Payer
from agent_core.model import requests
from agent_core.model.blocks import (
    ToolResultBlock,
    ToolUseBlock,
    WindowBlock,
    is_thinking,
    tool_result,
)
from agent_core.model.errors import ModelRejected, PromptTooLong, ThinkingUnbound
from agent_core.model.meter import Meter
from agent_core.model.requests import PromptMessage, Request
from agent_core.model.stream import Reply
from agent_core.permit import WritePermit
from agent_core.prompt.echo import without_recall
from agent_core.text import strip_unstorable
from agent_core.tools.base import ToolCall, ToolError
from agent_core.turn import ending, fitting, hosted, refusals
from agent_core.turn.citing import Citer
from agent_core.turn.context import TurnContext
from agent_core.turn.journal import FinishedCall, find_finished
from agent_core.turn.sharing import SharedWindow
from agent_core.turn.window import Notice, Window, WindowEntry

log = logging.getLogger(__name__)

MAX_RESULT_TOKENS = 40_000


class ToolLoop:
    """Runs one turn to its end, on a window whose last entry belongs to that turn."""

    def __init__(
        self, context: TurnContext, window: Window, shared: SharedWindow, meter: Meter
    ) -> None:
        self.request = context.request
        self._context = context
        self._window = window
        self._shared = shared
        self._meter = meter

    async def run(self) -> list[WindowEntry]:
        """Take steps until one is final, and return all the turn's entries."""
        resumed = True  # only the first step can have been cut off by a crash
        while not self._window.entries[-1].final:
            if uses := self._window.entries[-1].tool_uses:
                results: list[WindowBlock] = [await self._run_tool(use, resumed) for use in uses]
                entry = WindowEntry("user", self.request.turn, results)
                entry.sources = self._context.memory.given.take()
                entry.references = self._context.memory.knowledge.take_references()
            elif self._window.entries[-1].lacks_answer:
                entry = ending.request_for_answer(self._context)
            else:
                entry = await self._ask_model()
                self.request.progress.has_step = True
            await self._shared.append(self._window, entry)
            resumed = False
        return self._own_entries

    @property
    def _own_entries(self) -> list[WindowEntry]:
        return self._window.of_turn(self.request.turn)

    # Running tools

    async def _run_tool(self, use: ToolUseBlock, resumed: bool) -> ToolResultBlock:
        tool = self._context.tools.get(use["name"])
        if tool is None:
            return tool_result(use["id"], "That tool is not available.", failed=True)
        journal = self.request.journal
        if finished := find_finished(journal, use):
            return tool_result(use["id"], finished.result, failed=finished.failed)

        self.request.progress.local_activity = tool.activity
        failed = False
        try:
            result = await tool.run(self._call_for(use, resumed))
        except ToolError as error:
            result = str(error)
            failed = True
        log.info("Used %s%s.", tool.name, ", which refused" if failed else "")
        result = strip_unstorable(tokens.clip(result, MAX_RESULT_TOKENS))

        if tool.has_effect(use["input"], failed=failed):
            call = FinishedCall.of(use, result, failed=failed, quotes_memory=tool.quotes_memory)
            journal.calls.append(call)
            await journal.save()
        return tool_result(use["id"], result, failed=failed)

    def _call_for(self, use: ToolUseBlock, resumed: bool) -> ToolCall:
        request = self.request
        state = self._context.state
        permit = WritePermit(
            call_id=f"{state.session.id}:{use['id']}",
            session=state.session.id,
            turn=request.turn,
            incognito=bool(state.session.incognito),
            may_edit_place=request.rights.may_write,
            epoch=state.epoch,
            fence=request.speaker.fence,
        )
        return ToolCall(
            arguments=use["input"],
            memory=self._context.memory,
            permit=permit,
            approve=partial(request.approve, use),
            route=request.route,
            may_spend=request.may_spend,
            speaker_is_admin=request.rights.admin,
            resumed=resumed,
            scheduled=request.scheduled,
            last_run=request.last_run,
            is_post=request.is_post,
            origin=request.origin,
        )

    # Asking the model

    async def _ask_model(self) -> WindowEntry:
        earlier = self._own_entries
        steps_taken = sum(entry.role == "assistant" for entry in earlier)
        if steps_taken and not await self.request.may_spend():
            return self._early_end("over_budget")
        is_last_step = steps_taken + 1 >= self._context.settings.agent.max_steps
        try:
            reply = await self._send_what_fits(is_last_step)
        except ModelRejected as error:
            log.error("%s", error)
            return await self._leave_message_out("rejected")
        if reply.stop_reason == "refusal":
            return await self._leave_message_out("declined")

        entry = self._entry_for(reply, is_last_step)
        if entry.final and ending.lacks_answer(self._context, earlier, entry):
            log.info("The model ended with no answer, and is asked for it.")
            # The step is kept, since it may hold what a hosted tool has found or made.
            entry.final = False
            entry.lacks_answer = True
        return entry

    async def _send_what_fits(self, is_last_step: bool) -> Reply:
        """Send the window, with less in it each time that the API rejects it."""
        if await fitting.make_room(self._context, self._window):
            await self._save_changed_window()
        while True:
            try:
                reply = await self._send(self._window, is_last_step)
                if reply.stop_reason == "refusal":
                    return await self._send_without_others_words(is_last_step) or reply
                return reply
            except ModelRejected as error:
                if not await self._remove_likely_cause(error):
                    raise
                log.warning("%s Trying again with less.", error)

    async def _build_request(self, window: Window, is_last_step: bool) -> Request:
        head = window.head
        messages = window.messages()
        contents = [message.content for message in messages]
        if window.file_keys_by_turn:
            expanded = await asyncio.to_thread(self._context.files.expand, contents)
        else:  # there is nothing to read from the disk
            expanded = self._context.files.expand(contents)
        is_shared = not self._context.memory.audience.is_direct
        return requests.for_turn(
            self._context.settings.model,
            model=head.model,
            system=[*head.system, head.setting, head.overlay],
            tools=head.tools,
            messages=[
                PromptMessage(message.role, content)
                for message, content in zip(messages, expanded, strict=True)
            ],
            shared=len(messages) - window.count_last_turns_messages() if is_shared else 0,
            container=hosted.container_id(window.entries),
            allow_tools=not is_last_step,
            user=self._context.memory.audience.account,
        )

    async def _send(self, window: Window, is_last_step: bool) -> Reply:
        request = await self._build_request(window, is_last_step)
        progress = self.request.progress
        progress.tidy = Citer(window, self._context.knowledge_sites).tidy_unfinished

        def show(reply: Reply) -> None:
            progress.earlier_text = ending.answer_text(self._own_entries)
            progress.step = reply
            progress.local_activity = ""

        reply = await self._meter.reply(request, Payer.of(self._context.memory.audience), show)
        if reply.stop_reason == "model_context_window_exceeded":
            raise PromptTooLong("The reply did not fit the model's window.")
        return reply

    def _entry_for(self, reply: Reply, is_last_step: bool) -> WindowEntry:
        """Return a reply as an entry that the API will accept in later requests."""
        reason = reply.stop_reason
        content = [] if reason == "schema_enforcement_failed" else _cleaned(reply)
        entry = WindowEntry("assistant", self.request.turn, content, container=reply.container)

        wants_tools = reason == "tool_use" and bool(entry.tool_uses)
        goes_on = wants_tools or reason in ("pause_turn", "schema_enforcement_failed")
        entry.final = is_last_step or not goes_on
        if goes_on and is_last_step:
            entry.notice = "out_of_steps"
        elif reason == "max_tokens":
            entry.notice = "cut_off"

        calls_will_not_run = entry.notice or (entry.tool_uses and not wants_tools)
        if calls_will_not_run:
            entry.content = [block for block in entry.content if block["type"] == "text"]
        if all(is_thinking(block) for block in entry.content):
            entry.content = []
        return entry

    # When the model will not take the request

    async def _remove_likely_cause(self, error: ModelRejected) -> bool:
        """Take the next most likely cause out of the window. Return False if none is left."""
        window = self._window
        if isinstance(error, ThinkingUnbound):
            changed = window.drop_thinking()
        elif isinstance(error, PromptTooLong):
            changed = (
                await fitting.keep_only_text_of_pdfs(self._context, window)
                or window.drop_older_half()
                or await fitting.give_up_files(self._context, window)
                or window.clip_longest_text()
            )
        else:
            changed = await fitting.leave_out_suspects(self._context, window)
            changed = changed or window.reduce_to_text(except_turn=self.request.turn)
        if changed:
            await self._save_changed_window()
        return changed

    async def _send_without_others_words(self, is_last_step: bool) -> Reply | None:
        """Return the reply to a leaner window, which is then kept, or None if none is accepted."""
        for leaner in refusals.leaner_windows(self._window):
            reply = await self._send(leaner, is_last_step)
            if reply.stop_reason != "refusal":
                log.warning("The model declined something beside the message, which is left out.")
                self._window.head = leaner.head
                self._window.entries = leaner.entries
                await self._shared.save(self._window)
                return reply
        return None

    async def _leave_message_out(self, notice: Notice) -> WindowEntry:
        """End the turn without its message, which would have the later ones refused too."""
        refusals.leave_message_out(self._window)
        await self._save_changed_window()
        return self._early_end(notice)

    def _early_end(self, notice: Notice) -> WindowEntry:
        return WindowEntry("assistant", self.request.turn, [], final=True, notice=notice)

    async def _save_changed_window(self) -> None:
        self._window.drop_thinking()
        await self._shared.save(self._window)


def _cleaned(reply: Reply) -> list[WindowBlock]:
    """Return a reply's blocks without blank text, and without any echo of the recall block."""
    content: list[WindowBlock] = []
    for block in reply.content:
        if block["type"] == "text":
            block = block.copy()
            block["text"] = strip_unstorable(without_recall(block["text"]))
            if not block["text"].strip():
                continue
        content.append(block)
    return content
