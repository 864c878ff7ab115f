import pytest

from tests.gateway.conversation.crowd import Crowd


@pytest.fixture
async def crowd(bot, no_previews, caplog):
    bot.chat.burst = 1000
    yield Crowd(bot)
    assert bot.model.refusals == []
    assert [record.exc_text for record in caplog.get_records("call") if record.exc_info] == []
