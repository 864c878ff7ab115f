"""/catchup on each platform's own wire."""

from agent_core.memory.catch_up import digest
from tests.gateway.chats.driving import asked
from tests.gateway.chats.test_community import privately
from tests.gateway.communities.backlogs import points


async def test_a_long_catch_up_is_acknowledged_and_then_sent_privately(bot, platform, monkeypatch):
    monkeypatch.setattr(digest, "STAGE_TOKENS", 1)
    bot.model.writer = points
    await asked(bot, 102, "we ship on SECRETfriday", group=1)
    in_the_group = await bot.ask(101, "/catchup", group=1)
    assert "a lot to read" in in_the_group
    is_typed = platform == "telegram"  # otherwise the group has seen nothing, and is told nothing
    assert ("answered in our direct chat" in "".join(bot.chat.texts(group=1))) == is_typed
    assert "SECRETfriday" not in in_the_group
    (answer,) = bot.chat.texts(user=101)
    assert "SECRETfriday" in answer

    assert "nothing new" in await privately(bot, 101, "/catchup", group=1)
