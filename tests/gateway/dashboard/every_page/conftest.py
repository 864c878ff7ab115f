import contextlib

import pytest

from tests import world as worlds
from tests.forwarding import free_port
from tests.gateway.dashboard.every_page.town import Town
from tests.gateway.dashboard.site import Site


@pytest.fixture
def database_url(request):
    """SQLite, unless a test asks for PostgreSQL."""
    return request.getfixturevalue("postgres_url") if hasattr(request, "param") else None


@pytest.fixture
async def site(home, database_url):
    """The usual site, with a second community beside `garden`."""
    async with worlds.running(home) as world, contextlib.AsyncExitStack() as stack:
        world.configure(dashboard={"port": free_port()}, database={"url": database_url})
        town = await Town(world).start()
        await town.appoint_moderators()
        await town.chat.readers_changed()  # in case a slow start has made the first survey fail
        yield Site(town, stack)
