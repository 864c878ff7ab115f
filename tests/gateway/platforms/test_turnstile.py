import asyncio

from gateway.platforms import turnstile
from tests.fakes.loopback import until


async def crowd(count, gate):
    stile, inside = turnstile.Turnstile(), []

    async def send():
        async with stile.passage():
            inside.append(None)
            await gate.wait()

    return inside, asyncio.gather(*(send() for _ in range(count)))


async def test_a_burst_goes_through_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(turnstile, "PATIENCE", 1000)
    inside, sends = await crowd(10, gate := asyncio.Event())
    await until(lambda: inside)
    assert len(inside) == turnstile.AT_ONCE
    gate.set()
    await sends
    assert len(inside) == 10


async def test_sends_that_hang_hold_up_no_other():
    inside, sends = await crowd(10, gate := asyncio.Event())
    await until(lambda: len(inside) == 10)
    gate.set()
    await sends
