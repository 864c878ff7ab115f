"""Asks the speaker a yes-or-no question in the middle of their turn, such as for an MCP tool."""

import time
from dataclasses import dataclass

from common.i18n import join, tr
from common.languages import read_answer
from gateway.conversation.batch.context import BatchContext
from gateway.conversation.turn.preview import Preview
from gateway.queues.items import Incoming
from gateway.queues.mailboxes import InboxEntry

APPROVAL_SECONDS = 300


@dataclass(frozen=True)
class Approval:
    """Puts questions for one turn. The answer does not queue behind the turn, as others do."""

    batch: BatchContext
    preview: Preview

    async def ask(self, question: str) -> bool:
        """Send a question, and return whether the speaker's next message is a yes.

        The question takes the preview's place, so that the reply comes after the answer.
        """
        batch = self.batch
        if batch.main_item.message.chat.direct:
            how = tr("Answer yes or no.")
        else:
            how = tr("Reply to me with yes or no.")
        async with self.preview.updating:
            reply = batch.reply(join("\n\n", [question, how]))
            delivered = batch.mailbox.watch_delivery(reply)
            await batch.mailbox.queue_reply(reply)
            batch.attempt.questions += 1
            batch.attempt.preview = ""
            await batch.save_attempt()
            return await self._wait_for_answer(written_before=await delivered)

    async def _wait_for_answer(self, written_before: set[str]) -> bool:
        mailbox = self.batch.mailbox
        speaker = self.batch.main_item.message.sender.account
        deadline = time.monotonic() + APPROVAL_SECONDS
        while time.monotonic() < deadline:
            for entry in mailbox.inbox.values():
                item = entry.item
                if entry.id in written_before or not isinstance(item, Incoming):
                    continue
                if item.kind == "ask" and item.message.sender.account == speaker:
                    return await self._take_answer(entry, item)
            await mailbox.wait_for_refresh()
        return False

    async def _take_answer(self, entry: InboxEntry, item: Incoming) -> bool:
        """A message that is neither yes nor no counts as no, and stays in the inbox."""
        batch = self.batch
        answer = read_answer(item.message.text)
        if answer is not None:
            batch.attempt.answers = item.message.id
            await batch.save_attempt()
            await batch.mailbox.finish([entry])
        return bool(answer)
