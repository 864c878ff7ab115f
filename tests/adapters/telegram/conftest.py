import pytest

from tests.fakes.telegram import running


@pytest.fixture
async def fake():
    async with running() as fake:
        yield fake
    assert fake.refusals == []
