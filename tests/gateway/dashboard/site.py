"""A community's dashboard, and people who visit it over HTTP."""

import re
from typing import NamedTuple

import aiohttp
from bs4 import BeautifulSoup

from gateway.services.sign_in import OPERATORS_PASS, link_for


class Answer(NamedTuple):
    status: int
    path: str
    body: str
    headers: dict

    @property
    def page(self):
        return BeautifulSoup(self.body, "html.parser")

    @property
    def text(self):
        return self.page.get_text(" ", strip=True)


class Client:
    """Keeps a cookie, follows redirects, and posts forms with the key that a page gave it."""

    def __init__(self, http):
        self.http = http
        self.key = ""

    async def get(self, path, **options):
        return await self.request("GET", path, **options)

    async def post(self, path, **fields):
        return await self.request("POST", path, data={"key": self.key} | fields)

    async def request(self, method, path, **options):
        async with self.http.request(method, path, **options) as response:
            body = await response.text()
        if found := re.search(r'name="key" value="(\w+)"', body):
            self.key = found[1]
        return Answer(response.status, response.url.path, body, response.headers)


class Site:
    """`server` is the community `garden`, in which `MOD` moderates."""

    def __init__(self, server, stack):
        self.server = server
        self.world = server.world
        self.url = f"http://127.0.0.1:{self.world.config['dashboard']['port']}"
        self._stack = stack

    async def link(self, user, group=None):
        """Return the link that /dashboard gives or, with no user, the operator's."""
        if user is None:
            bot = self.world.bot
            return await link_for(OPERATORS_PASS, bot.state.passes, bot.config.dashboard)
        return re.search(r"https?://\S+", await self.server.say(user, "/dashboard", group))[0]

    async def client(self):
        cookies = aiohttp.CookieJar(unsafe=True)  # else it keeps none for an IP address
        http = aiohttp.ClientSession(self.url, cookie_jar=cookies)
        return Client(await self._stack.enter_async_context(http))

    async def sign_in(self, user, group=None):
        client = await self.client()
        await client.post(await self.link(user, group))
        return client
