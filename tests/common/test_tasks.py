import asyncio
import gc
import logging

import pytest

from common.tasks import finish_if_cancelled


async def cancelled_during(work):
    caller = asyncio.create_task(finish_if_cancelled(work))
    await asyncio.sleep(0)
    caller.cancel()
    await asyncio.sleep(0)
    return caller


async def test_the_work_ends_before_its_caller():
    may_end = asyncio.Event()
    work = asyncio.create_task(may_end.wait())
    caller = await cancelled_during(work)
    assert not caller.done()
    may_end.set()
    with pytest.raises(asyncio.CancelledError):
        await caller
    assert work.result() is True


async def test_a_second_cancel_cuts_the_work_off():
    work = asyncio.create_task(asyncio.Event().wait())
    caller = await cancelled_during(work)
    caller.cancel()
    with pytest.raises(asyncio.CancelledError):
        await caller
    assert work.cancelled()


async def test_a_failure_after_the_cancellation_is_logged_without_its_words(caplog):
    caplog.set_level(logging.INFO)
    may_end = asyncio.Event()

    async def fail():
        await may_end.wait()
        raise ValueError("quince")

    caller = await cancelled_during(fail())
    may_end.set()
    await asyncio.wait([caller])
    assert caller.cancelled()
    del caller
    gc.collect()  # asyncio reports a failure that nobody has looked at when its task is freed
    assert "ValueError" in caplog.text and "quince" not in caplog.text
