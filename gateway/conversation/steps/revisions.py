"""Applies the edits and deletions that people make on the platform."""

from agent_core.archive.usage import BACKGROUND
from agent_core.deletion import edits
from agent_core.deletion.transaction import Step
from agent_core.durations import HOUR
from common.i18n import tr
from common.ids import AccountId
from gateway.access.actor import Role
from gateway.conversation.batch.context import Request
from gateway.conversation.steps.verdict import Halt
from gateway.queues.items import Outgoing


async def apply_edit(request: Request) -> list[Outgoing]:
    """Store a message's new text. Its author pays for the summaries that are written again."""
    item = request.batch.main_item
    echoes = await request.deps.archive.read(edits.plan_edit, item.key, item.message.text)
    await _apply(
        request,
        lambda deletion: edits.edit_message(deletion, item.key, item.message.text, echoes),
        payer=request.actor.account,
    )
    return []


async def apply_deletion(request: Request) -> list[Outgoing]:
    """Delete a batch's messages. A moderator may have done that, so their authors do not pay."""
    await _delete(request, payer=BACKGROUND)
    return []


async def refuse_edit(request: Request, halt: Halt) -> list[Outgoing]:
    """Delete the message of an edit that failed a check.

    The new words may not come in, and the old ones are no longer what their author says.
    """
    await _delete(request, payer=request.actor.account)
    state = request.deps.state
    is_owed_reason = halt.reply and request.actor.role >= Role.MEMBER
    if is_owed_reason and await state.cache.set_if_absent(f"edit:{request.actor.account}", HOUR):
        notice = tr(
            "I couldn't apply your edit, so I've forgotten that message instead. {reason}",
            reason=halt.reply,
        )
        key = f"edit:{request.batch.entries[0].id}"
        await state.mailboxes.tell(request.message.sender, key, notice)
    return []


async def _delete(request: Request, payer: AccountId) -> None:
    keys = [item.key for item in request.batch.items]
    echoes = await request.deps.archive.read(edits.plan_deletions, keys)
    await _apply(request, lambda deletion: edits.delete_messages(deletion, keys, echoes), payer)


async def _apply(request: Request, change: Step, payer: AccountId) -> None:
    cleanup = request.deps.cleanup
    await cleanup.delete(change, urgent=False, fence=request.actor.fence, payer=payer)
    keys = [item.key for item in request.batch.items]
    await cleanup.drop_windows_showing(request.actor.audience.own_places, keys)
