"""What else happens in a group while some of its turns are under way."""

import asyncio
from types import SimpleNamespace

import pytest

from agent_core.model import outages
from agent_core.tags import account_mark
from common.backoff import Backoff
from gateway.conversation import attempts
from gateway.conversation.turn.held_up import HELD_UP
from tests.fakes.loopback import until
from tests.fakes.model import Answer, Failure, acknowledge, blocks
from tests.gateway.conversation.crowd import MIRA, TOBIN, YUKI, history
from tests.world import ADMIN


async def test_a_retry_is_answered_though_somebody_starts_a_new_session_meanwhile(crowd):
    await crowd.exchange(MIRA, 1)
    may_answer = asyncio.Event()

    async def answer_again(request):
        await may_answer.wait()
        return "Second thoughts."

    crowd.world.model.script = answer_again
    await crowd.chat.say(MIRA, "/retry", group=1, mention=False)
    await until(lambda: len(crowd.requests(1)) == 2)
    await crowd.command(YUKI, "/new", "fresh session")
    may_answer.set()
    await crowd.world.settled()
    assert crowd.chat.texts(group=1)[-1] == "Second thoughts."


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
    await crowd.command(YUKI, "/compress", "with a summary")
    await crowd.end(2)
    await crowd.end(3)
    assert history(await crowd.exchange(YUKI, 4)).endswith("2 a2 u3 a3 u4")


async def test_a_moderators_stop_that_comes_too_late_ends_nobody_elses_turn(crowd):
    await crowd.begin(MIRA, 1)
    answered = await crowd.begin(TOBIN, 2)
    await crowd.end(2)
    await crowd.command(ADMIN, "/stop", "nothing to stop", reply_to=answered)
    await crowd.end(1)


async def test_one_persons_failing_request_has_nobody_else_told_of_an_outage(crowd):
    crowd.script = lambda ask: Failure(500) if "jinx" in ask.said else acknowledge(ask)
    crowd.let(1)
    jinxed = await crowd.say(MIRA, 1, "jinx")
    await until(lambda: crowd.chat.texts(group=1) == [HELD_UP])
    await crowd.begin(TOBIN, 2)
    await crowd.say(TOBIN, 3)
    await crowd.say(YUKI, 4, reply_to=jinxed)  # this one does wait for the model
    await until(lambda: crowd.chat.texts(group=1).count(HELD_UP) > 1)
    await crowd.end(2)
    await crowd.end(3)
    assert crowd.chat.texts(group=1).count(HELD_UP) == 2


async def test_a_block_does_not_wait_for_the_replies_that_are_still_to_be_sent(crowd, monkeypatch):
    world = crowd.world
    may_send = asyncio.Event()
    adapter = world.bot.adapters["telegram"]
    send = adapter.send

    async def send_when_let(*arguments, **options):
        await may_send.wait()
        return await send(*arguments, **options)

    monkeypatch.setattr(adapter, "send", send_when_let)
    crowd.let(1, 2, 3)
    spam = await crowd.say(MIRA, 1)
    await crowd.say(TOBIN, 2)
    await crowd.say(YUKI, 3)

    async def all_are_written():
        return await world.bot.state.mailboxes.count_unsent() == 3

    await until(all_are_written)
    await crowd.chat.say(ADMIN, "/block", group=1, mention=False, reply_to=spam)
    await until(lambda: world.rows("SELECT 1 FROM accounts WHERE standing = 'blocked'"))
    may_send.set()


async def test_replies_that_each_break_off_once_do_not_add_up_to_a_rejection(crowd, monkeypatch):
    monkeypatch.setattr(outages, "_MAX_BREAKS", 2)
    monkeypatch.setattr(attempts, "PAID_BACKOFF", Backoff(first=0.05, longest=0.05))

    def break_off_the_first_try(request):  # which is two requests
        so_far = [turn for turn in crowd.world.model.turns if turn.said == request.said]
        return Answer(blocks("Par"), breaks="early") if len(so_far) <= 2 else acknowledge(request)

    await crowd.exchange(YUKI, 1)
    crowd.script = break_off_the_first_try
    await crowd.begin(MIRA, 2)
    await crowd.begin(TOBIN, 3)
    crowd.let(2, 3)
    await crowd.world.settled()
    assert sorted(crowd.answered()) == [1, 2, 3]
    # A rejection would have had the history stripped of its files, tool calls and thinking.
    assert history(await crowd.exchange(YUKI, 4)).startswith("u1 a1*")


async def test_a_transcript_says_whom_an_answer_is_for_if_others_spoke_between(crowd):
    await crowd.begin(MIRA, 1)
    await crowd.exchange(TOBIN, 2)
    await crowd.end(1)
    await crowd.command(YUKI, "/new", "fresh session")
    await crowd.world.settled()
    [material] = blocks(crowd.world.model.writings[0].body["messages"][0]["content"])
    lines = material["text"].split("\n")
    [to_tobin, to_mira] = [line for line in lines if "Noted." in line]
    assert "to=" not in to_tobin
    assert f'{account_mark(crowd.chat.account(MIRA))}">Noted. MSG1X' in to_mira


async def test_a_failed_delivery_does_not_lengthen_the_waits_of_later_ones(crowd, monkeypatch):
    failures = []
    monkeypatch.setattr(
        "gateway.platforms.delivery.REPLY_BACKOFF",
        SimpleNamespace(delay=lambda count: failures.append(count) or 0.01),
    )
    await crowd.begin(YUKI, 1)  # so that the conversation stays held
    for number in (2, 3, 4):
        crowd.chat.fail("sendMessage", 502, "Bad Gateway")
        await crowd.exchange(MIRA, number)
    await crowd.end(1)
    assert failures == [1, 1, 1]


@pytest.mark.parametrize("removal", ["edit", "erasure"])
async def test_a_removal_reaches_a_turn_that_goes_on_in_a_closed_session(crowd, removal):
    slip = await crowd.begin(YUKI, 1, "SECRETslip")
    await crowd.end(1)
    await crowd.begin(MIRA, 2)
    await crowd.command(TOBIN, "/new", "fresh session")
    second_try = asyncio.Event()

    async def hold_the_second_try(request):
        await second_try.wait()
        return acknowledge(request)

    crowd.world.model.script = hold_the_second_try
    crowd.let(2)
    await until(lambda: len(crowd.requests(2)) == 2)
    if removal == "edit":
        await crowd.chat.edit(slip, "mended")
    else:
        await crowd.chat.command(YUKI, "forget all yes")

    async def is_removed():
        return not await crowd.world.rows("SELECT 1 FROM messages WHERE text LIKE '%SECRETslip%'")

    await until(is_removed)
    second_try.set()
    await crowd.end(2)
    assert "SECRETslip" not in crowd.requests(2)[-1].text
