"""Checks that each service answers, and takes the key or token that it is given."""

import asyncio
from typing import TYPE_CHECKING

from adapters.base import Adapter
from adapters.errors import PlatformError, TryAgain
from agent_core.honcho import HonchoUnavailable, RecallTiming
from common.i18n import error_text, join, tr
from gateway.cli.checks.finding import Finding, with_timeout
from gateway.config.schema import Config
from gateway.config.secrets import Secrets
from gateway.platforms import catalog

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory


async def check_platforms(config: Config, secrets: Secrets) -> list[Finding]:
    """Sign in to every platform that has a token, all at once."""
    adapters = catalog.configured(config, secrets)
    checks = [with_timeout(name, _sign_in(adapter)) for name, adapter in adapters.items()]
    return list(await asyncio.gather(*checks))


async def _sign_in(adapter: Adapter) -> Finding:
    try:
        bot_name = await adapter.open()
        advice = await adapter.check()
    except TryAgain as error:
        return Finding(adapter.platform, "down", error_text(error))
    except PlatformError as error:
        return Finding(adapter.platform, "wrong", error_text(error))
    finally:
        await adapter.close()
    signed_in = tr("The token is that of {name}.", name=bot_name)
    return Finding(adapter.platform, "ok", join("\n", [signed_in, advice]))


async def check_honcho(honcho: "HonchoMemory") -> Finding:
    """Check that Honcho answers, that its workspace is this bot's, and that recall is in time."""
    return await with_timeout("honcho", _examine_honcho(honcho))


async def _examine_honcho(honcho: "HonchoMemory") -> Finding:
    try:
        await honcho.check()
        timing = await honcho.time_recall()
    except HonchoUnavailable as error:
        return Finding("honcho", "wrong", error_text(error))
    return _judge_recall(timing)


def _judge_recall(timing: RecallTiming) -> Finding:
    took = f"{timing.relevant:.2f}"
    deadline = f"{timing.deadline:g}"
    if timing.relevant <= timing.deadline:
        message = tr(
            "It mirrors no other bot in this workspace. A recall took {took}s of the {deadline}s"
            " that a reply waits.",
            took=took,
            deadline=deadline,
        )
        return Finding("honcho", "ok", message)
    if timing.newest <= timing.deadline:
        message = tr(
            "A recall took {took}s, and a reply waits {deadline}s. Replies get a person's newest"
            " facts, and those that bear on a message come a turn late. To have them at once,"
            " raise honcho.recall_deadline.",
            took=took,
            deadline=deadline,
        )
        return Finding("honcho", "note", message)
    message = tr(
        "A recall took {took}s, and a reply waits {deadline}s, so all that Honcho knows comes a"
        " turn late. Raise honcho.recall_deadline.",
        took=took,
        deadline=deadline,
    )
    return Finding("honcho", "wrong", message)
