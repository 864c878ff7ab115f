"""A channel's visibility as it is now, on a worker that is not listening."""

import pytest

from adapters import recent
from adapters.errors import TryAgain
from adapters.messages import Chat, Command
from tests.fakes.slack import TEAM


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setattr(recent, "ACCESS_SECONDS", 0)


@pytest.fixture
def chat(fake):
    fake.add_channel(7)
    return Chat("slack", fake.group_id(7), direct=False, workspace=TEAM, public=True)


@pytest.mark.parametrize("change", ["make_private", "share_with_another_organisation"])
async def test_a_channel_whose_readers_change_is_no_longer_public(fake, adapter, chat, change):
    assert await adapter.is_public(chat)
    await getattr(fake, change)(7)
    assert not await adapter.is_public(chat)


async def test_a_refusal_fails_closed_and_a_passing_fault_is_raised(fake, adapter, chat):
    fake.fail("conversations.info", "channel_not_found")
    assert not await adapter.is_public(chat)
    fake.fail("conversations.info", "ratelimited", status=429, wait=30)
    with pytest.raises(TryAgain):
        await adapter.is_public(chat)


@pytest.mark.parametrize("mention", [True, False])
@pytest.mark.parametrize("where", [{}, {"thread": 1}, {"group": 7}, {"group": 7, "thread": 1}])
async def test_a_command_with_the_prefix_works_everywhere(gateway, where, mention):
    message = await gateway.hear(1, "!new now", mention=mention, **where)
    assert message.calls_bot and message.command == Command("new", "now")
