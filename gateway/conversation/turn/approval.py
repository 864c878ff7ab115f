"""Asks the speaker a yes-or-no question in the middle of their turn, such as for an MCP tool."""

import asyncio
import time
from dataclasses import dataclass

from common.i18n import join, tr
from gateway.conversation.batch.context import BatchContext
from gateway.conversation.turn import stop
from gateway.conversation.turn.preview import Preview
from gateway.queues.items import Incoming
from gateway.queues.mailboxes import InboxEntry
from gateway.queues.worker import wait_for

APPROVAL_SECONDS = 300
_YES = ("yes", "y", "ok", "okay", "sure", "approve", "go ahead")
_NO = ("no", "n", "nope", "deny", "cancel")


def read_answer(text: str) -> bool | None:
    """Return whether a message is a yes or a no, or None if it is neither."""
    word = text.strip(" .!/").lower()
    return word in _YES if word in _YES + _NO else None


@dataclass(frozen=True)
class Approval:
    """Puts questions for one turn. The answer does not queue behind the turn, as others do."""

    batch: BatchContext
    preview: Preview
    inbox_changed: asyncio.Event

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
            await batch.mailboxes.queue_reply(
                batch.lease, batch.reply(join("\n\n", [question, how]))
            )
            batch.attempt.questions += 1
            batch.attempt.preview = ""
            await batch.save_attempt()
            written_before = await self._deliver_outbox()
            return await self._wait_for_answer(written_before)

    async def _deliver_outbox(self) -> set[str]:
        """Send all that waits, and return the ids of the entries that came before it was out."""
        batch = self.batch
        written_before: set[str] = set()
        while True:
            snapshot = await batch.mailboxes.load(batch.lease)
            if snapshot.next_reply is None:
                return written_before
            written_before = {entry.id for entry in snapshot.inbox}
            delivery = batch.deps.delivery(batch.adapter, batch.lease, snapshot.next_reply)
            if again := await delivery.run():
                await asyncio.sleep(again.after)

    async def _wait_for_answer(self, written_before: set[str]) -> bool:
        batch = self.batch
        speaker = batch.main_item.message.sender.account
        deadline = time.monotonic() + APPROVAL_SECONDS
        while time.monotonic() < deadline:
            self.inbox_changed.clear()
            for entry in (await batch.mailboxes.load(batch.lease)).inbox:
                item = entry.item
                if entry.id in written_before or not isinstance(item, Incoming):
                    continue
                if item.kind == "ask" and item.message.sender.account == speaker:
                    return await self._take_answer(entry, item)
            await wait_for(self.inbox_changed, stop.POLL_SECONDS)
        return False

    async def _take_answer(self, entry: InboxEntry, item: Incoming) -> bool:
        """A message that is neither yes nor no counts as no, and stays in the inbox."""
        batch = self.batch
        answer = read_answer(item.message.text)
        if answer is not None:
            batch.attempt.answers = item.message.id
            await batch.save_attempt()
            await batch.mailboxes.finish(batch.lease, [entry])
        return bool(answer)
