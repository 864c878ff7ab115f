import pytest

from agent_core.search.search import Search
from agent_core.settings import MemorySettings


@pytest.fixture
def search(any_archive, home):
    return Search(any_archive, home, MemorySettings)
