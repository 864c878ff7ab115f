import contextlib
import shutil

import pytest
from playwright.async_api import async_playwright

from gateway.communities import present, surveys
from gateway.dashboard import limits
from tests import world as worlds
from tests.forwarding import free_port
from tests.gateway.communities.server import Server
from tests.gateway.dashboard.site import Site
from tests.gateway.moderation.conftest import appoint


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A busy machine must not pass for a silent platform, which hides its chats for a while."""
    for module in (present, surveys):
        monkeypatch.setattr(module, "WAIT_SECONDS", 120)


@pytest.fixture
async def site(home, monkeypatch):
    monkeypatch.setattr(limits, "FORMS_PER_MINUTE", 100_000)  # tests post faster than people
    async with worlds.running(home) as world, contextlib.AsyncExitStack() as stack:
        world.configure(dashboard={"port": free_port()})
        server = await Server(world).start()
        await server.say(worlds.ADMIN, "/community on garden", "general")
        # `configure` rewrites the whole file, so it has to know what that command has written.
        world.configure(communities=world.bot.config.communities)
        await appoint(server)
        yield Site(server, stack)


@pytest.fixture
async def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield browser
        await browser.close()


@pytest.fixture
async def visit(site, chromium):
    """Opens a tab in which somebody has signed in. Options are those of Playwright's context.

    The test fails if a page breaks its content policy, or asks anything of another address.
    """
    faults = []

    def check_message(message):
        faults.extend([message.text] * ("Content Security Policy" in message.text))

    def check_request(request):
        faults.extend([request.url] * (not request.url.startswith(site.url)))

    async def visit(user, group=None, **options):
        tab = await chromium.new_page(base_url=site.url, **options)
        tab.on("console", check_message)
        tab.on("request", check_request)
        await tab.goto(await site.link(user, group))
        await tab.get_by_role("button").click()
        await tab.wait_for_url(lambda url: "sign-in" not in url)
        return tab

    yield visit
    assert faults == []
