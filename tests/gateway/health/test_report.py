"""The workers' heartbeats, and the status that they add up to."""

import json
import time

import pytest

from gateway.health import report, workers
from gateway.health.metrics import Metrics
from gateway.health.workers import WorkerHeartbeat
from gateway.queues.state import RedisState


@pytest.fixture
def state(redis):
    return RedisState(redis.client, "")


async def publish(state, name, metrics, *, problems=(), seconds_ago=0):
    heartbeat = WorkerHeartbeat(
        platforms=metrics.platforms,
        reads=metrics.honcho_read_totals(),
        problems=list(problems),
        at=time.time() - seconds_ago,
    )
    await workers.publish(state, name, heartbeat)


async def test_workers_add_up_and_the_one_that_listens_speaks_for_a_platform(state, archive):
    first = Metrics()
    first.set_platform_state("telegram", "listening")
    first.set_platform_state("slack", "standby")
    first.record_honcho_read("chat", 0.1, 100)
    second = Metrics()
    second.set_platform_state("telegram", "failing", "No route.")
    second.set_platform_state("slack", "failing", "Bad token.")
    second.record_honcho_read("chat", 0.3, 300)
    await publish(state, "first", first, problems=["It is slow."])
    await publish(state, "second", second, problems=["It is slow."])

    status = await report.gather(state, archive, honcho=True)

    assert status["workers"] == ["first", "second"]
    assert status["problems"] == ["It is slow."]
    assert status["honcho"]["reads"]["chat"] == {"count": 2, "mean_ms": 200, "mean_characters": 200}
    lines = report.describe(status)
    assert lines[:3] == ["Workers: 2", "Slack: failing. Bad token.", "Telegram: listening."]


async def test_a_silent_worker_is_removed(state):
    await publish(state, "killed", Metrics(), seconds_ago=workers.GONE_AFTER_SECONDS + 1)
    await publish(state, "new", Metrics())
    assert await state.redis.hkeys(f"{state.prefix}workers") == ["new"]


async def test_a_heartbeat_with_no_version_is_read(state, archive):
    released = {
        "platforms": {"slack": ["listening", ""]},
        "reads": {"chat": [2.0, 1.0, 50.0]},
        "problems": [],
        "at": time.time(),
    }
    await state.redis.hset(f"{state.prefix}workers", "old", json.dumps(released))
    status = await report.gather(state, archive, honcho=False)
    assert status["platforms"] == {"slack": {"state": "listening", "detail": ""}}
    assert status["honcho"]["reads"]["chat"] == {"count": 2, "mean_ms": 500, "mean_characters": 25}


@pytest.mark.parametrize("text", ["{", "[]", '{"at": "soon"}', '{"version": 99}'])
async def test_an_unreadable_heartbeat_is_skipped_and_logged(state, archive, caplog, text):
    await state.redis.hset(f"{state.prefix}workers", "strange", text)
    await publish(state, "sound", Metrics())
    status = await report.gather(state, archive, honcho=False)
    assert status["workers"] == ["sound"]
    assert "The heartbeat of strange" in caplog.text
