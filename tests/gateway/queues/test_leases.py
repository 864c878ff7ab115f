"""Leases, and the mail that they guard, on a real Redis."""

import asyncio
import contextlib
import time

import pytest

from adapters.messages import Chat, Message, Sender
from agent_core.archive import fences
from agent_core.archive.fences import Superseded
from gateway.health import report, workers
from gateway.queues.items import Attempt, Incoming, Outgoing
from gateway.queues.mailboxes import entry_clock, stored_at
from gateway.queues.state import RedisState
from gateway.queues.worker import Worker
from tests.fakes.loopback import until

CHAT = Chat("telegram", "101", direct=True)


def letter(number):
    return Incoming(Message(CHAT, str(number), Sender("telegram", "101", "Mira"), "hello", 0, True))


async def take_over(shared, queue, name):
    """As if the lease's time had run out."""
    await shared.redis.zadd(queue.key, {name: 0})
    (lease,) = await queue.claim(1)
    return lease


async def lasting(shared):
    return [key for key in await shared.redis.keys() if await shared.redis.ttl(key) == -1]


@contextlib.asynccontextmanager
async def working(queue, job):
    worker = Worker(queue, job, lambda: 4)
    task = asyncio.create_task(worker.run())
    try:
        yield worker
    finally:
        await worker.drain(0, asyncio.Event())
        task.cancel()
        await asyncio.wait([task])


async def test_an_entry_never_seems_older_than_a_moment_before_it_was_stored(shared):
    """Or a prompt yes would be taken for one that came before its offer."""
    moments = []
    for number in range(50):
        moments.append(entry_clock())
        await shared.mailboxes.receive(CHAT.conversation, letter(number))
    (lease,) = await shared.mailboxes.queue("telegram").claim(1)
    inbox = (await shared.mailboxes.load(lease)).inbox
    for moment, entry in zip(moments, inbox, strict=True):
        assert moment <= stored_at(entry.id)


async def test_a_lease_that_has_passed_on_changes_neither_store(shared, any_archive):
    mail, queue = shared.mailboxes, shared.mailboxes.queue("telegram")
    await mail.receive(CHAT.conversation, letter(1))
    (old,) = await queue.claim(5)
    assert await queue.claim(5) == []
    letters = (await mail.load(old)).inbox
    new = await take_over(shared, queue, CHAT.conversation)
    await any_archive.write(fences.hold, new.fence)
    for stale in (
        mail.save_attempt(old, Attempt([letters[0].id])),
        mail.finish(old, letters, Outgoing("key", "late")),
        queue.release(old, None),
        any_archive.write(fences.hold, old.fence),
    ):
        with pytest.raises(Superseded):
            await stale
    await queue.renew([old, new])
    assert not old.valid
    assert await mail.load(new) == (letters, None, {}, 0)

    await shared.redis.flushall()
    await queue.poke(CHAT.conversation)
    await any_archive.write(fences.hold, (await queue.claim(1))[0].fence)
    with pytest.raises(Superseded):
        await any_archive.write(fences.hold, new.fence)


async def test_a_late_record_of_a_send_counts_but_never_goes_back_and_nothing_is_left(shared):
    mail, queue = shared.mailboxes, shared.mailboxes.queue("telegram")
    await mail.receive(CHAT.conversation, letter(1))
    (old,) = await queue.claim(1)
    letters = (await mail.load(old)).inbox
    await mail.finish(old, letters, Outgoing("key", "in three parts"))
    await mail.save_attempt(
        old, Attempt([letters[0].id])
    )  # as after a finish whose answer was lost
    parcel = (await mail.load(old)).next_reply
    assert await mail.begin_sending(old, parcel, 0)
    assert (await report.measure_queues(shared))[0]["outbox"] == 1

    new = await take_over(shared, queue, CHAT.conversation)
    assert (await mail.load(new)).next_reply[2:] == (0, True)
    await mail.record_sent(old, parcel, 1)
    assert not await mail.begin_sending(new, parcel, 0)
    assert await mail.begin_sending(new, parcel, 2)
    await mail.record_sent(old, parcel, 1)
    assert (await mail.load(new)).next_reply[2:] == (2, True)
    for lease in (old, new):
        await mail.remove_reply(lease, parcel.id)
    assert not await mail.begin_sending(new, parcel, 2)
    await queue.release(new, None)
    assert await lasting(shared) == []


async def test_what_was_acknowledged_survives_a_kill_of_redis_in_its_own_profile(redis, shared):
    other = RedisState(redis.client, "other")
    for each in (shared, other):
        assert await each.mailboxes.receive(CHAT.conversation, letter(1)) == "stored"
    await other.mailboxes.receive(CHAT.conversation, letter(2))
    await workers.publish(other, "worker", workers.WorkerHeartbeat({}, {}, [], at=time.time()))
    await redis.kill()
    await redis.start()
    assert await shared.mailboxes.receive(CHAT.conversation, letter(1)) == "duplicate"
    assert await workers.find_alive(shared) == {}
    for each, count in ((shared, 1), (other, 2)):
        (lease,) = await each.mailboxes.queue("telegram").claim(5)
        assert len((await each.mailboxes.load(lease)).inbox) == count
    prefixes = {tuple(key.split(":")[:2]) for key in await redis.client.keys()}
    assert prefixes == {("rapport", "default"), ("rapport", "other")}


async def test_a_worker_that_succeeds_itself_ends_the_earlier_job_first(shared):
    queue, events = shared.queue("work"), []

    async def job(lease):
        events.append("begun")
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.05)
            events.append("ended")

    await queue.poke("name")
    async with working(queue, job):
        await until(lambda: events)
        await shared.redis.flushall()
        await queue.poke("name")
        await until(lambda: len(events) == 3)
    assert events == ["begun", "ended"] * 2
    assert len(await queue.claim(1)) == 1  # handed back, with no wait for the lease to run out


async def test_a_faulty_job_is_tried_again_and_a_poke_meanwhile_is_not_lost(shared, caplog):
    queue, tries = shared.queue("work"), []

    async def job(lease):
        tries.append(lease.tries)
        if len(tries) < 3:
            await queue.poke("name")
        assert len(tries) > 1

    await queue.poke("name")
    async with working(queue, job):

        async def done():
            return not await queue.depth()

        await until(done)
    assert tries == [1, 2, 1] and "A fault in work name" in caplog.text
    assert await lasting(shared) == []
