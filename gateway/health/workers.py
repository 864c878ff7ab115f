"""The list of running workers in Redis, each with its latest heartbeat."""

import logging
import time
from dataclasses import dataclass

from common.stored_json import JsonFormat, UnreadableEntry
from gateway.health.metrics import PlatformHealth, ReadTotals
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

GONE_AFTER_SECONDS = 8  # without a heartbeat


@dataclass(frozen=True)
class WorkerHeartbeat:
    """What a worker last said about itself."""

    platforms: dict[str, PlatformHealth]
    reads: dict[str, ReadTotals]  # from Honcho, by kind
    problems: list[str]
    at: float  # Unix time


_FORMAT: JsonFormat[WorkerHeartbeat] = JsonFormat(WorkerHeartbeat)


async def publish(state: RedisState, worker: str, heartbeat: WorkerHeartbeat) -> None:
    """Store a worker's newest heartbeat."""
    is_new_worker = await state.redis.hset(_key(state), worker, _FORMAT.encode(heartbeat))
    if is_new_worker:
        await find_alive(state)  # this clears away the workers that were killed


async def remove(state: RedisState, worker: str) -> None:
    """Take a worker off the list."""
    await state.redis.hdel(_key(state), worker)


async def find_alive(state: RedisState) -> dict[str, WorkerHeartbeat]:
    """Return the running workers' heartbeats by name, and remove the workers that fell silent."""
    stored = await state.redis.hgetall(_key(state))
    alive = {}
    for name, text in stored.items():
        worker = str(name)
        try:
            heartbeat = _FORMAT.decode(text)
        except UnreadableEntry as error:
            # It stays in Redis, since it may be that of a newer Rapport, during an upgrade.
            log.warning("The heartbeat of %s in %s is skipped: %s.", worker, _key(state), error)
            continue
        if heartbeat.at > time.time() - GONE_AFTER_SECONDS:
            alive[worker] = heartbeat
        else:
            await remove(state, worker)
    return alive


def _key(state: RedisState) -> str:
    return f"{state.prefix}workers"
