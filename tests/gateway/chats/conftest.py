"""Here `world` and `bot` are on each platform in turn, unless a test is marked `on` some."""

import logging

import pytest

from adapters.discord import replies as discord
from adapters.pacing import Rate
from adapters.slack import adapter as slack_adapter
from adapters.slack import replies as slack
from adapters.telegram.adapter import TelegramAdapter
from tests import world as worlds


@pytest.fixture(params=["telegram", "discord", "slack"])
def platform(request):
    return request.param


@pytest.fixture
async def world(home, platform, unpaced, unhurried, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "gateway")
    for module in (discord, slack):
        monkeypatch.setattr(module, "PER_CHANNEL", Rate(1000, 1))
    monkeypatch.setattr(slack, "EDIT_LIMIT", Rate(1000, 1))
    monkeypatch.setattr(discord, "OVERALL", Rate(1000, 1))
    for adapter in (TelegramAdapter, slack_adapter.SlackAdapter):
        monkeypatch.setattr(adapter, "preview_interval", lambda self, chat: 0.1)
    monkeypatch.setattr("adapters.discord.adapter.PREVIEW_INTERVAL", 0.1)
    async with worlds.running(home, platform) as world:
        world.chat.burst = 1000
        yield world
    assert [refusal for chat in world.chats.values() for refusal in chat.refusals] == []
    assert [r.exc_text for r in caplog.get_records("call") if r.exc_info] == []
