"""Checks that Redis can do the bot's work, loses no waiting message and keeps no erased word."""

from redis.asyncio import Redis
from redis.exceptions import RedisError, ResponseError

from common.i18n import error_text, join, tr
from gateway import outages
from gateway.cli.checks.finding import Finding, with_timeout
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.schema import Config
from gateway.outages import RedisUnavailable
from gateway.queues.requirements import NEEDED_COMMANDS, find_forbidden
from gateway.queues.server import connect
from gateway.queues.state import key_prefix

_CHECK = "redis"


async def check(home: Home, config: Config) -> Finding:
    """Try the server at `redis.url`, or else the embedded one."""
    return await with_timeout(_CHECK, _examine(home, config))


async def _examine(home: Home, config: Config) -> Finding:
    prefix = key_prefix(home.profile)
    try:
        async with connect(home, config) as client:
            if fault := await _find_fault(client, prefix):
                return Finding(_CHECK, "wrong", fault)
            risks = await _find_risks(client, prefix)
    except RedisUnavailable as error:
        return Finding(_CHECK, "down", error_text(error))
    except ConfigError as error:
        return Finding(_CHECK, "wrong", error_text(error))
    except (RedisError, OSError) as error:
        return Finding(_CHECK, "wrong", outages.explain(error))
    if risks:
        return Finding(_CHECK, "note", join("\n", risks))
    message = tr("It answers.") if config.redis.url else tr("The embedded one works.")
    return Finding(_CHECK, "ok", message)


async def _find_fault(client: Redis, prefix: str) -> str | None:
    """Return what would make the bot fail on a server that it can start on."""
    if forbidden := await find_forbidden(client, prefix, NEEDED_COMMANDS):
        return tr(
            "It refuses {commands}, which the bot needs. Take them out of any `rename-command`, "
            "and give the user the rights `~{prefix}* &{prefix}* +@all`.",
            commands=", ".join(forbidden),
            prefix=prefix,
        )
    info = await client.info()
    if info.get("role") == "slave":  # with `replica-read-only no`, since it took a write
        return tr(
            "It is a replica, whose own writes are lost whenever it copies its primary. "
            "Give redis.url the primary's address."
        )
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        return tr(
            "When full, it would drop waiting messages. Set its `maxmemory-policy noeviction`."
        )
    return None


async def _find_risks(client: Redis, prefix: str) -> list[str]:
    """Return the promises that the bot cannot keep on this server, each with its fix."""
    has_log = (await client.info("persistence")).get("aof_enabled")
    settings = await _read_settings(client, "appendfsync", "save", "aof-use-rdb-preamble")
    risks: list[str] = []
    if not has_log or settings.get("appendfsync", "always") != "always":
        risks.append(
            tr(
                "If it restarts, waiting messages can be lost. "
                "Set its `appendonly yes` and `appendfsync always`."
            )
        )
    if not settings:
        risks.append(
            tr(
                "It does not show its settings. Check that it has `appendfsync always`, "
                '`save ""` and `aof-use-rdb-preamble no`.'
            )
        )
    if settings.get("save") or (has_log and settings.get("aof-use-rdb-preamble") == "yes"):
        risks.append(
            tr(
                "Its snapshots can keep erased words. "
                'Set its `save ""` and `aof-use-rdb-preamble no`.'
            )
        )
    if has_log and await find_forbidden(client, prefix, ("BGREWRITEAOF",)):
        risks.append(tr("Erased words stay in its log for longer. Allow BGREWRITEAOF."))
    return risks


async def _read_settings(client: Redis, *names: str) -> dict[str, str]:
    """Return these settings, or none if the server keeps them to itself, as hosted ones do."""
    settings = {}
    try:
        for name in names:  # Redis 6.2 takes only one at a time
            found = await client.config_get(name)
            if name in found:
                settings[name] = str(found[name])
    except ResponseError:
        return {}
    return settings
