"""Fixtures that put a release's sample in place, with today's bot not started yet.

The tests pass at any date. The sample was written under a clock set back 400 days, so all that
can fall due was overdue from the first day. Its config keeps sessions open for a century, and its
one-off reminders are for 2070.
"""

import pytest

from tests import world as worlds
from tests.gateway.conftest import own_process_state, unhurried, unpaced  # noqa: F401
from tests.operating import clean_environment  # noqa: F401
from tests.release.samples import SAMPLES


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.folder.name)
def sample(request):
    return request.param


@pytest.fixture
async def world(home, unpaced, unhurried, caplog):  # noqa: F811
    """Telegram and the model, around an empty home."""
    async with worlds.running(home, "telegram") as world:
        world.configure(memory={"semantic": False})  # or the extra would fetch its model
        yield world
    assert world.chat.refusals == []
    assert world.model.refusals == []
    assert [record.exc_text for record in caplog.get_records("call") if record.exc_info] == []


@pytest.fixture
def upgraded(world, home, sample, any_database_url):
    """The sample's home, with its archive in SQLite or in PostgreSQL."""
    sample.copy_home(home)
    world.configure(**sample.settings())
    if any_database_url:
        (home / "archive.db").unlink()
        sample.load_postgres(any_database_url)
        world.configure(database={"url": any_database_url})
    return world
