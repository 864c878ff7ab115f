"""Fixtures for tests of what an operator does: a home, and an environment with no real secret."""

import os

import pytest

from gateway.config.home import Home

OURS = ("RAPPORT_", "ANTHROPIC_", "HONCHO_", "TELEGRAM_", "DISCORD_", "SLACK_", "HERMES_")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, home):
    for name in list(os.environ):
        if name.startswith(OURS) and not name.startswith("RAPPORT_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("RAPPORT_HOME", str(home))


@pytest.fixture
def bot(home):
    home.chmod(0o700)
    return Home(home)
