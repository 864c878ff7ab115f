"""The tool loop. Each step is stored before the next, so a turn resumes where it was cut off."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from agent_core import tokens
from agent_core.archive.messages import storable
from agent_core.model.errors import ModelRejected, PromptTooLong, ThinkingUnbound
from agent_core.model.meter import Meter
from agent_core.model.stream import Reply, text_of
from agent_core.prompt.echo import without_recall
from agent_core.settings import CoreSettings
from agent_core.tools.base import Call, Json, Tool, ToolError
from agent_core.turn import hosted
from agent_core.turn.attachments import Attachments
from agent_core.turn.question import Question
from agent_core.turn.window import ATTACHED, Entry, Window, WindowStore, text_block, tool_result

log = logging.getLogger(__name__)

MAX_RESULT_TOKENS = 40_000
DECLINED = "I can't help with that one."
CUT_OFF = "(I reached my length limit. Say “go on” for the rest.)"
OUT_OF_STEPS = "(I stopped here, at my limit of steps for one reply. Say “go on” to continue.)"
NOTHING = "I came up with no reply to that. Try /retry, or put it another way."
REJECTED = "Sorry, the model would not take that message. Try putting it another way."
_CACHED = {"cache_control": {"type": "ephemeral"}}


def words_of(entries: list[Entry]) -> str:
    """All that the assistant said in these steps: it often answers first and uses a tool after."""
    said = (text_of(entry.content) for entry in entries if entry.role == "assistant")
    return without_recall("\n\n".join(filter(None, said))).strip()


@dataclass
class Loop:
    question: Question
    window: Window
    store: WindowStore
    attachments: Attachments
    meter: Meter
    settings: CoreSettings
    tools: Mapping[str, Tool]
    make_call: Callable[[Json, bool], Call]

    async def run(self) -> list[Entry]:
        """Returns the turn's entries, the last of them final."""
        resumed, turn = True, self.question.turn
        while not (last := self.window.entries[-1]).final:
            if uses := last.tool_uses:
                entry = Entry("user", turn, [await self._use(use, resumed) for use in uses])
            else:
                entry = await self._think()
            await self.store.append(self.window.head.session, entry)
            self.window.entries.append(entry)
            resumed = False
        return self.window.of_turn(turn)

    async def _use(self, use: Json, resumed: bool) -> Json:
        tool = self.tools.get(use["name"])
        if tool is None:
            return tool_result(use, "That tool is not available.", failed=True)
        self.question.live.tool = tool.activity
        try:
            text, failed = await tool.run(self.make_call(use, resumed)), False
        except ToolError as error:
            text, failed = str(error), True
        log.info("Used %s%s.", tool.name, ", which refused" if failed else "")
        return tool_result(use, storable(tokens.clip(text, MAX_RESULT_TOKENS)), failed=failed)

    async def _think(self) -> Entry:
        live, mine = self.question.live, self.window.of_turn(self.question.turn)
        limit = self.settings.agent.max_steps
        last_step = sum(entry.role == "assistant" for entry in mine) + 1 >= limit

        def watch(reply: Reply) -> None:
            live.earlier, live.step, live.tool = words_of(mine), reply, ""

        while True:
            try:
                request = await self._request(last_step)
                reply = await self.meter.reply(request, self.question.speaker.account, watch)
                if reply.stop_reason == "model_context_window_exceeded":
                    raise PromptTooLong("The reply did not fit the model's window.")
            except ModelRejected as error:
                if await self._mend(error):
                    log.warning("%s Trying again with less.", error)
                    continue
                log.error("%s", error)
                return await self._withdraw(REJECTED)
            if reply.stop_reason == "refusal":
                return await self._withdraw(DECLINED)
            return self._entry(reply, last_step)

    async def _request(self, last_step: bool) -> Json:
        head, messages = self.window.head, self.window.messages()
        if self._files(self.window.entries):
            await asyncio.to_thread(self.attachments.expand, messages)
        shared, *own = (text_block(text) for text in (*head.system, head.overlay) if text)
        request: Json = {
            "model": head.model,
            "max_tokens": self.settings.model.max_tokens,
            "tools": head.tools,
            "system": [shared | _CACHED, *own],
            "messages": messages,
            **_CACHED,
        }
        if self.settings.model.effort != "default":
            request["output_config"] = {"effort": self.settings.model.effort}
        if sandbox := hosted.container(self.window.entries):
            request["container"] = sandbox
        if last_step:
            request["tool_choice"] = {"type": "none"}
        return request

    def _entry(self, reply: Reply, last_step: bool) -> Entry:
        entry = Entry("assistant", self.question.turn, [], container=reply.container)
        for block in reply.content:
            if block["type"] != "text":
                entry.content.append(block)
            elif (text := storable(without_recall(block["text"]))).strip():
                entry.content.append(block | {"text": text})
        reason = reply.stop_reason
        if reason == "schema_enforcement_failed":
            entry.content = []
        goes_on = reason in ("pause_turn", "schema_enforcement_failed") or (
            reason == "tool_use" and bool(entry.tool_uses)
        )
        entry.final = last_step or not goes_on
        if reason == "max_tokens" or (goes_on and last_step):
            entry.notice = OUT_OF_STEPS if goes_on else CUT_OFF
        if entry.notice or (entry.tool_uses and reason != "tool_use"):  # calls that will not run
            entry.content = [block for block in entry.content if block["type"] == "text"]
        if all("thinking" in block["type"] for block in entry.content):
            entry.content = []
        return entry

    async def _mend(self, error: ModelRejected) -> bool:
        """Take out the next most likely cause. False when there is none left."""
        window, turn = self.window, self.question.turn

        async def drop_files(entries: list[Entry]) -> bool:
            return await asyncio.to_thread(self.attachments.drop, self._files(entries))

        if isinstance(error, ThinkingUnbound):
            changed = window.drop_thinking()
        elif isinstance(error, PromptTooLong):
            changed = (
                window.drop_oldest() or await drop_files(window.entries) or window.clip_longest()
            )
        else:
            changed = (
                await drop_files(window.of_turn(turn))
                or await drop_files(window.entries)
                or window.flatten(turn)
            )
        if changed:
            await self._rewrite()
        return changed

    async def _withdraw(self, notice: str) -> Entry:
        """Left in the prompt, a message that was refused would have later ones refused too."""
        opening = self.window.of_turn(self.question.turn)[0]
        del self.window.entries[self.window.entries.index(opening) + 1 :]
        opening.content, opening.shown = [text_block("(A message was left out here.)")], []
        await self._rewrite()
        return Entry("assistant", self.question.turn, [], final=True, notice=notice)

    async def _rewrite(self) -> None:
        self.window.drop_thinking()
        await self.store.save(self.window)

    @staticmethod
    def _files(entries: list[Entry]) -> list[str]:
        return [b["key"] for entry in entries for b in entry.content if b["type"] == ATTACHED]
