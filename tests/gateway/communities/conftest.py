import pytest

from tests import world as worlds
from tests.gateway.communities.server import Server


@pytest.fixture
async def apart(home):
    """A server whose channels are in no community."""
    async with worlds.running(home) as world:
        yield await Server(world).start()


@pytest.fixture
async def server(apart):
    """The same server, joined as the community `garden`."""
    await apart.say(worlds.ADMIN, "/community on garden", "general")
    return apart
