"""People of every role who keep loading the dashboard's pages, for `stalls`."""

import asyncio
import contextlib
import time
from collections import defaultdict

import aiohttp

from gateway.dashboard.pages.registry import PAGES
from tests.gateway.dashboard.site import Client

EXPORT = "/memory/export"
SECONDS_AFTER_EXPORT = 1  # which keeps a visitor within the limit on forms
MEMBERS_PATHS = ["/memory", EXPORT]
# Each page, and the two views that read more than their page does at first.
MODERATORS_PATHS = [*(page.path for page in PAGES), "/overview?days=90", "/questions?view=answers"]


class Visitors:
    """Each asks for their next page as soon as they have the last."""

    def __init__(self, url, stack):
        self.url = url
        self.seconds = defaultdict(list)  # of each load, by path
        self._stack = stack
        self._tours = []

    async def sign_in(self, link, paths):
        cookies = aiohttp.CookieJar(unsafe=True)  # else it keeps none for an IP address
        http = aiohttp.ClientSession(self.url, cookie_jar=cookies)
        client = Client(await self._stack.enter_async_context(http))
        answer = await client.post(link)
        assert answer.status == 200, answer.text
        self._tours.append((client, paths))

    @contextlib.asynccontextmanager
    async def browsing(self, *, with_exports):
        """Have them load pages until the block ends, and each of their pages at least once."""
        self.seconds.clear()
        has_ended = asyncio.Event()

        async def browse(client, paths):
            while not has_ended.is_set():
                for path in paths:
                    if with_exports or path != EXPORT:
                        await self._load(client, path)

        async with asyncio.TaskGroup() as tasks:
            for client, paths in self._tours:
                tasks.create_task(browse(client, paths))
            yield
            has_ended.set()

    def describe(self):
        """Return how many pages were loaded, and the longest wait for each."""
        count = sum(map(len, self.seconds.values()))
        slowest = [f"{path} {max(times):.1f}" for path, times in sorted(self.seconds.items())]
        return f"{count} pages. The slowest loads, in seconds: {', '.join(slowest)}"

    async def _load(self, client, path):
        started = time.monotonic()
        if path == EXPORT:
            request = client.http.post(path, data={"key": client.key})
        else:
            request = client.http.get(path)
        async with request as response:
            await response.read()
        assert response.status == 200, f"{path} gave {response.status}"
        self.seconds[path].append(time.monotonic() - started)
        if path == EXPORT:
            await asyncio.sleep(SECONDS_AFTER_EXPORT)
