import pytest

from tests import world as worlds
from tests.gateway.communities.server import Server


@pytest.fixture
def database_url():
    """SQLite, unless a test module says otherwise."""
    return


@pytest.fixture
async def apart(home, database_url):
    """A server whose channels are in no community."""
    async with worlds.running(home) as world:
        world.configure(database={"url": database_url})
        yield await Server(world).start()


@pytest.fixture
async def server(apart):
    """The same server, joined as the community `garden`."""
    await apart.say(worlds.ADMIN, "/community on garden", "general")
    return apart
