"""Whether each service answers, and takes the key or token that it is given."""

import asyncio
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from adapters.base import Adapter
from adapters.errors import PlatformError, TryAgain
from agent_core.honcho import HonchoUnavailable
from gateway.cli.checks import Finding
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import model_url
from gateway.config.schema import Config
from gateway.config.secrets import Secrets
from gateway.platforms.catalog import configured

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

PATIENCE = 15  # seconds, for each service
MODEL_NAME = "model name"  # a check of its own, since the key was good


async def model(config: Config, secrets: Secrets) -> Finding:
    """Asks for the models' descriptions, which is free."""
    import anthropic

    own_server = model_url(config, secrets)
    where = "The server at model.base_url or ANTHROPIC_BASE_URL" if own_server else "Anthropic"
    async with anthropic.AsyncAnthropic(
        api_key=secrets.anthropic_api_key or "none",
        base_url=own_server,
        max_retries=0,
        timeout=PATIENCE,
    ) as client:
        for key, name in (("name", config.model.name), ("utility", config.model.utility)):
            try:
                await client.models.retrieve(name)
            except anthropic.APIConnectionError:
                return Finding("model", "down", f"{where} cannot be reached. Check the address.")
            except anthropic.APIStatusError as error:
                if error.status_code in (401, 403):
                    fix = "Put a valid one in ANTHROPIC_API_KEY, or run `rapport setup`."
                    return Finding("model", "wrong", f"{where} rejected the key. {fix}")
                if error.status_code == 429 or error.status_code >= 500:
                    busy = f"{where} answered with status {error.status_code}. Try again later."
                    return Finding("model", "down", busy)
                if own_server:  # most do not describe their models
                    return Finding("model", "ok", f"{where} answers.")
                if error.status_code == 404:
                    unknown = f"Anthropic has no model {name} for this key. Correct model.{key}."
                    return Finding(MODEL_NAME, "wrong", unknown)
                return Finding("model", "down", f"Anthropic says: {error.api_message}")
    return Finding("model", "ok", f"{where} offers {config.model.name}.")


async def platforms(config: Config, secrets: Secrets) -> list[Finding]:
    opening = (_in_time(name, _platform(one)) for name, one in configured(config, secrets).items())
    return list(await asyncio.gather(*opening))


async def redis(home: Home, config: Config) -> Finding:
    return await _in_time("redis", _redis(home, config))


async def honcho(memory: "HonchoMemory") -> Finding:
    async def look() -> Finding:
        await memory.check()
        return Finding("honcho", "ok", "It answers, and mirrors no other bot in this workspace.")

    try:
        return await _in_time("honcho", look())
    except HonchoUnavailable as error:
        return Finding("honcho", "wrong", str(error))
    finally:
        await memory.close()


async def _redis(home: Home, config: Config) -> Finding:
    from redis.exceptions import RedisError

    from gateway.outages import RedisUnavailable
    from gateway.queues.server import connect

    try:
        async with connect(home, config) as client:
            info = await client.info()
    except RedisUnavailable as error:
        return Finding("redis", "down", str(error))
    except ConfigError as error:
        return Finding("redis", "wrong", str(error))
    except (RedisError, OSError) as error:
        cause = type(error).__name__
        return Finding("redis", "wrong", f"It cannot be examined ({cause}). Check the rights.")
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        fix = "Set its `maxmemory-policy noeviction`."
        return Finding("redis", "wrong", f"When full, it would drop waiting messages. {fix}")
    if not info.get("aof_enabled"):
        fix = "Set its `appendonly yes` and `appendfsync always`."
        return Finding("redis", "note", f"If it restarts, waiting messages are lost. {fix}")
    return Finding("redis", "ok", "It answers." if config.redis.url else "The embedded one works.")


async def _platform(adapter: Adapter) -> Finding:
    try:
        message = f"The token is that of {await adapter.open()}.\n{await adapter.check()}"
        return Finding(adapter.platform, "ok", message.rstrip())
    except PlatformError as error:
        return Finding(
            adapter.platform, "down" if isinstance(error, TryAgain) else "wrong", str(error)
        )
    finally:
        await adapter.close()


async def _in_time(check: str, looking: Awaitable[Finding]) -> Finding:
    try:
        return await asyncio.wait_for(looking, PATIENCE)
    except TimeoutError:
        return Finding(check, "down", f"No answer in {PATIENCE} s. Check its address.")
