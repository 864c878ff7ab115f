"""Checks the sender's rate of messages, and that there is money left for them."""

from agent_core.durations import DAY
from common.i18n import error_text, join, tr
from gateway.access.budgets import OverBudget
from gateway.conversation.batch.context import Request
from gateway.conversation.steps.verdict import Halt

TASK_SKIPPED = tr("I skipped a scheduled task.")


async def check_rate(request: Request) -> Halt | None:
    """Tell somebody who is over the rate limit to slow down, and tell the admins.

    Intake counts messages, and leaves one "flood" item for all that it drops. Edits are counted
    here, since their author is not known before.
    """
    limit = request.deps.config.limits.messages_per_minute
    is_over = request.kind == "flood" or (
        request.kind == "edit" and await _count_edit(request) > limit
    )
    if not is_over:
        return None
    account = request.actor.account
    news = tr("`{account}` has passed `limits.messages_per_minute`.", account=account)
    await request.deps.alerts.send(f"flood:{account}", news, quiet_for=DAY)
    return Halt(
        tr(
            "That's more than {limit} messages in a minute, so I'm skipping the rest. "
            "Try again shortly.",
            limit=limit,
        )
    )


async def check_budget(request: Request) -> Halt | None:
    """Stop what would cost money once a budget is spent. A command checks that for itself."""
    # An edit costs a new summary of its session.
    costs_money = request.kind in ("ask", "task", "edit") and not request.message.command
    if not costs_money:
        return None
    try:
        if request.kind == "task":
            await request.deps.budgets.check_for_task(request.actor)
        else:
            await request.deps.budgets.check(request.actor)
    except OverBudget as refusal:
        if request.kind == "task":
            return Halt(join(" ", [TASK_SKIPPED, error_text(refusal)]))
        return Halt(error_text(refusal))
    return None


async def _count_edit(request: Request) -> int:
    counter = f"edits:{request.actor.account}"
    return await request.deps.state.cache.count_in_minute(counter, request.batch.arrived_at)
