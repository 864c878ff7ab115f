import logging
import os
import time
from unittest import mock

import pytest

from adapters.pacing import Rate
from adapters.telegram import adapter as telegram
from agent_core.durations import DAY
from common import console
from common.i18n import Reader
from gateway.conversation import runner, scheduling
from gateway.conversation.turn import preview
from tests import redis_server
from tests import world as worlds

LONGEST_TEST_SECONDS = 60  # of those that count a day's spending


@pytest.fixture(autouse=True)
def own_process_state(monkeypatch):
    """The program exports variables and chooses a language, which no later test may inherit."""
    monkeypatch.setattr(console, "_reader", Reader())
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(autouse=True)
def within_one_day():
    """Budgets and charts start afresh at midnight UTC, so no test begins just before it."""
    until_midnight = DAY - time.time() % DAY
    if until_midnight < LONGEST_TEST_SECONDS:
        time.sleep(until_midnight)


@pytest.fixture
def unhurried(monkeypatch):
    """Lengthen the limits that would make a slow machine do things in another order."""
    # A question waits for what was said or edited just before it.
    monkeypatch.setattr(scheduling, "MOMENT", 10)
    # A round of the timer fires all that it may.
    monkeypatch.setattr("gateway.background.reminders._ROUND_SECONDS", 30)


@pytest.fixture
def no_previews(monkeypatch):
    """Otherwise it depends on the machine's speed whether a reply has a preview."""
    monkeypatch.setattr(preview, "FIRST_AFTER", 600)


@pytest.fixture
def no_outage_notice(monkeypatch):
    """Otherwise it depends on the machine's speed whether the sender hears of a short outage."""
    monkeypatch.setattr(runner, "PATIENCE", 600)


@pytest.fixture
def unpaced(monkeypatch):
    """Most tests talk faster than Telegram lets one chat."""
    monkeypatch.setattr(telegram, "ONE_CHAT", Rate(1000, 1))
    monkeypatch.setattr(telegram, "ONE_GROUP", Rate(1000, 1))


@pytest.fixture
async def world(home, unpaced, unhurried, caplog):
    """Telegram and the model, with the bot not started yet."""
    caplog.set_level(logging.INFO, "gateway")
    async with worlds.running(home, "telegram") as world:
        yield world
    assert world.chat.refusals == []


@pytest.fixture
async def bot(world):
    return await world.start()


@pytest.fixture
async def redis():
    async with redis_server.running() as server:
        yield server
