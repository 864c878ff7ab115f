"""Asks the speaker a yes-or-no question in the middle of their turn, such as for an MCP tool."""

import hashlib
import json
import time
from dataclasses import dataclass, replace

from adapters import registry
from adapters.messages import Chat, Command
from agent_core.model.blocks import ToolUseBlock
from common.i18n import join, tr
from common.languages import read_answer
from gateway.access import roles
from gateway.access.actor import Role
from gateway.conversation.batch.context import BatchContext
from gateway.conversation.turn.preview import Preview, notifying
from gateway.queues.buttons import ButtonSet, Choice
from gateway.queues.items import Incoming, Outgoing
from gateway.queues.mailboxes import InboxEntry

APPROVAL_SECONDS = 300
# These are no chat commands. The turn that asked takes them out of the inbox itself.
_ALLOW = Choice(tr("Allow"), Command("approve"), "primary")
_DENY = Choice(tr("Don't allow"), Command("deny"))


@dataclass(frozen=True)
class Approval:
    """Puts questions for one turn. The answer does not queue behind the turn, as others do."""

    batch: BatchContext
    preview: Preview

    async def ask(self, call: ToolUseBlock, question: str) -> bool:
        """Send a question, and return whether the speaker's press or next message is a yes."""
        batch = self.batch
        buttons = ButtonSet(
            (_ALLOW, _DENY), subject=self._subject_of(call), during=batch.main_item.key
        )
        async with self.preview.updating:
            written_before = set(batch.mailbox.inbox)
            if not self._find_answer(buttons, written_before):  # else pressed during a restart
                written_before = await self._put(question, buttons)
            answer = await self._wait_for_answer(buttons, written_before)
        await batch.deps.state.buttons.remove(buttons, batch.main_item.message.sender.account)
        return answer and await self._still_has_access()

    async def _still_has_access(self) -> bool:
        """An answer skips the inbox's checks, and the speaker may have been blocked meanwhile."""
        deps = self.batch.deps
        speaker = await deps.archive.read(roles.identify, self.batch.main_item.message, deps.config)
        return speaker.role >= Role.MEMBER

    def _subject_of(self, call: ToolUseBlock) -> str:
        """Return a name for the question about a call. A crash changes its words, but not this.

        Once it has been answered the call may have run, so a later question has another name.
        """
        parts = (self.batch.main_item.key, self.batch.attempt.answered, call)
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    async def _put(self, question: str, buttons: ButtonSet) -> set[str]:
        """Send the question, and return the ids of the inbox entries that came before it."""
        batch = self.batch
        if batch.target.reply_token:  # its "thinking" can only be edited, which notifies nobody
            await self._queue(batch.reply(tr("I need your approval first.")))
        chat = batch.main_item.message.chat
        reply = batch.reply(join("\n\n", [question, _how_to_answer(chat)]))
        reply = replace(reply, target=replace(batch.target, pings=not chat.direct), buttons=buttons)
        reply = await notifying(batch, reply)
        delivered = batch.mailbox.watch_delivery(reply)
        await self._queue(reply)
        return await delivered

    async def _queue(self, reply: Outgoing) -> None:
        """Send a message, below which the turn's reply starts afresh."""
        batch = self.batch
        await batch.mailbox.queue_reply(reply)
        batch.attempt.questions += 1
        batch.attempt.preview = ""
        await batch.save_attempt()

    async def _wait_for_answer(self, buttons: ButtonSet, written_before: set[str]) -> bool:
        deadline = time.monotonic() + APPROVAL_SECONDS
        while time.monotonic() < deadline:
            if found := self._find_answer(buttons, written_before):
                return await self._take_answer(*found)
            await self.batch.mailbox.wait_for_refresh()
        return False

    def _find_answer(
        self, buttons: ButtonSet, written_before: set[str]
    ) -> tuple[InboxEntry, Incoming] | None:
        """Return a press of this question's buttons, or else the speaker's next message."""
        speaker = self.batch.main_item.message.sender.account
        for entry in self.batch.mailbox.inbox.values():
            item = entry.item
            if not isinstance(item, Incoming) or item.message.sender.account != speaker:
                continue
            if item.pressed:
                if item.pressed.subject == buttons.subject:
                    return entry, item
            elif item.kind == "ask" and entry.id not in written_before:
                return entry, item
        return None

    async def _take_answer(self, entry: InboxEntry, item: Incoming) -> bool:
        """A message that is neither yes nor no counts as no, and stays in the inbox."""
        batch = self.batch
        message = item.message
        answer = message.command == _ALLOW.command if item.pressed else read_answer(message.text)
        if answer is not None:
            batch.attempt.answered += 1
            if not item.pressed:
                batch.attempt.answers = message.id
            await batch.save_attempt()
            await batch.mailbox.finish([entry])
        return bool(answer)


def _how_to_answer(chat: Chat) -> str:
    """Say how to type an answer that arrives in the conversation of the turn that waits."""
    if chat.direct:
        return tr("Answer yes or no.")
    ask_command = registry.describe(chat.platform).ask_command
    if ask_command and not chat.thread:
        return tr("Answer with `{ask} yes` or `{ask} no`.", ask=ask_command)
    return tr("Reply to me with yes or no.")
