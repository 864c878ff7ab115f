"""A replica is promoted, and the former primary becomes its replica without dropping anybody."""

import asyncio
from typing import NamedTuple

import pytest
from redis.exceptions import ReadOnlyError

from gateway.queues.client import create_client
from tests import redis_server
from tests.fakes.loopback import until
from tests.fakes.model import Answer, acknowledge, blocks
from tests.forwarding import address_of, free_port


class Node(NamedTuple):
    server: redis_server.Server
    port: int

    async def follow(self, primary):
        await self.server.client.replicaof("127.0.0.1", primary.port)

        async def in_step():
            return (await self.server.client.info("replication"))["master_link_status"] == "up"

        await until(in_step)

    async def promote(self):
        await self.server.client.replicaof("NO", "ONE")

    async def hand_over(self):
        """Have Redis itself swap the roles, which it does once the replica has every write."""
        await self.server.client.execute_command("FAILOVER")

        async def done():
            info = await self.server.client.info("replication")
            return (info["role"], info["master_failover_state"]) == ("slave", "no-failover")

        await until(done)


@pytest.fixture
async def pair():
    ports = [free_port(), free_port()]
    settings = ("--bind", "127.0.0.1", "--repl-diskless-sync-delay", "0", "--port")
    async with (
        redis_server.running(*settings, str(ports[0])) as first,
        redis_server.running(*settings, str(ports[1])) as second,
    ):
        primary, replica = Node(first, ports[0]), Node(second, ports[1])
        await replica.follow(primary)
        yield primary, replica


@pytest.fixture
async def address(pair):
    async with address_of(pair[0].port) as address:
        yield address


async def test_one_refusal_moves_every_connection(pair, address):
    primary, replica = pair
    async with create_client(f"redis://127.0.0.1:{address.port}") as client:
        await asyncio.gather(*(client.incr("count") for _ in range(10)))
        await primary.hand_over()
        address.target = replica.port
        with pytest.raises(ReadOnlyError):
            await client.eval("return redis.call('INCR', KEYS[1])", 1, "count")
        await asyncio.gather(*(client.incr("count") for _ in range(10)))
    assert await replica.server.client.get("count") == "20"


async def test_a_connection_that_only_reads_does_not_stay_on_a_replica(pair, address):
    primary, replica = pair
    address.target = replica.port
    async with create_client(f"redis://127.0.0.1:{address.port}") as client:
        assert (await client.info())["role"] == "slave"
        address.target = primary.port
        assert (await client.info())["role"] == "master"


async def test_the_bot_follows_an_address_that_moves_late(world, pair, address, caplog):
    primary, replica = pair
    await world.start(redis={"url": f"redis://127.0.0.1:{address.port}"})
    await world.ask(101, "MSG1X")
    await primary.hand_over()
    await world.chat.say(101, "MSG2X")
    await until(lambda: "read-only replica" in caplog.text)
    address.target = replica.port
    await until(lambda: len(world.chat.texts(user=101)) == 2)
    await world.settled()
    assert world.chat.texts(user=101) == ["Noted. MSG1X", "Noted. MSG2X"]
    await world.stop()


async def test_a_turn_under_way_outlives_the_primary(world, pair, address):
    primary, replica = pair
    await world.start(redis={"url": f"redis://127.0.0.1:{address.port}"})
    ending = asyncio.Event()
    world.model.script = lambda request: Answer(blocks(acknowledge(request)), pause=ending)
    await world.chat.say(101, "MSG1X")
    await until(lambda: world.model.requests)
    await primary.server.client.set("mark", "after the message")
    await until(lambda: replica.server.client.get("mark"))
    await primary.server.kill()
    await replica.promote()
    address.target = replica.port
    ending.set()
    await until(lambda: world.chat.texts(user=101))
    await world.settled()
    await world.ask(101, "MSG2X")
    assert world.chat.texts(user=101) == ["Noted. MSG1X", "Noted. MSG2X"]
    await world.stop()
