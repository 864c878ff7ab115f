"""Overview: the bot's health, its budgets, and charts of what it has been doing."""

import calendar
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial

from yarl import URL

from agent_core.archive.usage import DIRECT_CHATS
from agent_core.audience import Place
from common.i18n import tr
from common.money import dollars
from gateway.access.actor import Role
from gateway.dashboard import charts
from gateway.dashboard.charts import Chart, Limit, Series
from gateway.dashboard.page import Page, Values, Visit
from gateway.services.activity import ELSEWHERE, PERIODS, ChatActivity, Figures
from gateway.services.usage import BudgetUse

_USUAL_DAYS = 30
_GROUPS_SHOWN = 20  # until the visitor asks for all


async def _load(visit: Visit) -> Values:
    services = visit.services
    offered = {str(days): days for days in PERIODS}
    days = offered.get(visit.query.get("days", ""), _USUAL_DAYS)
    only = Place(visit.query.get("chat", "")) or None

    activity = await services.activity.over(visit.actor, days, only)
    budgets = await services.usage.budget_use(visit.actor)
    groups = [chat for chat in activity.by_chat if chat.place.is_group]
    totals = [chat for chat in activity.by_chat if not chat.place.is_group]
    shown = groups if "all" in visit.query else groups[:_GROUPS_SHOWN]
    # A budget is the whole bot's, so it is no measure of one chat.
    limit = None if only else _daily_limit(budgets, today=max(activity.by_day))
    return {
        "health": await services.status.health(visit.actor),
        "budgets": budgets,
        "has_unpriced_models": bool(services.usage.unpriced_models()),
        "periods": PERIODS,
        "days": days,
        "activity": activity,
        "opened": activity.by_chat[0] if only else None,
        "rows": [*shown, *totals],
        "more_groups": len(groups) - len(shown),
        "charts": _lay_out_charts(activity.by_day, limit),
        "address": partial(_address, days=days, chat=only),
        "name_of": _name_of,
        "count": charts.write_count,
        "duration": charts.write_duration,
        "ELSEWHERE": ELSEWHERE,
    }


def _address(*, days: int, chat: Place | None) -> str:
    query = {"days": str(days), "chat": chat} if chat else {"days": str(days)}
    return str(URL(PAGE.path).with_query(query))


def _name_of(chat: ChatActivity) -> str:
    if chat.place == DIRECT_CHATS:
        return tr("All direct chats")
    if chat.place == ELSEWHERE:
        return tr("Everything else")
    if chat.place.is_community:
        return tr("Learning about the people of {name}", name=chat.place.community_name)
    return chat.title


def _daily_limit(budgets: Sequence[BudgetUse], today: date) -> Limit | None:
    """Return the daily budget or a day's share of the monthly one, whichever is less."""
    _, days_in_month = calendar.monthrange(today.year, today.month)
    limits = []
    for budget in budgets:
        if budget.limit is None:
            continue
        if budget.period == "daily":
            name = tr("Daily budget: {amount}", amount=dollars(budget.limit))
            limits.append(Limit(name, budget.limit))
        else:
            share = budget.limit / days_in_month
            name = tr("Monthly budget, spread evenly: {amount} a day", amount=dollars(share))
            limits.append(Limit(name, share))
    return min(limits, key=lambda limit: limit.value, default=None)


def _lay_out_charts(by_day: Mapping[date, Figures], limit: Limit | None) -> dict[str, Chart]:
    days = list(by_day)
    figures = by_day.values()
    questions = [
        Series(tr("Handled by the bot"), [day.questions - day.passed_on for day in figures]),
        Series(tr("Passed to moderators"), [day.passed_on for day in figures]),
    ]
    reply_times = [
        Series(tr("Median"), [day.median_seconds for day in figures]),
        Series(tr("Slow (9 in 10 are quicker)"), [day.slow_seconds for day in figures]),
    ]
    thumbs = [
        Series(tr("Thumbs up"), [day.thumbs_up for day in figures]),
        Series(tr("Thumbs down"), [day.thumbs_down for day in figures]),
    ]
    spend = [Series(tr("Spend"), [day.cost for day in figures])]
    return {
        "questions": charts.lay_out("bars", days, questions, unit=charts.COUNT),
        "reply_time": charts.lay_out("lines", days, reply_times, unit=charts.SECONDS),
        "thumbs": charts.lay_out("bars", days, thumbs, unit=charts.COUNT),
        "spend": charts.lay_out("bars", days, spend, unit=charts.DOLLARS, limit=limit),
    }


PAGE = Page(
    name="overview",
    title=tr("Overview"),
    summary=tr("Whether the bot is working, how much it is asked, and what that costs."),
    role=Role.MODERATOR,
    load=_load,
)
