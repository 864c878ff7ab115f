"""Checks that a reminder or task may still be posted in the chat that it was set for."""

from common.i18n import tr
from gateway.access.actor import Role
from gateway.conversation.batch.context import Request
from gateway.conversation.steps.verdict import Halt
from gateway.conversation.turn.posting import may_post

NOT_POSTED = tr(
    "I skipped it, because I couldn't confirm that both you and I may still write there. "
    "/reminders lists what you have scheduled, and cancels it."
)


async def check_may_post(request: Request) -> Halt | None:
    """Skip a post whose owner may no longer write in its chat. One who is blocked is not told."""
    if not request.batch.is_post or request.actor.role == Role.BLOCKED:
        return None
    is_allowed = await may_post(request.deps, request.actor, request.message.chat)
    return None if is_allowed else Halt(NOT_POSTED)
