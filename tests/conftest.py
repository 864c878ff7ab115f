import os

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


def pytest_configure():
    """Keep the clouds' libraries from this machine's credentials and its metadata service.

    Google's reads its switch when it is first imported, so a fixture would be too late.
    """
    for name in list(os.environ):
        if name.startswith(
            ("AWS_", "CLOUD_ML_", "CLOUDSDK_", "GCE_", "GOOGLE_")
        ) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["NO_GCE_CHECK"] = "true"
    os.environ["LANGUAGE"] = "en"  # the command line would otherwise follow this machine's locale
    for name in (
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
        "BOTO_CONFIG",
        "CLOUDSDK_CONFIG",
    ):
        os.environ[name] = os.devnull


@pytest.fixture(autouse=True)
def same_umask():
    """The program narrows the umask of its process, and later tests must not inherit that."""
    before = os.umask(0o022)
    yield
    os.umask(before)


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
