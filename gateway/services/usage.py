"""Reports tokens and cost: a person's own and, for an admin, everybody's. Changes the limits."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from agent_core.archive import chats, people, usage
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import Spend
from agent_core.audience import Place
from agent_core.durations import DAY
from agent_core.model.meter import Meter
from common.i18n import error_text, tr
from common.ids import AccountId
from common.money import as_setting, dollars
from gateway.access.actor import Actor, Role
from gateway.access.alerts import Alerts
from gateway.access.budgets import BudgetPeriod, Budgets, OverBudget
from gateway.config.editing import set_keys
from gateway.config.live import LiveConfig
from gateway.config.schema import LimitSettings

RECENT_DAYS = 30

LimitKey = Literal["monthly_budget", "daily_budget", "daily_spend_per_person"]


class Usage(NamedTuple):
    """What was spent today, in this calendar month and in the last 30 days, and any limits."""

    today: Spend
    month: Spend
    recent: Spend
    daily_limit: float | None
    monthly_limit: float | None


class PersonCost(NamedTuple):
    """What a person cost on all their accounts. `account` is the one that cost most."""

    account: AccountId
    name: str
    cost: float


class ChatCost(NamedTuple):
    """What a chat cost. Only the chats of a community have a title."""

    place: Place
    title: str
    cost: float


class Breakdown(NamedTuple):
    """This month's cost, by person and again by chat, dearest first."""

    people: list[PersonCost]
    chats: list[ChatCost]


class BudgetUse(NamedTuple):
    """How much of one of the whole bot's budgets has gone.

    Attributes:
        spent: In dollars, like `limit`. Both are None for all but an admin, as in /usage.
    """

    period: BudgetPeriod
    percent: int
    is_nearly_spent: bool
    is_spent: bool
    spent: float | None
    limit: float | None


@dataclass(frozen=True)
class UsageService:
    """Reads the record of what the model has cost, and writes the limits to config.yaml."""

    archive: Database
    live: LiveConfig
    alerts: Alerts
    meter: Meter
    budgets: Budgets

    async def own(self, actor: Actor) -> Usage:
        """Return the usage of all the actor's accounts."""
        limit = None if actor.is_admin else self.live.current.limits.daily_spend_per_person
        return await self.archive.read(_usage_of, actor.person.accounts, limit, None)

    async def limit_reached(self, actor: Actor) -> str:
        """Return which limit stops the actor and when it lifts, or nothing if none does."""
        try:
            await self.budgets.check(actor)
        except OverBudget as refusal:
            return error_text(refusal)
        return ""

    async def everybodys(self, actor: Actor) -> Usage:
        """Return the whole bot's usage."""
        limits = self.limits(actor)
        return await self.archive.read(
            _usage_of, [usage.TOTAL], limits.daily_budget, limits.monthly_budget
        )

    async def spenders_today(self, actor: Actor) -> list[PersonCost]:
        """Return what each person has cost today, dearest first."""
        actor.require(Role.ADMIN)
        return await self.archive.read(_by_person, time.time())

    async def breakdown(self, actor: Actor) -> Breakdown:
        """Return where this month's money went."""
        actor.require(Role.ADMIN)
        since = usage.month_start(time.time())
        return await self.archive.read(
            lambda tx: Breakdown(_by_person(tx, since), _by_chat(tx, since))
        )

    async def budget_use(self, actor: Actor) -> list[BudgetUse]:
        """Return how near the bot is to each budget that is set, the month's first."""
        actor.require(Role.MODERATOR)
        return [
            BudgetUse(
                period=budget.name,
                percent=budget.percent,
                is_nearly_spent=budget.is_nearly_spent,
                is_spent=budget.has_reached(),
                spent=budget.spent if actor.is_admin else None,
                limit=budget.limit if actor.is_admin else None,
            )
            for budget in await self.budgets.read_all()
        ]

    def unpriced_models(self) -> list[str]:
        """Return the models whose cost is guessed or left out."""
        return self.meter.unpriced_models()

    def limits(self, actor: Actor) -> LimitSettings:
        """Return the limits that hold now."""
        actor.require(Role.ADMIN)
        return self.live.current.limits

    async def set_limit(self, actor: Actor, key: LimitKey, amount: float | None) -> None:
        """Change a limit, or lift it with None, and tell the other admins."""
        actor.require(Role.ADMIN)
        await asyncio.to_thread(set_keys, self.live.home, {f"limits.{key}": as_setting(amount)})
        await self.alerts.refresh_config()
        news = tr(
            "`{account}` has set `limits.{key}` to {amount}.",
            account=actor.account,
            key=key,
            amount=dollars(amount) if amount else tr("no limit"),
        )
        await self.alerts.tell(news, except_for=actor.account)


def _usage_of(
    tx: Tx, accounts: Sequence[AccountId], daily_limit: float | None, monthly_limit: float | None
) -> Usage:
    now = time.time()
    return Usage(
        today=usage.total_since(tx, accounts, now),
        month=usage.total_since(tx, accounts, usage.month_start(now)),
        recent=usage.total_since(tx, accounts, now - (RECENT_DAYS - 1) * DAY),
        daily_limit=daily_limit,
        monthly_limit=monthly_limit,
    )


def _by_person(tx: Tx, since: float) -> list[PersonCost]:
    records = {record.account: record for record in people.everybody(tx)}
    found: dict[str, PersonCost] = {}
    for account, cost in usage.by_account(tx, since):
        record = records.get(account)
        person = record.person if record and record.person else account
        so_far = found.get(person) or PersonCost(account, record.name if record else "", 0)
        found[person] = so_far._replace(cost=so_far.cost + cost)
    return sorted(found.values(), key=lambda person: person.cost, reverse=True)


def _by_chat(tx: Tx, since: float) -> list[ChatCost]:
    costs: dict[Place, float] = defaultdict(float)
    for day in usage.by_day_and_chat(tx, since):
        costs[day.place] += day.cost
    titles = chats.titles(tx, list(costs))
    found = [ChatCost(place, titles.get(place, ""), cost) for place, cost in costs.items()]
    return sorted(found, key=lambda chat: chat.cost, reverse=True)
