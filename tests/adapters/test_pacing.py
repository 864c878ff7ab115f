"""On a clock that jumps to the next timer, so that these are exact and take no time."""

import asyncio
import selectors
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from adapters import pacing
from adapters.messages import Chat
from adapters.pacing import Pacer, Rate


class Clock(selectors.SelectSelector):
    now = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is stuck"
        self.now += timeout
        return []


def simulate(scenario):
    clock = Clock()
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now
    with (
        patch.object(pacing, "time", SimpleNamespace(monotonic=loop.time)),
        asyncio.Runner(loop_factory=lambda: loop) as runner,
    ):
        return runner.run(scenario())


def chat(number):
    return Chat("test", str(number), direct=True)


async def slot(pacer, number, after=0):
    """The second at which a chat gets its slot."""
    await asyncio.sleep(after)
    await pacer.wait(chat(number))
    return asyncio.get_running_loop().time() - Clock.now


def within(rate, times):
    times = sorted(times)
    return all(b - a >= rate.seconds for a, b in zip(times, times[rate.count :], strict=False))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 20)), max_size=40))
def test_no_rate_is_ever_passed_and_a_chat_keeps_its_order(requests):
    rates = [Rate(2, 1), Rate(5, 10)]
    overall = Rate(3, 1)
    requests.sort(key=lambda request: request[1])

    async def scenario():
        pacer = Pacer(lambda chat: rates, overall)
        spaced = [(number, at + place / 1024) for place, (number, at) in enumerate(requests)]
        return await asyncio.gather(*(slot(pacer, *request) for request in spaced))

    times = simulate(scenario)
    assert within(overall, times)
    for number in range(4):
        own = [time for time, request in zip(times, requests, strict=True) if request[0] == number]
        assert own == sorted(own)
        assert all(within(rate, own) for rate in rates)


def test_a_burst_goes_at_once_and_a_busy_chat_holds_up_no_other():
    async def scenario():
        pacer = Pacer(lambda chat: [Rate(2, 5)], Rate(30, 1))
        return await asyncio.gather(*(slot(pacer, number) for number in (1, 1, 1, 2)))

    assert simulate(scenario) == [0, 0, 5, 0]


def test_a_hold_stops_one_chat_even_if_it_was_already_waiting():
    async def scenario():
        pacer = Pacer(lambda chat: [], Rate(1, 1))
        waiting = asyncio.gather(slot(pacer, 3), slot(pacer, 1), slot(pacer, 2, after=2))
        await asyncio.sleep(0.5)
        pacer.hold(chat(1), 7)
        assert pacer.held(chat(1)) and not pacer.held(chat(2))
        return await waiting

    assert simulate(scenario) == [0, 7.5, 2]


def test_previews_leave_room_for_replies():
    async def scenario():
        pacer = Pacer(lambda chat: [Rate(5, 5)], None)
        previews = [pacer.try_now(chat(1)) for _ in range(5)]
        return sum(previews), [await slot(pacer, 1) for _ in range(3)]

    assert simulate(scenario) == (3, [0, 0, 5])


def test_a_slow_request_counts_from_its_arrival():
    async def scenario():
        pacer = Pacer(lambda chat: [Rate(5, 5)], Rate(1, 1))
        await slot(pacer, 1)
        await asyncio.sleep(0.5)
        pacer.arrived(chat(1))
        return await slot(pacer, 2)

    assert simulate(scenario) == 1.5


def test_chats_at_rest_are_forgotten_but_a_held_one_is_not():
    async def scenario():
        pacer = Pacer(lambda chat: [Rate(1, 1)], None)
        pacer.hold(chat("held"), 5000)
        for number in range(1000):
            await slot(pacer, number, after=1)
        return pacer.held(chat("held")), len(pacer._chats) <= pacing.SWEEP_AT

    assert simulate(scenario) == (True, True)


def test_previews_get_less_with_each_answer_in_the_making():
    async def previews_beside(answers):
        pacer = Pacer(lambda chat: [Rate(20, 60)], None)
        for number in range(answers):
            pacer.expect(chat(1), str(number))
        return sum(pacer.try_now(chat(1)) for _ in range(20))

    counts = [simulate(lambda n=answers: previews_beside(n)) for answers in (1, 2, 5, 19, 20)]
    assert counts == [10, 5, 2, 1, 0]


def test_a_crowd_that_fits_the_limit_waits_for_no_preview():
    async def turn(pacer, number):
        await asyncio.sleep(1.25 * number)
        for _ in range(3):
            pacer.expect(chat(1), str(number))
            pacer.try_now(chat(1))
            await asyncio.sleep(2)
        sent_at = await slot(pacer, 1)
        pacer.stop_expecting(chat(1), str(number))
        return sent_at - 1.25 * number

    async def scenario():
        pacer = Pacer(lambda chat: [Rate(5, 5), Rate(20, 60)], None)
        return await asyncio.gather(*(turn(pacer, number) for number in range(16)))

    assert simulate(scenario) == [6] * 16


def test_an_answer_that_never_came_is_not_expected_for_ever():
    async def scenario():
        pacer = Pacer(lambda chat: [Rate(1, 1)], None)
        pacer.expect(chat(1), "silent")
        before = pacer.try_now(chat(1))
        await asyncio.sleep(pacing.EXPECT_SECONDS)
        return before, pacer.try_now(chat(1))

    assert simulate(scenario) == (False, True)


@given(st.integers(0, 25), st.integers(1, 45))
def test_the_time_to_send_is_foretold(sent, count):
    async def scenario():
        pacer = Pacer(lambda chat: [Rate(5, 5), Rate(20, 60)], None)
        began_at = max([0, *[await slot(pacer, 1) for _ in range(sent)]])
        foretold = pacer.time_to_send(chat(1), count)
        return began_at + foretold, max([await slot(pacer, 1) for _ in range(count)])

    foretold, real = simulate(scenario)
    assert foretold == real


def test_scheduled_messages_leave_room_in_a_chat_and_overall():
    async def scenario(overall, chats):
        pacer = Pacer(lambda chat: [Rate(20, 60)], overall)
        sent = 0
        while pacer.has_room(chat(sent % chats)):
            await slot(pacer, sent % chats)
            sent += 1
        return sent

    assert simulate(lambda: scenario(Rate(40, 1), chats=1)) == 10
    assert simulate(lambda: scenario(Rate(40, 1), chats=1000)) == 30
    assert simulate(lambda: scenario(Rate(300, 60), chats=1000)) == 150
