"""On each platform, a sign-in link reaches its owner and nothing else."""

import logging
import re

import pytest

from tests import world as worlds
from tests.forwarding import free_port

MIRA = 101


@pytest.fixture(params=["telegram", "discord", "slack"])
async def bot(home, request):
    async with worlds.running(home, request.param) as world:
        yield await world.start(dashboard={"port": free_port()})


def token_in(text):
    return re.search(r"/sign-in/(\w+)", text)[1]


def is_stored(world, token):
    """Redis's own log has every reply that has waited in an outbox."""
    return any(not name.startswith("append") for name in world.files_with(token))


async def test_a_link_is_in_no_group_archive_log_or_prompt(bot, caplog):
    caplog.set_level(logging.INFO)
    await bot.ask(MIRA, "/dashboard", group=1)
    await bot.ask(MIRA, "/dashboard")
    received = [*bot.chat.texts(user=MIRA), *bot.ephemeral(MIRA)]
    tokens = {token_in(text) for text in received if "/sign-in/" in text}
    assert len(tokens) == 2

    await bot.ask(MIRA, "what was that?", group=1)
    await bot.ask(MIRA, "what was that?")
    elsewhere = str([bot.chat.texts(group=1), caplog.text, bot.model.requests])
    for token in tokens:
        assert token not in elsewhere and not is_stored(bot, token)


async def test_a_reply_to_a_link_does_not_put_it_in_a_prompt(bot):
    token = token_in(await bot.ask(MIRA, "/dashboard"))
    await bot.ask(MIRA, "what is this for?", reply_to=bot.chat.last_reply())
    prompt = bot.model.turns[-1].text
    assert "signs you in" in prompt and token not in prompt
    assert not is_stored(bot, token)
