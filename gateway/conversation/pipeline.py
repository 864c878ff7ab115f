"""The steps that every inbox item takes, in order: messages, edits, reminders and tasks alike.

An item is judged by what holds when it is handled, and not by what held when it was sent.
"""

from collections.abc import Awaitable, Callable

from gateway.conversation.batch.context import BatchContext, Request
from gateway.conversation.steps import (
    access,
    handlers,
    identity,
    limits,
    listening,
    posts,
    questions,
    revisions,
    withdrawals,
)
from gateway.conversation.steps.verdict import Halt
from gateway.queues.items import Kind, Outgoing

# A check returns None to let the request go on.
Check = Callable[[Request], Awaitable[Halt | None]]
Handler = Callable[[Request], Awaitable[list[Outgoing]]]

CHECKS: tuple[Check, ...] = (
    withdrawals.check_not_withdrawn,
    listening.check_still_listening,
    access.check_admin_code,
    posts.check_may_post,
    access.check_access,
    limits.check_rate,
    limits.check_budget,
)

HANDLERS: dict[Kind, Handler] = {
    "ask": handlers.answer,
    "task": handlers.carry_out,
    "reminder": handlers.send_reminder,
    "overhear": handlers.remember,
    "fragment": handlers.remember,
    "edit": revisions.apply_edit,
    "deletion": revisions.apply_deletion,
    "vote": questions.apply_reaction,
    "unvote": questions.apply_reaction,
    "relay": questions.relay_answer,
}


async def handle(batch: BatchContext) -> list[Outgoing]:
    """Admit a batch, act on it, and return its replies."""
    outcome = await admit(batch)
    return await HANDLERS[outcome.kind](outcome) if isinstance(outcome, Request) else outcome


async def admit(batch: BatchContext) -> Request | list[Outgoing]:
    """Identify a batch's sender and run the checks. If one stops it, return its replies."""
    await batch.deps.alerts.refresh_config()
    request = await identity.identify(batch)
    if request is None:
        return []
    for check in CHECKS:
        if halt := await check(request):
            return await _turn_down(request, halt)
    return request


async def _turn_down(request: Request, halt: Halt) -> list[Outgoing]:
    if request.kind == "edit":
        return await revisions.refuse_edit(request, halt)
    return [request.batch.excuse(halt.reply)] if halt.reply else []
