import asyncio
import errno
import socket

from agent_core.turn import loop
from gateway.config.schema import HealthSettings
from gateway.conversation import attempts
from gateway.health import endpoints, report
from gateway.health.metrics import Metrics
from tests.fakes.loopback import until


def codes(metrics):
    return [endpoints.answer(path, metrics)[0] for path in ("/healthz", "/readyz")]


def test_alive_and_ready_are_two_things():
    metrics = Metrics()
    metrics.stores_available = True
    metrics.set_platform_state("slack", "failing")
    assert codes(metrics) == [200, 503]
    metrics.set_platform_state("telegram", "standby")
    assert codes(metrics) == [200, 200]
    metrics.stores_available = False
    assert codes(metrics) == [200, 503]
    metrics.last_pulse -= endpoints.STALLED_AFTER
    assert codes(metrics) == [503, 503]


async def test_a_port_that_is_taken_does_not_stop_the_bot(caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        with endpoints.serving(HealthSettings(port=taken.getsockname()[1]), Metrics()):
            await asyncio.sleep(0)
        assert "health.port" in caplog.text


async def test_a_full_disk_is_shown_and_waited_out_but_a_missing_file_is_not(bot, monkeypatch):
    run, faults = loop.ToolLoop.run, [errno.ENOENT]

    async def faulty(self):
        if faults:
            raise OSError(faults[0], "No room")
        return await run(self)

    async def problems():
        return (await report.gather(bot.bot.state, bot.bot.archive, honcho=False))["problems"]

    monkeypatch.setattr(loop.ToolLoop, "run", faulty)
    assert await bot.ask(101, "MSG1X") == attempts.APOLOGY
    faults[0] = errno.ENOSPC
    await bot.chat.say(102, "MSG2X")
    assert "No room" in (await until(problems))[0]
    assert codes(bot.bot.metrics) == [200, 503]
    faults.clear()
    assert await until(lambda: bot.chat.texts(user=102)) == ["Noted. MSG2X"]
