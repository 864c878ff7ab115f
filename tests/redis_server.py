"""A real, durable Redis for `redis.url`, which its owner may kill and start."""

import asyncio
import contextlib
import tempfile

from redis.asyncio import Redis
from redis.exceptions import RedisError

from gateway.queues import embedded
from tests.fakes.loopback import until


class Server:
    def __init__(self, folder, settings):
        self._folder, self._settings, self.process = folder, settings, None
        self.url = f"unix://{folder}/socket"
        self.client = Redis.from_url(self.url, decode_responses=True)

    async def start(self):
        self.process = await asyncio.create_subprocess_exec(
            *embedded.server_command(self._folder, f"{self._folder}/socket"),
            *self._settings,
            stdout=asyncio.subprocess.DEVNULL,
        )
        await until(self._answers)

    async def kill(self):
        if self.process and self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                self.process.kill()
            await self.process.wait()
        await self.client.connection_pool.disconnect()

    async def _answers(self):
        with contextlib.suppress(RedisError):
            return await self.client.ping()


@contextlib.asynccontextmanager
async def running(*settings, started=True):
    """`settings` are arguments of the server's program, and override the embedded server's."""
    with tempfile.TemporaryDirectory(prefix="rapport-redis-", dir="/tmp") as folder:  # a short path
        own = Server(folder, settings)
        try:
            if started:
                await own.start()
            yield own
        finally:
            await own.kill()
            await own.client.aclose()
