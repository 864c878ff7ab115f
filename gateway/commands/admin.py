"""/allow, /block, /model and /usage."""

import asyncio
import re
import time

from agent_core.archive import people, usage
from agent_core.archive.database import Tx
from agent_core.archive.people import Standing
from agent_core.archive.usage import Spend
from agent_core.model.errors import ModelError
from gateway.access import pairing
from gateway.access.budgets import DAY
from gateway.commands.context import Context, Refusal, paragraphs, section
from gateway.config.editing import set_keys

_LISTED = 30


async def allow(context: Context) -> str:
    if context.arguments or context.message.reply_to:
        return f"`{await _settle(context, 'allowed')}` can now talk to me."
    waiting = await context.bot.archive.read(people.with_standing, "waiting")
    lines = [f"{pairing.plain(each.name)}: `/allow {each.account}`" for each in waiting[-_LISTED:]]
    return section(f"Waiting ({len(waiting)})", lines) or "Nobody is waiting. Use `/allow ID`."


async def block(context: Context) -> str:
    return f"`{await _settle(context, 'blocked')}` is blocked. `/allow` with that id undoes it."


async def _settle(context: Context, standing: Standing) -> str:
    """The person named, or else the author of the message replied to."""
    sender, quote = context.message.sender, context.message.reply_to
    replied_to = quote.sender.account if quote and not quote.from_assistant else ""

    def settle(tx: Tx) -> tuple[str, bool]:
        account = pairing.resolve(tx, context.arguments or replied_to, sender)
        if (known := people.get(tx, account)) and known.standing == "admin":
            raise Refusal(f"`{account}` is an admin. Only `rapport people` can change that.")
        return account, pairing.settle(tx, account, standing, context.bot.config)

    account, was_waiting = await context.write(settle)
    if was_waiting and standing == "allowed":
        await pairing.welcome(context.bot.shared, account)
    return account


async def model(context: Context) -> str:
    bot, name = context.bot, context.arguments
    if not name:
        return f"The model is `{bot.config.model.name}`. `/model NAME` switches it, bot-wide."
    if not re.fullmatch(r"\w[\w.:/@-]{0,127}", name):
        raise Refusal("Give the model's id, such as `claude-sonnet-5-6`.")
    try:
        await bot.meter.model.check(name)
    except ModelError as error:
        raise Refusal(f"I've kept `{bot.config.model.name}`. {error}") from None
    await asyncio.to_thread(set_keys, bot.home, {"model.name": name})
    await bot.refresh_config()
    return f"The model is now `{name}`, bot-wide, from the next message."


def _line(period: str, spend: Spend, limit: float | None = None) -> str:
    hits = spend.cache_read_tokens / (spend.prompt_tokens or 1)
    return (
        f"{period}: ${spend.cost:.4f}{f' of ${limit:g}' if limit else ''}, {spend.calls:,} calls, "
        f"{spend.prompt_tokens:,} tokens in ({hits:.0%} cache hits), {spend.output_tokens:,} out"
    )


async def spending(context: Context) -> str:
    now, limits = time.time(), context.bot.config.limits

    def periods(tx: Tx, title: str, accounts: tuple[str, ...], limit: float | None) -> str:
        today, month = (usage.since(tx, accounts, start) for start in (now, now - 29 * DAY))
        return section(title, [_line("Today (UTC)", today, limit), _line("30 days", month)])

    def read(tx: Tx) -> str:
        accounts = context.caller.person.accounts
        if not context.is_admin:
            return periods(tx, "Your usage", accounts, limits.daily_spend_per_person)
        dearest = usage.dearest(tx, now, _LISTED)
        return paragraphs(
            periods(tx, "Everybody", (usage.TOTAL,), limits.daily_budget),
            section("Today", [f"`{who or 'background'}`: ${cost:.4f}" for who, cost in dearest]),
            periods(tx, "Your own", accounts, None),
        )

    return await context.bot.archive.read(read)
