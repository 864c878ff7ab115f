"""Checks that there is money left, for a person and for the whole bot, and warns the admins."""

import time
from dataclasses import dataclass
from typing import Literal, NamedTuple

from agent_core.archive import usage
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import Costs
from agent_core.durations import DAY
from common.i18n import join, tr
from common.money import dollars
from gateway.access.actor import Actor
from gateway.access.alerts import Alerts
from gateway.access.errors import Refusal
from gateway.config.live import LiveConfig

BOT_SPENT = tr("I've used up today's budget. I'll be back at midnight UTC.")
PERSON_SPENT = tr("You've reached your limit for today. It starts afresh at midnight UTC.")

BudgetPeriod = Literal["monthly", "daily"]

_WARNING_SHARE = 0.8
HISTORY_SHARE = 0.5  # of each budget, so that learning from an import leaves some for replies
_OVER_A_MONTH = 32 * DAY
_ROUNDING = 1e-9  # ten costs of 0.1 add up to a little under 1


class OverBudget(Refusal):
    """Nothing more may be spent until the day or the month ends, or an admin raises the limit."""


class Budget(NamedTuple):
    """One of the whole bot's limits, in the day or the month that began at `began`."""

    name: BudgetPeriod
    limit: float
    spent: float
    began: float

    def has_reached(self, share: float = 1) -> bool:
        return _has_reached(self.spent, self.limit * share)

    @property
    def is_nearly_spent(self) -> bool:
        return self.has_reached(_WARNING_SHARE)

    @property
    def percent(self) -> int:
        """It is rounded down, so that it is 100 only when the budget is spent."""
        return int(100 * self.spent / (self.limit * (1 - _ROUNDING)))

    @property
    def refusal(self) -> OverBudget:
        if self.name == "daily":
            return OverBudget(BOT_SPENT)
        return OverBudget(
            tr(
                "I've used up this month's budget. I'll be back when {day} begins (UTC), or "
                "sooner if an admin raises the monthly limit.",
                day=next_month(self.began),
            )
        )


@dataclass(frozen=True)
class Budgets:
    """The limits on spending. They count what admins spend, but never stop an admin."""

    archive: Database
    live: LiveConfig
    alerts: Alerts

    async def check(self, actor: Actor | None) -> None:
        """Raise OverBudget if the bot or this actor has reached a limit.

        Args:
            actor: None for background work.
        """
        if actor and actor.is_admin:
            return
        now = time.time()

        def read(tx: Tx) -> tuple[Costs, float]:
            own = usage.total_since(tx, actor.person.accounts, now).cost if actor else 0
            return usage.costs_of(tx, [usage.TOTAL], now), own

        total, own_cost = await self.archive.read(read)
        for budget in self._budgets(total, now):
            if budget.has_reached():
                await self._warn(budget)
                raise budget.refusal
        limit = self.live.current.limits.daily_spend_per_person
        if actor and limit and _has_reached(own_cost, limit):
            news = tr(
                "`{account}` has reached the {limit} that a person may spend in a day "
                "(`limits.daily_spend_per_person`). `/budget person AMOUNT` changes it.",
                account=actor.account,
                limit=dollars(limit),
            )
            topic = f"spend:{actor.account}:{usage.day_of(now)}:{limit}"
            await self.alerts.send(topic, news, quiet_for=DAY)
            raise OverBudget(PERSON_SPENT)

    async def allows(self, actor: Actor) -> bool:
        """Like `check`, for work that stops short instead of failing."""
        try:
            await self.check(actor)
        except OverBudget:
            return False
        return True

    async def check_for_task(self, actor: Actor) -> None:
        """Like `check`, for a scheduled task.

        Nobody watches it run, so an admin's is stopped once they alone have spent a whole budget.
        """
        if not actor.is_admin:
            await self.check(actor)
            return
        now = time.time()
        own = await self.archive.read(usage.costs_of, actor.person.accounts, now)
        for budget in self._budgets(own, now):
            if budget.has_reached():
                raise budget.refusal

    async def check_for_history(self) -> None:
        """Raise OverBudget if too little is left to summarise imported history."""
        for budget in await self.read_all():
            if budget.has_reached(HISTORY_SHARE):
                raise budget.refusal

    async def warn_admins(self) -> None:
        """Tell the admins of each budget that is nearly or wholly spent, unless they have heard."""
        for budget in await self.read_all():
            if budget.is_nearly_spent:
                await self._warn(budget)

    async def read_all(self) -> list[Budget]:
        """Return the whole bot's budgets as they stand now."""
        now = time.time()
        return self._budgets(await self.archive.read(usage.costs_of, [usage.TOTAL], now), now)

    def _budgets(self, costs: Costs, now: float) -> list[Budget]:
        """Return the limits that are set. The month's is first, since it lifts last."""
        limits = self.live.current.limits
        budgets = []
        if limits.monthly_budget:
            began = usage.month_start(now)
            budgets.append(Budget("monthly", limits.monthly_budget, costs.month, began))
        if limits.daily_budget:
            budgets.append(Budget("daily", limits.daily_budget, costs.today, now))
        return budgets

    async def _warn(self, budget: Budget) -> None:
        stage = "spent" if budget.has_reached() else "nearly"
        # With the limit in the topic, the admins hear again when they reach a raised one.
        topic = f"budget:{budget.name}:{usage.day_of(budget.began)}:{budget.limit}:{stage}"
        quiet_for = _OVER_A_MONTH if budget.name == "monthly" else DAY
        await self.alerts.send(topic, _describe(budget), quiet_for=quiet_for)


def next_month(at: float) -> str:
    """Return the first day of the month after the one that holds a time."""
    return usage.day_of(usage.month_start(usage.month_start(at) + _OVER_A_MONTH))


def _has_reached(spent: float, limit: float) -> bool:
    return spent >= limit * (1 - _ROUNDING)


def _describe(budget: Budget) -> str:
    if budget.name == "monthly":
        which = tr("this month's budget (`limits.monthly_budget`)")
        lifts = tr("{day} (UTC)", day=next_month(budget.began))
    else:
        which = tr("today's budget (`limits.daily_budget`)")
        lifts = tr("midnight UTC")
    amounts = tr("{spent} of {limit}", spent=dollars(budget.spent), limit=dollars(budget.limit))
    if budget.has_reached():
        news = tr(
            "The bot has spent {which}: {amounts}. Until {lifts} it answers only admins, and "
            "what they spend comes on top.",
            which=which,
            amounts=amounts,
            lifts=lifts,
        )
    else:
        news = tr(
            "The bot has passed {share:.0%} of {which}: {amounts}. Once that is spent, it "
            "answers only admins until {lifts}.",
            share=_WARNING_SHARE,
            which=which,
            amounts=amounts,
            lifts=lifts,
        )
    remedy = tr(
        "`/budget {name} AMOUNT` raises it, and `/usage all` shows where the money went.",
        name=budget.name,
    )
    return join(" ", [news, remedy])
