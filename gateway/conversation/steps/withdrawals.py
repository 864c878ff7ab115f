"""Drops the messages that were taken back, or erased, while they waited in the inbox."""

from agent_core.archive import withdrawals
from common.i18n import tr
from gateway.conversation.batch.context import Request
from gateway.conversation.steps.verdict import Halt
from gateway.queues.items import Incoming

WITHDRAWN = tr("That message was withdrawn, so I haven't answered it.")


async def check_not_withdrawn(request: Request) -> Halt | None:
    """Finish the batch's withdrawn messages. The rest stay in the inbox, for the next batch."""
    if request.kind in ("edit", "deletion"):  # only a message that is still stored has these
        return None
    batch = request.batch
    keys = [item.key for item in batch.items]
    withdrawn = await request.deps.archive.read(withdrawals.among, keys)
    if not withdrawn:
        return None
    batch.narrow(
        [
            entry
            for entry in batch.entries
            if isinstance(entry.item, Incoming) and entry.item.key in withdrawn
        ]
    )
    await request.deps.cleanup.schedule_scrub(urgent=True)
    reply_is_awaited = batch.attempt.preview or request.message.reply_token
    return Halt(WITHDRAWN if reply_is_awaited else None)
