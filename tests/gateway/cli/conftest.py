import pytest

from gateway.config.editing import set_keys
from tests.fakes import discord, model, slack, telegram
from tests.operating import bot, clean_environment  # noqa: F401


@pytest.fixture
async def claude(monkeypatch):
    async with model.running() as fake:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        yield fake


@pytest.fixture
async def platforms(bot):  # noqa: F811
    """Each platform's loopback server, by name, with the config pointing at it."""
    async with telegram.running() as one, discord.running() as two, slack.running() as three:
        fakes = {fake.platform: fake for fake in (one, two, three)}
        set_keys(bot, {f"platforms.{name}.api_url": fake.api_url for name, fake in fakes.items()})
        yield fakes
