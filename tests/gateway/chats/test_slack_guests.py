"""A Slack guest may talk to the bot, but recalls nothing of channels that they are not in."""

import pytest

from adapters.slack import access
from tests.fakes.model import tool
from tests.gateway.chats.driving import asked, on

MIRA, TOBIN, GUEST = 101, 102, 103
LOBBY, SHED = 1, 2

pytestmark = on("slack")


@pytest.fixture
async def pooled(world, monkeypatch):
    """The lobby and the shed share a place, and a word has been said in the shed."""
    monkeypatch.setattr(access, "MESSAGE_SECONDS", 30)
    chat = world.chat
    places = {"hall": [chat.group_id(LOBBY), chat.group_id(SHED)]}
    settings = {"allow": [], "allow_workspaces": [chat.space], "places": places}
    await world.start(platforms={"slack": settings})
    await asked(world, TOBIN, "the shed word is quince", group=SHED)
    return world


async def finds_the_word(world, user, **where):
    world.model.queue += [tool("session_search", query="shed word"), "Looked."]
    await asked(world, user, "what is the shed word?", **where)
    assert not world.model.queue
    return "quince" in world.model.turns[-1].text


async def test_a_channel_leaves_its_pool_while_a_guest_is_in_it(pooled):
    assert await finds_the_word(pooled, MIRA, group=LOBBY)
    await pooled.chat.add_guest(GUEST, groups=[LOBBY])
    assert not await finds_the_word(pooled, MIRA, group=LOBBY)
    assert not await finds_the_word(pooled, GUEST, group=LOBBY)
    assert not await finds_the_word(pooled, GUEST)
    await pooled.chat.leave(GUEST, group=LOBBY)
    assert await finds_the_word(pooled, MIRA, group=LOBBY)


async def test_a_thread_that_drew_on_the_pool_starts_afresh_with_a_guest(pooled):
    assert await finds_the_word(pooled, MIRA, group=LOBBY, thread="words")
    await pooled.chat.add_guest(GUEST, groups=[LOBBY])
    assert not await finds_the_word(pooled, GUEST, group=LOBBY, thread="words")


async def test_a_guest_of_whom_no_event_told_recalls_nothing(pooled):
    pooled.chat.subscriptions -= {"team_join", "member_joined_channel"}  # an older manifest
    assert await finds_the_word(pooled, MIRA, group=LOBBY)
    await pooled.chat.add_guest(GUEST, groups=[LOBBY])
    assert not await finds_the_word(pooled, GUEST, group=LOBBY)
    assert not await finds_the_word(pooled, MIRA, group=LOBBY)
