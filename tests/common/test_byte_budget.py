import asyncio

from hypothesis import given
from hypothesis import strategies as st

from common.byte_budget import ByteBudget


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 5))))
def test_everybody_gets_a_turn_and_the_total_is_never_passed(jobs):
    budget, held, peaks = ByteBudget(10), [], []

    async def work(size, rounds):
        async with budget.holding(size):
            held.append(min(size, 10))
            peaks.append(sum(held))
            for _ in range(rounds):
                await asyncio.sleep(0)
            held.remove(min(size, 10))

    async def run():
        await asyncio.gather(*(work(*job) for job in jobs))

    asyncio.run(run())
    assert len(peaks) == len(jobs) and max(peaks, default=0) <= 10


async def test_what_fits_goes_past_what_waits_and_cancelling_frees_all():
    budget, entered = ByteBudget(10), []

    async def hold(size):
        async with budget.holding(size):
            entered.append(size)
            await asyncio.Event().wait()

    tasks = [asyncio.create_task(hold(size)) for size in (8, 7, 2)]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    async with budget.holding(10):
        assert entered == [8, 2]
