"""The fault run's `rapport run` processes."""

import asyncio
import contextlib
import resource

from redis.exceptions import RedisError

from gateway.health.workers import find_alive
from gateway.queues.state import RedisState

WORKERS = 3


class Fleet:
    """The workers, and all that they have logged."""

    def __init__(self, world, redis):
        self._world, self._shared = world, RedisState(redis.client, "")
        self._file_limit = resource.RLIM_INFINITY
        self.workers, self.log, self._readers = [], [], []

    async def add(self):
        piped = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        self.workers.append(worker := await self._world.spawn(**piped))
        limit_files(worker, self._file_limit)
        self._readers.append(asyncio.create_task(self._read(worker)))

    async def _read(self, worker):
        async for line in worker.stdout:
            self.log.append(line.decode())

    async def serving(self):
        await asyncio.sleep(0.1)
        with contextlib.suppress(RedisError):
            pids = {int(name.split("-")[-2]) for name in await find_alive(self._shared)}
            return [worker for worker in self.workers if worker.pid in pids]
        return []

    async def all_serving(self):
        return len(await self.serving()) == WORKERS

    async def replace(self, worker):
        if worker.returncode is None:  # one that ended by itself stays, and is counted
            self.workers.remove(worker)
            await self._world.kill(worker)
        await self.add()

    def limit_files(self, size):
        self._file_limit = size
        for worker in self.workers:
            limit_files(worker, size)

    async def stop(self):
        """Returns how many had crashed, or did not stop cleanly."""
        running = [worker for worker in self.workers if worker.returncode is None]
        for worker in running:
            worker.terminate()
        codes = [await worker.wait() for worker in running]
        await asyncio.gather(*self._readers)
        return len(self.workers) - codes.count(0)


def limit_files(process, size):
    with contextlib.suppress(ProcessLookupError):
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
