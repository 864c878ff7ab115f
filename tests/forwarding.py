"""One address for a server that fails over, as a DNS name or a load balancer gives it."""

import asyncio
import contextlib
import socket


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Address:
    """New connections to `port` go to `target`. Those that are open stay where they are."""

    def __init__(self, target):
        self.target = target
        self.port = None
        self.relays = set()

    async def relay(self, from_client, to_client):
        self.relays.add(asyncio.current_task())
        with contextlib.closing(to_client), contextlib.suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self.target)
            await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))


async def copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()


@contextlib.asynccontextmanager
async def address_of(target):
    """Yield an Address that leads, at first, to this loopback port."""
    address = Address(target)
    async with await asyncio.start_server(address.relay, "127.0.0.1", 0) as server:
        address.port = server.sockets[0].getsockname()[1]
        try:
            yield address
        finally:
            for relay in address.relays:
                relay.cancel()
            await asyncio.gather(*address.relays)
