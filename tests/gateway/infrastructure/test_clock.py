"""The clock is set back an hour. To Redis and the archive, all that they hold is an hour ahead."""

import asyncio
import time
from datetime import datetime, timedelta

from agent_core.archive import fences
from gateway.background.schedule import Schedule, Timer
from gateway.conversation.turn.waiting import WaitingRoom
from gateway.queues.items import Attempt
from gateway.queues.leases import LEASE_SECONDS, RunAgain
from gateway.queues.state import RedisState
from tests.fakes.loopback import until

HOUR_MS = 3_600_000


async def set_redis_back(client):
    for last in await client.keys("*:last"):
        queue = last.removesuffix(":last")
        await client.hincrby(last, "time", HOUR_MS)
        await client.hincrby(last, "token", HOUR_MS * 1000)
        for key in (queue, f"{queue}:poked"):
            for name in await client.zrange(key, 0, -1):
                await client.zincrby(key, HOUR_MS, name)


def set_archive_back(tx):
    assert tx.run("UPDATE fences SET token = token + ?", HOUR_MS * 1000)


async def test_every_wait_in_a_queue_keeps_its_length(redis):
    queue = RedisState(redis.client, "").queue("work")
    for name in ("held", "poked while held"):
        await queue.poke(name)
    leases = {lease.name: lease for lease in await queue.claim(5)}
    await queue.poke("poked while held")
    await queue.poke("due")
    await queue.poke("later", 600)
    await set_redis_back(redis.client)

    await queue.release(leases["poked while held"], RunAgain(60))
    await asyncio.sleep(0.1)  # the queue notes the time only so often
    claimed = await queue.claim(5)
    assert {lease.name for lease in claimed} == {"due", "poked while held"}
    assert int(claimed[0].token) > int(leases["held"].token) + HOUR_MS * 1000
    for name, seconds in {"held": LEASE_SECONDS, "later": 600}.items():
        left = await redis.client.zscore(queue.key, name) / 1000 - time.time()
        assert seconds - 60 < left < seconds + 1


async def test_who_spoke_lately_is_answered(bot, caplog):
    await bot.ask(101, "MSG1X")
    await bot.bot.archive.write(set_archive_back)
    await set_redis_back(bot.bot.state.redis)
    assert await bot.ask(101, "MSG2X") == "Noted. MSG2X"
    assert "taken over" not in caplog.text


async def test_so_they_are_if_only_the_archive_remembers_the_later_time(bot):
    """As after a flush, or an upgrade from a release whose tokens were plain times."""
    await bot.ask(101, "MSG1X")
    stale = fences.Fence(*(await bot.rows("SELECT work, token FROM fences"))[0])
    await bot.bot.archive.write(set_archive_back)
    await bot.bot.state.redis.delete(*await bot.bot.state.redis.keys("*:last"))
    assert await bot.ask(101, "MSG2X") == "Noted. MSG2X"
    assert await bot.ask(101, "/new")
    ((token,),) = await bot.rows("SELECT token FROM fences WHERE work = ?", stale.work)
    assert token > stale.token + HOUR_MS * 1000


def test_a_message_that_was_to_be_tried_again_does_not_wait_out_the_hour(monkeypatch):
    attempt = Attempt(["1-0"])
    attempt.retry_after(30)

    def is_due():
        attempts = WaitingRoom(queue=None).postponing("chat", {"1-0": attempt})
        return attempts["1-0"].retry_at <= time.time()

    assert not is_due()
    monkeypatch.setattr(time, "time", lambda: attempt.postponed_at - 3600)
    assert is_due()


async def test_a_timer_goes_on_after_a_fault_and_whatever_the_time_of_day(monkeypatch, caplog):
    runs = []

    class SetBack(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) - timedelta(hours=len(runs))

    async def job():
        runs.append(time.time())
        assert len(runs) > 1, "a fault in a timer"

    for module in ("apscheduler.schedulers.base", "gateway.background.schedule"):
        monkeypatch.setattr(f"{module}.datetime", SetBack)
    monkeypatch.setattr("gateway.background.schedule.CLOCK_CHECK_SECONDS", 0.01)
    schedule = Schedule([Timer(job, seconds=0.01)])
    schedule.start()
    await until(lambda: len(runs) >= 3)
    await schedule.stop()
    assert "a fault in a timer" in caplog.text
