"""Whether there is money left today, for a person and for the whole bot."""

import time

from agent_core.archive import usage
from agent_core.archive.database import Tx
from gateway.access.roles import Caller, Role
from gateway.bot import Bot
from gateway.config.schema import LimitSettings

DAY = 86400
BOT_SPENT = "I've used up today's budget. I'll be back at midnight UTC."
PERSON_SPENT = "You've reached your limit for today. It starts afresh at midnight UTC."


def _spent(tx: Tx, accounts: tuple[str, ...], limit: float | None) -> bool:
    return limit is not None and usage.since(tx, accounts, time.time()).cost >= limit


def refusal(tx: Tx, caller: Caller | None, limits: LimitSettings) -> str:
    """The polite reply, or nothing. Background work has no caller."""
    if _spent(tx, (usage.TOTAL,), limits.daily_budget):
        return BOT_SPENT
    if caller and caller.role < Role.ADMIN:
        spent = _spent(tx, caller.person.accounts, limits.daily_spend_per_person)
        return PERSON_SPENT if spent else ""
    return ""


async def check(bot: Bot, caller: Caller | None) -> str:
    """Like `refusal`, and the admins hear of it once a day."""
    limits, today = bot.config.limits, usage.day(time.time())
    reason = await bot.archive.read(refusal, caller, limits)
    if reason == BOT_SPENT:
        news = f"The bot has spent today's ${limits.daily_budget:g} (`limits.daily_budget`)."
        await bot.alert(f"budget:{today}", news, DAY)
    elif reason and caller:
        news = f"`{caller.person.account}` has reached `limits.daily_spend_per_person`."
        await bot.alert(f"spend:{caller.person.account}:{today}", news, DAY)
    return reason
