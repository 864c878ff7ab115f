"""What else happens in a group while some of its turns are under way."""


import pytest

from tests.fakes.loopback import until
from tests.gateway.conversation.crowd import MIRA, TOBIN, YUKI, history
from tests.world import ADMIN


@pytest.mark.parametrize("closed_by", ["command", "age"])
async def test_an_exchange_stays_whole_when_its_session_closes_meanwhile(crowd, closed_by):
    world = crowd.world
    await crowd.exchange(MIRA, 1)
    await crowd.begin(MIRA, 2)
    if closed_by == "command":
        await crowd.command(YUKI, "/new", "fresh session")
    else:
        await world.bot.archive.write(lambda tx: tx.run("UPDATE sessions SET opened_at = 0"))
    await crowd.begin(TOBIN, 3)
    await crowd.end(2)
    await crowd.end(3)

    assert history(crowd.requests(2)[-1]).replace("*", "") == "u1 a1 u2"
    assert len(crowd.requests(3)) == 1
    assert history(await crowd.exchange(YUKI, 4)) == "u3 a3* u4"
    # Deleting a question finds its answer only in the same session.
    sessions_of_each = "SELECT COUNT(DISTINCT session) FROM messages GROUP BY turn"
    assert [count for (count,) in await world.rows(sessions_of_each)] == [1] * 4

    async def only_the_open_session_has_a_window():
        return len(await world.bot.state.windows.sessions()) == 1

    await until(only_the_open_session_has_a_window)


async def test_compress_loses_no_answer_that_was_still_being_written(crowd):
    await crowd.exchange(YUKI, 1, "a long story " * 200)
    await crowd.begin(MIRA, 2)
    await crowd.begin(TOBIN, 3)
    await crowd.command(YUKI, "/compress", "by a summary")
    await crowd.end(2)
    await crowd.end(3)
    assert history(await crowd.exchange(YUKI, 4)).endswith("2 a2 u3 a3 u4")


async def test_a_moderators_stop_that_comes_too_late_ends_nobody_elses_turn(crowd):
    await crowd.begin(MIRA, 1)
    answered = await crowd.begin(TOBIN, 2)
    await crowd.end(2)
    await crowd.command(ADMIN, "/stop", "nothing of yours", reply_to=answered)
    await crowd.end(1)
