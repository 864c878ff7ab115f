"""/budget."""

import re

from common.i18n import tr
from common.money import NO_LIMIT, dollars, parse_dollars
from gateway.access.errors import Refusal
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.commands.usage import price_warning
from gateway.services.usage import LimitKey

HOW_TO = tr(
    "To change a limit, send `/budget monthly 150`, `/budget daily 10` or `/budget person 2`, in "
    "US dollars. `none` in place of the amount lifts it."
)

_KEYS: dict[str, LimitKey] = {
    "monthly": "monthly_budget",
    "month": "monthly_budget",
    "monthly_budget": "monthly_budget",
    "daily": "daily_budget",
    "day": "daily_budget",
    "daily_budget": "daily_budget",
    "person": "daily_spend_per_person",
    "personal": "daily_spend_per_person",
    "daily_spend_per_person": "daily_spend_per_person",
}
_FILLERS = re.compile(r"^set |\blimits\.|\b(?:to|a|per)\b|[:=/`]")


async def budget(context: CommandContext) -> str:
    """Show the limits and what has been spent, or change one limit."""
    words = _FILLERS.sub(" ", context.arguments.lower()).split()
    named = [word for word in words if word in _KEYS]
    typed_amount = " ".join(word for word in words if word not in _KEYS)
    if not typed_amount:
        return paragraphs(await _describe_limits(context), price_warning(context), HOW_TO)
    if len(named) != 1:
        raise Refusal(paragraphs(tr("Name one limit. I've changed nothing."), HOW_TO))
    amount = _read_amount(typed_amount)
    await context.services.usage.set_limit(context.actor, _KEYS[named[0]], amount)
    return paragraphs(
        tr("The change applies from the next message."), await _describe_limits(context)
    )


def _read_amount(typed: str) -> float | None:
    if typed in NO_LIMIT:
        return None
    try:
        amount = parse_dollars(typed)
    except ValueError:
        unread = tr("That isn't an amount in US dollars, so I've changed nothing.")
        raise Refusal(paragraphs(unread, HOW_TO)) from None
    if not amount:
        raise Refusal(tr("A limit must be more than $0. To have no limit, give `none`."))
    return amount


async def _describe_limits(context: CommandContext) -> str:
    service = context.services.usage
    limits = service.limits(context.actor)
    spent = await service.everybodys(context.actor)
    each = limits.daily_spend_per_person
    lines = [
        tr("Monthly: {state}", state=_state(spent.month.cost, limits.monthly_budget)),
        tr("Daily: {state}", state=_state(spent.today.cost, limits.daily_budget)),
        tr("Each person, in a day: {limit}", limit=dollars(each) if each else tr("no limit")),
    ]
    return section(tr("Budgets (UTC)"), lines)


def _state(spent: float, limit: float | None) -> str:
    if limit is None:
        return tr("{spent} spent, with no limit", spent=dollars(spent))
    amounts = tr("{spent} of {limit}", spent=dollars(spent), limit=dollars(limit))
    if spent >= limit:
        return tr("{amounts} spent, so I answer only admins", amounts=amounts)
    return tr("{amounts} spent ({share:.0%})", amounts=amounts, share=spent / limit)
