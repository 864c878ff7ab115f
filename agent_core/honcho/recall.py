"""What Honcho adds to one message, within a deadline and a budget."""

import asyncio
import re
from itertools import chain

from agent_core import tokens
from agent_core.archive.transaction import Tx
from agent_core.honcho import HonchoUnavailable, Recollection, ledger
from agent_core.honcho.dialectic import Insight
from agent_core.honcho.reading import Reader
from agent_core.settings import HonchoSettings

_TOKENS_PER_FACT = 40  # on average, to ask for about as many as will fit
_LONGEST_FACT = 150
_ABOUT_ITSELF = 3
_HONCHOS_SHARE = 0.9  # of the deadline; the rest is for the archive's last check


async def gather(
    reader: Reader, settings: HonchoSettings, text: str, insight: Insight | None
) -> tuple[Recollection, HonchoUnavailable | None]:
    """All that came in time, and why the rest did not. Late reads are cancelled."""
    loop = asyncio.get_running_loop()
    stop_at = loop.time() + settings.recall_deadline * _HONCHOS_SHARE
    before = await reader.places()
    most = min(max(settings.context_tokens // _TOKENS_PER_FACT // (len(before) or 1), 1), 100)
    theirs = {place: loop.create_task(reader.context(place, text, most)) for place in before}
    ours = {p: loop.create_task(reader.representation(p, _ABOUT_ITSELF)) for p in before}
    queues = [loop.create_task(reader.deriving(place)) for place in before]
    tasks: list[asyncio.Task[object]] = [*theirs.values(), *ours.values(), *queues]
    try:
        if tasks:
            await asyncio.wait(tasks, timeout=stop_at - loop.time())
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    failure = None
    for outcome in outcomes:
        if isinstance(outcome, HonchoUnavailable):
            failure = outcome
        elif isinstance(outcome, asyncio.CancelledError):
            failure = failure or late(settings)
        elif isinstance(outcome, BaseException):
            raise outcome
    arrived = {task for task in tasks if not task.cancelled() and not task.exception()}

    def compose(tx: Tx) -> Recollection:
        now = ledger.readable(tx, reader.audience, reader.client.target)
        lines = []
        if insight and insight.epochs.items() <= now.items():
            lines.append(tokens.clip(insight.text, settings.context_tokens // 2))
        for reads in (theirs, ours):
            found = chain.from_iterable(
                task.result()
                for place, task in reads.items()
                if task in arrived and now.get(place) == before[place]
            )
            named = reader.named(tx, "\n".join(found)).splitlines()
            lines += [tokens.clip(fact, _LONGEST_FACT) for fact in _closest_first(named, text)]
        pending = any(task.result() for task in queues if task in arrived) or any(
            ledger.removing(tx, place) for place in reader.audience.own_places
        )
        return Recollection(_within(lines, settings.context_tokens), pending)

    return await reader.archive.read(compose), failure


def late(settings: HonchoSettings) -> HonchoUnavailable:
    return HonchoUnavailable(
        f"Honcho did not answer within {settings.recall_deadline:g}s, so replies go without it."
        " Check that it is running, or raise honcho.recall_deadline."
    )


def _closest_first(facts: list[str], text: str) -> list[str]:
    """Honcho lists by date, so the budget would otherwise cut what was asked about."""
    words = set(re.findall(r"\w{3,}", text[:2000].lower()))
    return sorted(facts, key=lambda fact: -len(words & set(re.findall(r"\w{3,}", fact.lower()))))


def _within(lines: list[str], budget: int) -> list[str]:
    kept = []
    for line in dict.fromkeys(lines):
        if (cost := tokens.estimate(line)) <= budget:
            kept.append(line)
            budget -= cost
    return kept
