"""Slack sends an event again if it was not acknowledged, and by then later ones have come."""

import pytest

from tests.fakes.loopback import until
from tests.gateway.chats.driving import on, spoken


@on("slack")
@pytest.mark.parametrize("group", [None, 1])
async def test_a_message_that_comes_after_its_deletion_is_dropped(bot, monkeypatch, group):
    events = []

    async def hold_back(event):
        events.append(event)

    with monkeypatch.context() as patch:
        patch.setattr(bot.chat, "deliver", hold_back)
        await bot.chat.delete(await bot.chat.say(101, "the code is quince", group=group))
    for event in reversed(events):
        await bot.chat.deliver(event)
        await until(lambda: not bot.chat.unacknowledged)

    await bot.ask(101, "hello", group=group)
    await bot.settled()
    assert await spoken(bot) == ["hello"]
    assert len(bot.model.turns) == 1
