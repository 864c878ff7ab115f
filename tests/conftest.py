import pytest
from hypothesis import HealthCheck, settings

from agent_core.archive.connect import open_database

pytest_plugins = ["tests.postgres"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "home"
    folder.mkdir()
    return folder


@pytest.fixture
async def archive(home):
    database = await open_database(home)
    yield database
    await database.close()
