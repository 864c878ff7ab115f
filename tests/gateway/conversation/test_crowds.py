"""Different people's turns in one group run side by side, over one history."""

import asyncio
import random
import re

import pytest

from adapters.messages import Chat, Command, Message, Sender
from gateway.conversation import scheduling
from gateway.conversation.stopping import STOPPED
from gateway.conversation.turn.held_up import HELD_UP
from gateway.queues.items import Incoming
from gateway.queues.mailbox_scripts import PAGE
from gateway.queues.mailboxes import Arrival
from tests.fakes.loopback import until
from tests.fakes.model import Failure, acknowledge, tool
from tests.gateway.conversation.crowd import MIRA, TOBIN, YUKI, history
from tests.world import ADMIN


async def test_a_later_turn_sees_every_exchange_in_the_order_in_which_they_ended(crowd):
    await crowd.exchange(YUKI, 1)
    await crowd.begin(MIRA, 2)
    await crowd.begin(TOBIN, 3)
    assert history(crowd.requests(3)[0]) == "u1 a1* u3"
    await crowd.end(3)
    await crowd.end(2)
    # Mira's thinking was bound to a history without Tobin's exchange.
    assert history(await crowd.exchange(YUKI, 4)) == "u1 a1* u3 a3* u2 a2 u4"
    assert history(await crowd.exchange(YUKI, 5)) == "u1 a1* u3 a3* u2 a2 u4 a4* u5"
    assert len(crowd.world.model.turns) == 5


async def test_each_persons_messages_stay_in_order(crowd):
    await crowd.begin(MIRA, 1)
    await crowd.say(MIRA, 2)
    crowd.let(2)
    await crowd.exchange(TOBIN, 3)
    assert not crowd.requests(2)
    crowd.let(1)
    await until(lambda: crowd.answered() == [3, 1, 2])


async def test_a_reply_to_a_message_that_is_being_answered_waits_for_that_answer(crowd):
    question = await crowd.begin(MIRA, 1)
    await crowd.say(TOBIN, 2, reply_to=question)
    crowd.let(2)
    await crowd.exchange(YUKI, 3)
    assert not crowd.requests(2)
    crowd.let(1)
    await until(lambda: crowd.answered() == [3, 1, 2])
    assert history(crowd.requests(2)[0]) == "u3 a3* u1 a1 u2"


@pytest.mark.parametrize("limit", ["conversation", "bot"])
async def test_only_so_many_turns_run_at_once(crowd, monkeypatch, limit):
    if limit == "bot":
        crowd.world.configure(limits={"concurrent_turns": 2})
    else:
        monkeypatch.setattr(scheduling, "MAX_TURNS", 2)
    await crowd.begin(MIRA, 1)
    await crowd.begin(TOBIN, 2)
    await crowd.say(YUKI, 3)
    await crowd.command(ADMIN, "/help", "/forget")
    assert not crowd.requests(3)
    await crowd.end(1)
    await crowd.end(3)
    await crowd.end(2)
    await crowd.world.settled()
    assert crowd.world.bot.runners["telegram"].turns == 0


async def test_an_opt_out_does_not_even_wait_for_ones_own_turn(crowd):
    await crowd.command(ADMIN, "/listen on", "listen")
    await crowd.begin(MIRA, 1)
    await crowd.chat.command(MIRA, "listen out", group=1)
    await crowd.chat.say(MIRA, "SECRETunheard", group=1, mention=False)
    await until(lambda: crowd.world.rows("SELECT 1 FROM accounts WHERE overhear = 0"))
    await crowd.end(1)
    await crowd.world.settled()
    assert not await crowd.world.rows("SELECT 1 FROM messages WHERE text LIKE '%SECRET%'")


async def test_stop_ends_only_its_senders_turn_however_much_waits_between(crowd):
    await crowd.begin(TOBIN, 1)
    await crowd.begin(MIRA, 2)
    for _ in range(PAGE + 10):
        await crowd.say(MIRA, 3)
    await crowd.command(YUKI, "/stop", "nothing to stop")
    await crowd.command(MIRA, "/stop", STOPPED)
    await crowd.end(1)
    await crowd.world.settled()
    assert crowd.answered() == [1]
    assert history(await crowd.exchange(TOBIN, 4)) == "u1 a1* u4"
    assert history(await crowd.exchange(MIRA, 5)) == "u1 a1* u4 a4* u2+5"


@pytest.mark.parametrize(("points", "goes_on"), [(True, 1), (False, 2)])
async def test_a_moderator_stops_the_turn_that_they_reply_to_or_else_the_oldest(
    crowd, points, goes_on
):
    await crowd.begin(MIRA, 1)
    newer = await crowd.begin(TOBIN, 2)
    await crowd.command(ADMIN, "/stop", STOPPED, reply_to=newer if points else None)
    crowd.let(1, 2)
    await crowd.world.settled()
    assert crowd.answered() == [goes_on]


async def test_undo_takes_back_ones_own_exchange_also_from_the_turns_under_way(crowd):
    await crowd.exchange(MIRA, 1, "SECRETslip")
    await crowd.begin(TOBIN, 2)
    await crowd.begin(YUKI, 3)
    await crowd.command(MIRA, "/undo", "taken back")
    await crowd.end(2)
    await crowd.end(3)
    # Neither is shown the other's question as though it were waiting for this answer.
    assert history(crowd.requests(2)[-1]) == "u2"
    assert history(crowd.requests(3)[-1]) == "u2 a2* u3"
    assert history(await crowd.exchange(MIRA, 4)) == "u2 a2* u3 a3* u4"


async def test_retry_beside_another_turn_asks_its_question_once(crowd):
    await crowd.exchange(MIRA, 1)
    await crowd.begin(TOBIN, 2)
    await crowd.chat.command(MIRA, "retry", group=1)
    await until(lambda: crowd.answered() == [1, 1])
    await crowd.end(2)
    assert history(await crowd.exchange(YUKI, 3)) == "u1 a1* u2 a2* u3"


async def test_after_a_crash_each_turn_goes_on_from_its_own_last_step(crowd):
    world = crowd.world
    second_step = asyncio.Event()

    async def note_then_answer(request):
        if not request.results:
            return tool("memory", action="add", target="memory", content=request.said)
        await second_step.wait()
        return acknowledge(request)

    world.model.script = note_then_answer
    for number, user in enumerate((MIRA, TOBIN, YUKI), 1):
        await crowd.say(user, number)
    await until(lambda: len(world.model.turns) == 6)
    await world.restart()
    second_step.set()
    await until(lambda: sorted(crowd.answered()) == [1, 2, 3])
    assert all(turn.results for turn in world.model.turns[6:])


async def test_in_an_outage_each_is_told_once_and_answered_afterwards(crowd, monkeypatch):
    monkeypatch.setattr("gateway.conversation.runner.PATIENCE", 0.1)
    crowd.let(1, 2, 3)
    crowd.world.model.trouble = Failure(529)
    question = await crowd.say(MIRA, 1)
    await crowd.say(TOBIN, 2)
    await crowd.say(YUKI, 3, reply_to=question)
    await until(lambda: crowd.chat.texts(group=1) == [HELD_UP] * 3)
    crowd.world.model.trouble = None
    await until(lambda: sorted(crowd.answered()) == [1, 2, 3])
    assert crowd.chat.texts(group=1).count(HELD_UP) == 3


async def test_what_was_overheard_stays_in_the_history_once(crowd):
    await crowd.command(ADMIN, "/listen on", "listen")
    await crowd.chat.say(YUKI, "the gate code is SECRETplum", group=1, mention=False)
    await crowd.begin(MIRA, 1)
    await crowd.begin(TOBIN, 2)
    await crowd.end(1)
    await crowd.end(2)
    later = await crowd.exchange(MIRA, 3)
    for request in (*crowd.requests(1), *crowd.requests(2), later):
        assert request.text.count("SECRETplum") == 1


async def test_a_burst_of_chatter_is_stored_in_each_persons_order(crowd):
    await crowd.command(ADMIN, "/listen on", "listen")
    await crowd.begin(MIRA, 1)
    said = [(200 + number % 7, f"line {number}") for number in range(250)]
    for user, text in said:
        await crowd.chat.say(user, text, group=1, mention=False)

    async def stored():
        return await crowd.world.rows("SELECT text FROM messages WHERE turn = '' ORDER BY id")

    async def all_stored():
        return len(await stored()) == len(said)

    await until(all_stored)
    numbers = [int(text.split()[1]) for (text,) in await stored()]
    for person in range(7):
        assert [n for n in numbers if n % 7 == person] == list(range(person, 250, 7))


async def test_turns_that_always_overlap_still_read_the_history_from_the_cache(crowd):
    await crowd.exchange(YUKI, 1, "a long story " * 500)
    await crowd.begin(MIRA, 2)
    for number in range(3, 20):
        await crowd.begin(MIRA + number % 2, number)
        await crowd.end(number - 1)
    await crowd.end(19)
    await crowd.world.settled()
    [(written,)] = await crowd.world.rows(
        "SELECT SUM(cache_write_tokens) FROM usage WHERE account = '*'"
    )
    whole_prompt = len(crowd.requests(19)[0].text) / 2.5
    assert written < 1.5 * whole_prompt


@pytest.mark.parametrize("seed", range(3))
async def test_no_finished_exchange_is_ever_missing(crowd, seed):
    """With tool calls, compression, restarts and lost windows, in any order."""
    world = crowd.world
    world.configure(session={"compress_at_tokens": 1000})
    rng = random.Random(seed)

    def look_up_every_third(request):
        number = int(re.findall(r"MSG(\d+)X", request.said)[-1])
        if number % 3 == 0 and not request.results:
            return tool("session_search", query="nothing")
        return f"{acknowledge(request)} SECRETanswer{number}x"

    crowd.script = look_up_every_third
    waiting = {}  # each person's question
    for number in range(1, 31):
        while len(waiting) == 5 or (waiting and rng.random() < 0.4):
            await crowd.end(waiting.pop(rng.choice(sorted(waiting))))
        if number == 10 + seed:
            await world.restart()
        if number == 20 + seed:
            await world.bot.state.windows.drop(list(await world.bot.state.windows.sessions()))
        user = rng.choice([user for user in range(101, 106) if user not in waiting])
        waiting[user] = number
        finished = crowd.answered()
        await crowd.begin(user, number, "some words " * 40)
        shown = crowd.requests(number)[0].text
        assert [n for n in finished if f"SECRETanswer{n}x" not in shown] == []
    crowd.let(*waiting.values())
    await until(lambda: set(crowd.answered()) == set(range(1, 31)))
    assert world.model.writings


async def test_two_stops_for_one_turn_end_no_other(crowd):
    await crowd.begin(MIRA, 1)
    await crowd.begin(TOBIN, 2)
    chat = Chat("telegram", crowd.chat.group_id(1), direct=False)
    stops = [
        Message(chat, str(user), Sender("telegram", str(user)), "", 0, True, Command("stop"))
        for user in (MIRA, ADMIN)
    ]
    together = [Arrival(Incoming(stop), rate=None) for stop in stops]
    await crowd.world.bot.state.mailboxes.receive_all(chat.conversation, together)
    await until(lambda: any("nothing to stop" in text for text in crowd.chat.texts(group=1)))
    await crowd.end(2)
