"""The status of the whole bot, from its workers' heartbeats and its stores.

`rapport status --json` prints a `StatusReport` as it is, so its keys are public.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from agent_core.archive import sessions
from agent_core.archive.database import Database
from common.i18n import compose, join, tr, tr_plural
from gateway.health import workers
from gateway.health.metrics import HONCHO_READS, PlatformState
from gateway.health.workers import WorkerHeartbeat
from gateway.queues.state import RedisState

# When workers differ about a platform, the state that comes last here is the one reported.
_STATE_PRIORITY: tuple[PlatformState, ...] = ("starting", "standby", "failing", "listening")
_STATE_WORDS: dict[PlatformState, str] = {
    "starting": tr("starting"),
    "standby": tr("standby"),
    "failing": tr("failing"),
    "listening": tr("listening"),
}
_MCP_PROBLEM = re.compile(r"MCP server (?P<name>.*?): ", re.DOTALL)  # a heartbeat is in English


class PlatformReport(TypedDict):
    """The bot's connection to one platform."""

    state: PlatformState
    detail: str


class ReadReport(TypedDict):
    """The running workers' Honcho reads of one kind."""

    count: int
    mean_ms: float
    mean_characters: int


class HonchoReport(TypedDict):
    """How the mirror in Honcho is doing."""

    on: bool
    backlog: int  # sessions that are not yet mirrored
    reads: dict[str, ReadReport]


class StatusReport(TypedDict):
    """How the whole bot is doing."""

    running: bool
    workers: list[str]
    platforms: dict[str, PlatformReport]
    problems: list[str]
    open_sessions: int
    queues: dict[str, int]
    oldest_message_seconds: float
    honcho: HonchoReport


class QueueLoad(NamedTuple):
    """The work that is waiting or under way."""

    depths: dict[str, int]  # by queue
    oldest_message_seconds: float  # for which an unanswered message has waited


async def measure_queues(state: RedisState) -> QueueLoad:
    """Return each queue's depth, and the age of the oldest unanswered message."""
    unanswered, oldest_seconds = await state.mailboxes.backlog()
    depths = {"inbox": unanswered, "outbox": await state.mailboxes.count_unsent()}
    for queue in (state.reflections, state.compressions, state.mirroring):
        depths[queue.kind] = await queue.depth()
    return QueueLoad(depths, oldest_seconds)


async def gather(state: RedisState, archive: Database, *, honcho: bool) -> StatusReport:
    """Return the bot's status, whether or not it runs. `honcho` says whether Honcho is on."""
    alive = await workers.find_alive(state)
    heartbeats = list(alive.values())
    load = await measure_queues(state)
    unmirrored = await archive.read(sessions.count_unmirrored) if honcho else 0
    return StatusReport(
        running=bool(alive),
        workers=sorted(alive),
        platforms=_merge_platforms(heartbeats),
        problems=_merge_problems(heartbeats),
        open_sessions=await state.windows.count(),
        queues=load.depths,
        oldest_message_seconds=round(load.oldest_message_seconds, 1),
        honcho=HonchoReport(
            on=honcho,
            backlog=unmirrored,
            reads={kind: _average_reads(heartbeats, kind) for kind in HONCHO_READS},
        ),
    )


def _merge_platforms(heartbeats: Sequence[WorkerHeartbeat]) -> dict[str, PlatformReport]:
    merged: dict[str, PlatformReport] = {}
    rank = _STATE_PRIORITY.index
    for heartbeat in heartbeats:
        for name, health in heartbeat.platforms.items():
            if name not in merged or rank(health.state) >= rank(merged[name]["state"]):
                merged[name] = PlatformReport(state=health.state, detail=health.detail)
    return merged


def _merge_problems(heartbeats: Sequence[WorkerHeartbeat]) -> list[str]:
    problems: set[str] = set()
    for heartbeat in heartbeats:
        problems.update(heartbeat.problems)
    return sorted(problems)


def _average_reads(heartbeats: Sequence[WorkerHeartbeat], kind: str) -> ReadReport:
    totals = [heartbeat.reads[kind] for heartbeat in heartbeats if kind in heartbeat.reads]
    count = int(sum(total.reads for total in totals))
    milliseconds = 1000 * sum(total.seconds for total in totals)
    characters = sum(total.characters for total in totals)
    divisor = max(count, 1)
    return ReadReport(
        count=count,
        mean_ms=round(milliseconds / divisor, 1),
        mean_characters=round(characters / divisor),
    )


def without_mcp_cause(problem: str) -> str:
    """Return a problem, less the cause of an MCP server's. That can quote its command."""
    found = _MCP_PROBLEM.match(problem)
    if found is None:
        return problem
    return tr(
        "The MCP server `{name}` has a problem. For the cause, send /status to the bot in a "
        "direct chat, or run `rapport status`.",
        name=found["name"],
    )


def describe(status: StatusReport) -> list[str]:
    """Return a report as lines for an operator or an admin to read."""
    lines: list[str] = []
    if status["running"]:
        lines.append(tr("Workers: {count}", count=len(status["workers"])))
    else:
        lines.append(tr("Not running. Start it with `rapport run`."))
    for name, platform in sorted(status["platforms"].items()):
        lines.append(_describe_platform(name, platform))
    for problem in status["problems"]:
        lines.append(tr("Problem: {problem}", problem=problem))
    lines.append(tr("Open sessions: {count}", count=status["open_sessions"]))
    return lines + _describe_queues(status) + _describe_honcho(status["honcho"])


def _describe_platform(name: str, platform: PlatformReport) -> str:
    state = compose("{name}: {state}.", name=name.title(), state=_STATE_WORDS[platform["state"]])
    return join(" ", [state, platform["detail"]])


def _describe_queues(status: StatusReport) -> list[str]:
    depths = ", ".join(f"{queue} {depth}" for queue, depth in status["queues"].items())
    lines: list[str] = [tr("Queued: {depths}", depths=depths)]
    if status["queues"]["inbox"]:
        seconds = status["oldest_message_seconds"]
        lines.append(tr("The oldest message has waited {seconds:.0f} s.", seconds=seconds))
    return lines


def _describe_honcho(honcho: HonchoReport) -> list[str]:
    if not honcho["on"]:
        return [tr("Honcho: off")]
    backlog = tr_plural(
        "Honcho: {count} session pending in the mirror's backlog",
        "Honcho: {count} sessions pending in the mirror's backlog",
        honcho["backlog"],
    )
    return [backlog, *(_describe_reads(kind, reads) for kind, reads in honcho["reads"].items())]


def _describe_reads(kind: str, reads: ReadReport) -> str:
    return tr_plural(
        "Honcho {kind}: {count} read, {ms} ms and {characters} characters on average",
        "Honcho {kind}: {count} reads, {ms} ms and {characters} characters on average",
        reads["count"],
        kind=kind,
        ms=reads["mean_ms"],
        characters=reads["mean_characters"],
    )
