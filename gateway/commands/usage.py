"""/usage."""

from agent_core.archive.usage import Spend
from common.i18n import compose, tr
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.services.usage import MONTH_DAYS, Usage


async def usage(context: CommandContext) -> str:
    """Show one's own tokens and cost. An admin also sees everybody's."""
    service = context.services.usage
    actor = context.actor
    own = await service.own(actor)
    if not actor.is_admin:
        return _usage_section(tr("Your usage"), own)

    spenders = [
        compose("`{who}`: ${cost:.4f}", who=spender.account or tr("background"), cost=spender.cost)
        for spender in await service.top_spenders(actor)
    ]
    return paragraphs(
        _usage_section(tr("Everybody"), await service.everybodys(actor)),
        section(tr("Today"), spenders),
        _usage_section(tr("Your own"), own),
    )


def _usage_section(title: str, usage: Usage) -> str:
    today = _line(tr("Today (UTC)"), usage.today, usage.daily_limit)
    month = _line(tr("{count} days", count=MONTH_DAYS), usage.month, limit=None)
    return section(title, [today, month])


def _line(period: str, spend: Spend, limit: float | None) -> str:
    cost = f"${spend.cost:.4f}"
    if limit:
        cost = tr("{cost} of ${limit:g}", cost=cost, limit=limit)
    return tr(
        "{period}: {cost}, {calls:,} calls, {prompt:,} tokens in ({cached:.0%} cache hits), "
        "{output:,} out",
        period=period,
        cost=cost,
        calls=spend.calls,
        prompt=spend.prompt_tokens,
        cached=spend.cache_read_tokens / (spend.prompt_tokens or 1),
        output=spend.output_tokens,
    )
