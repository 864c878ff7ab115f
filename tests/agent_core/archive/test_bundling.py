"""Reads that fall due together share a thread, and each still has its own outcome."""

import asyncio
import threading

import pytest


def divide(tx, number):
    return tx.value("SELECT 60") // number


@pytest.mark.parametrize("count", [3, 250])
async def test_one_reads_failure_or_cancellation_touches_no_other(archive, count):
    reads = [asyncio.create_task(archive.read(divide, number)) for number in range(count)]
    await asyncio.sleep(0)
    reads[1].cancel()
    failed, cancelled, *results = await asyncio.gather(*reads, return_exceptions=True)
    assert isinstance(failed, ZeroDivisionError)
    assert isinstance(cancelled, asyncio.CancelledError)
    assert results == [60 // number for number in range(2, count)]


async def test_a_few_reads_do_not_wait_for_a_slow_one(archive):
    release = threading.Event()
    slow = asyncio.create_task(archive.read(lambda tx: release.wait(30)))
    assert await asyncio.create_task(archive.read(divide, 6)) == 10
    assert not slow.done()
    release.set()
    assert await slow
