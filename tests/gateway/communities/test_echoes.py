"""Forgotten words leave the answers that repeated them, also at second hand."""

import pytest

from tests.gateway.communities.server import MIRA, TOBIN
from tests.world import ADMIN

FIX = "the kiln firmware needs SECRETfix"


async def answer_with_the_fix(server, user, asked, group):
    server.model.queue.append("It needs SECRETfix. Good luck!")
    assert "SECRETfix" in await server.prompt(user, asked, group)


async def forget_the_fix(server):
    await server.say(MIRA, "/forget SECRETfix")
    await server.say(MIRA, "/forget yes")
    return await server.world.rows("SELECT text FROM messages WHERE text LIKE '%SECRETfix%'")


@pytest.mark.parametrize(("first", "group"), [(TOBIN, "support"), (TOBIN, None), (MIRA, "support")])
async def test_from_a_later_session_of_a_chat_that_was_told(server, first, group):
    await server.say(MIRA, FIX, "dev")
    await answer_with_the_fix(server, first, "what is wrong with the kiln firmware?", group)
    await server.say(TOBIN, "/new", group)
    await answer_with_the_fix(server, TOBIN, "hello", group)
    assert await forget_the_fix(server) == []


async def test_from_a_chat_that_was_given_the_summary_of_one_that_was_told(server):
    await server.say(MIRA, FIX, "dev")
    await answer_with_the_fix(server, TOBIN, "what is wrong with the kiln firmware?", "support")
    await server.say(TOBIN, "the glaze has cracked", "support")
    await server.world.go_idle()
    await server.say(ADMIN, "/community close dev", "general")
    await answer_with_the_fix(server, TOBIN, "why has the glaze cracked?", "general")
    assert await forget_the_fix(server) == []


async def test_from_an_answer_to_somebody_who_spoke_beside_the_person(server):
    await server.say(MIRA, FIX, "dev")
    await server.world.go_idle()
    await server.say(MIRA, "hello", "support")  # which brings her community representation
    await answer_with_the_fix(server, TOBIN, "hello", "support")
    assert await forget_the_fix(server) == []


async def test_and_from_the_later_summaries_of_a_chat_that_was_told(server):
    await server.say(MIRA, FIX, "dev")
    await answer_with_the_fix(server, TOBIN, "what is wrong with the kiln firmware?", "support")
    await server.say(TOBIN, "/new", "support")
    await server.say(TOBIN, "hello", "support")
    await server.say(TOBIN, "/new", "support")
    await forget_the_fix(server)
    assert "SECRETfix" not in await server.prompt(TOBIN, "hello", "support")
