"""A loopback proxy that speaks HTTP (RFC 9110) or SOCKS 5 (RFC 1928 and 1929).

It wants a password, and connects only to this machine, which it also knows by the name in `HOST`.
"""

import asyncio
import base64
import contextlib
import ipaddress

from yarl import URL

HOST = "behind-the-proxy.invalid"
USER = "rapport"
PASSWORD = "open:ses@me"


class FakeProxy:
    def __init__(self, scheme):
        self.scheme = scheme
        self.port = 0
        self.reached = []  # the port of each connection that it has made
        self._tasks = set()

    def url(self, password=PASSWORD):
        parts = {"user": USER, "password": password, "host": "127.0.0.1", "port": self.port}
        return str(URL.build(scheme=self.scheme, **parts))

    def connections_to(self, url):
        return self.reached.count(URL(url).port)

    async def serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        speak = self._speak_http if self.scheme == "http" else self._speak_socks
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            await speak(reader, writer)

    async def hang_up(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _speak_http(self, reader, writer):
        line, *headers = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[:-2]
        method, target, version = line.split()
        credentials = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        given = [one for one in headers if one.lower().startswith("proxy-authorization:")]
        if [one.split()[-1] for one in given] != [credentials]:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n")
            writer.write(b"Proxy-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n")
            return
        url = URL(f"//{target}" if method == "CONNECT" else target)
        upstream = await self._connect(url.host, url.port)
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            # Later requests on this connection pass as they are, which a server must accept.
            kept = [one for one in headers if one not in given]
            head = [f"{method} {url.raw_path_qs} {version}", *kept, "", ""]
            upstream[1].write("\r\n".join(head).encode())
        await _relay((reader, writer), upstream)

    async def _speak_socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        if await reader.readexactly(1) != b"\x05" or 2 not in await counted():
            writer.write(b"\x05\xff")
            return
        writer.write(b"\x05\x02")
        await reader.readexactly(1)
        if (await counted(), await counted()) != (USER.encode(), PASSWORD.encode()):
            writer.write(b"\x01\x01")
            return
        writer.write(b"\x01\x00")
        *_, kind = await reader.readexactly(4)
        if kind == 3:
            host = (await counted()).decode()
        else:
            host = str(ipaddress.ip_address(await reader.readexactly(4 if kind == 1 else 16)))
        upstream = await self._connect(host, int.from_bytes(await reader.readexactly(2)))
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        await _relay((reader, writer), upstream)

    async def _connect(self, host, port):
        if host not in (HOST, "127.0.0.1"):
            raise ConnectionRefusedError
        self.reached.append(port)
        return await asyncio.open_connection("127.0.0.1", port)


async def _relay(client, upstream):
    async def copy(reader, writer):
        with contextlib.closing(writer):
            while chunk := await reader.read(2**16):
                writer.write(chunk)
                await writer.drain()

    await asyncio.gather(copy(client[0], upstream[1]), copy(upstream[0], client[1]))


def hidden(url):
    """Return a loopback server's address under the name that only the proxy knows."""
    return url.replace("127.0.0.1", HOST)


@contextlib.asynccontextmanager
async def running(scheme):
    proxy = FakeProxy(scheme)
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    proxy.port = server.sockets[0].getsockname()[1]
    try:
        yield proxy
    finally:
        server.close()
        await proxy.hang_up()
