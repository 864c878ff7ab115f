"""Checks that a reminder or task may still be posted in the chat that it was set for."""

from adapters.errors import TryAgain
from common.i18n import tr
from gateway.access.actor import Role
from gateway.communities.spaces import Space, community_of
from gateway.conversation.batch.context import Request
from gateway.conversation.steps.verdict import Halt
from gateway.conversation.turn.posting import may_post

NOT_POSTED = tr(
    "I skipped it, because I couldn't confirm that both you and I may still write there. "
    "/reminders lists what you have scheduled, and cancels it."
)


async def check_may_post(request: Request) -> Halt | None:
    """Skip a post whose owner may no longer write in its chat. One who is blocked is not told.

    Raises:
        TryAgain: The platform gives no answer, so the post waits.
    """
    if not request.batch.is_post or request.actor.role == Role.BLOCKED:
        return None
    await _wait_for_platform(request)
    is_allowed = await may_post(request.deps, request.actor, request.message.chat)
    return None if is_allowed else Halt(NOT_POSTED)


async def _wait_for_platform(request: Request) -> None:
    surveys = request.deps.directory.surveys
    space = Space.of(request.message.chat)
    if community_of(space, request.deps.config) is None:
        return
    membership = await surveys.ask_membership(request.actor.account, space)
    if membership is None or not await surveys.is_fresh(space):
        raise TryAgain(tr("The platform does not say who may post."))
