"""Honcho's conclusions in /me, /export and /forget."""

import json

import pytest

from tests.fakes.loopback import until
from tests.gateway.communities.server import MIRA, TOBIN
from tests.world import ADMIN


@pytest.fixture
async def inferred(apart):
    """Honcho has concluded "diabetes", a word in no message, in a direct chat and in #staff."""
    honcho = await apart.world.add_honcho(dialectic={"every_turns": 0})
    await apart.reconfigure()
    for group in (None, "staff"):
        await apart.say(MIRA, f"I take insulin in {group or 'private'}", group)
    await until(lambda: "said: I take insulin in staff" in honcho.dump())
    await until(lambda: "said: I take insulin in private" in honcho.dump())
    [workspace] = honcho.workspaces.values()
    for conclusion in workspace.conclusions:
        conclusion["content"] = conclusion["content"].replace("I take insulin", "has diabetes")
    return apart


async def test_me_and_export_have_those_of_a_group_while_one_can_read_it(inferred):
    me = await inferred.say(MIRA, "/me")
    assert "diabetes in staff" in me.partition("(used only in `#staff`)")[2]
    await inferred.say(MIRA, "/export")
    assert len(json.loads(inferred.chat.uploads(MIRA)[-1].content)["honcho"]) == 2
    assert "diabetes" not in await inferred.say(TOBIN, "/me")

    inferred.chat.private["staff"].remove(MIRA)
    await inferred.chat.readers_changed(MIRA)
    me = await inferred.say(MIRA, "/me")
    assert "diabetes in private" in me
    assert "in staff" not in me
    assert "also knows you in 1 group" in me


@pytest.mark.parametrize("typed", [["/forget diabetes", "/forget yes"], ["/me remove diabetes"]])
async def test_whatever_me_shows_can_be_removed(inferred, typed):
    assert "diabetes" in await inferred.prompt(MIRA, "hello", "staff")
    for command in typed:
        await inferred.say(MIRA, command)
    assert "diabetes" not in inferred.world.honcho.dump()
    assert "diabetes" not in await inferred.prompt(MIRA, "hello", "staff")


async def test_an_outage_is_told_and_not_taken_for_nothing_found(inferred):
    await inferred.say(MIRA, "/forget diabetes")
    inferred.world.honcho.fail(503)
    assert "send the same /forget again" in await inferred.say(MIRA, "/forget yes")
    assert "haven't searched" in await inferred.say(MIRA, "/forget diabetes")


async def test_a_block_takes_the_summaries_of_their_sessions_out_of_honcho(apart):
    honcho = await apart.world.add_honcho(dialectic={"every_turns": 0})
    await apart.reconfigure()
    await apart.say(TOBIN, "buy SECRETspam", "dev")
    await apart.say(MIRA, "/new", "dev")
    await apart.say(TOBIN, "hello again", "dev")
    await apart.world.go_idle()
    await until(lambda: "summary: In short. SECRETspam" in honcho.dump())
    await apart.say(ADMIN, f"/block {TOBIN}")
    await until(lambda: "SECRETspam" not in honcho.dump())
