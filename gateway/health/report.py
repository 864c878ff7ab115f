"""Each worker's heartbeat, and the status of the whole bot that they add up to."""

import json
import time
from typing import Any

from agent_core.archive import sessions
from agent_core.archive.database import Database
from gateway.health.metrics import HONCHO_READS
from gateway.queues.state import RedisState

SILENT_AFTER = 8  # seconds, after which a worker counts as gone
_TELLING = ("listening", "failing", "standby", "starting")  # whose word on a platform counts


async def publish(state: RedisState, worker: str, news: dict[str, Any] | None) -> None:
    key = f"{state.prefix}workers"
    if news is None:
        await state.redis.hdel(key, worker)
    elif await state.redis.hset(key, worker, json.dumps(news | {"at": time.time()})):
        await workers(state)  # a newcomer clears away those that were killed


async def workers(state: RedisState) -> dict[str, dict[str, Any]]:
    found = {}
    for name, text in (await state.redis.hgetall(f"{state.prefix}workers")).items():
        if (news := json.loads(text))["at"] > time.time() - SILENT_AFTER:
            found[str(name)] = news
        else:
            await publish(state, str(name), None)
    return found


async def measure_queues(state: RedisState) -> tuple[dict[str, int], float]:
    """Each queue's depth, and the age of the oldest unanswered message."""
    waiting, age = await state.mailboxes.backlog()
    queues = (state.reflections, state.compressions, state.mirroring)
    mail = {"inbox": waiting, "outbox": await state.mailboxes.count_unsent()}
    return mail | {queue.kind: await queue.depth() for queue in queues}, age


async def gather(state: RedisState, archive: Database, *, honcho: bool) -> dict[str, Any]:
    alive = await workers(state)
    states = [pair for news in alive.values() for pair in news["platforms"].items()]
    states.sort(key=lambda pair: -_TELLING.index(pair[1][0]))
    queues, age = await measure_queues(state)
    reads = {}
    for read in HONCHO_READS:
        count, seconds, characters = (
            sum(news["reads"][read][at] for news in alive.values()) for at in range(3)
        )
        reads[read] = {
            "count": int(count),
            "mean_ms": round(1000 * seconds / (count or 1), 1),
            "mean_characters": round(characters / (count or 1)),
        }
    backlog = await archive.read(sessions.count_unmirrored) if honcho else 0
    return {
        "running": bool(alive),
        "workers": sorted(alive),
        "platforms": {name: {"state": word, "detail": detail} for name, (word, detail) in states},
        "problems": sorted({problem for news in alive.values() for problem in news["problems"]}),
        "open_sessions": await state.windows.count(),
        "queues": queues,
        "oldest_message_seconds": round(age, 1),
        "honcho": {"on": honcho, "backlog": backlog, "reads": reads},
    }


def describe(report: dict[str, Any]) -> list[str]:
    count, queues, honcho = len(report["workers"]), report["queues"], report["honcho"]
    lines = [f"Workers: {count}" if count else "Not running. Start it with `rapport run`."]
    for name, platform in sorted(report["platforms"].items()):
        lines.append(f"{name.title()}: {platform['state']}. {platform['detail']}".strip())
    lines += [f"Problem: {problem}" for problem in report["problems"]]
    lines.append(f"Open sessions: {report['open_sessions']}")
    lines.append("Queued: " + ", ".join(f"{name} {depth}" for name, depth in queues.items()))
    if queues["inbox"]:
        lines.append(f"The oldest message has waited {report['oldest_message_seconds']:.0f} s.")
    if not honcho["on"]:
        return [*lines, "Honcho: off"]
    lines.append(f"Honcho: {honcho['backlog']} sessions pending in the mirror's backlog")
    template = "Honcho {}: {count} reads, {mean_ms} ms and {mean_characters} characters on average"
    return lines + [template.format(name, **read) for name, read in honcho["reads"].items()]
