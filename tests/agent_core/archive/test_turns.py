"""Counting questions and votes, on both databases."""

import pytest

from agent_core.archive import messages, removals, sessions, turns, votes
from agent_core.archive.messages import NewMessage
from agent_core.archive.removals import Removal
from agent_core.audience import Place
from tests.agent_core.archive.asking import ASKER, ask

NOON = 1_800_000_000
GROUP = Place.group("discord", "server", "general")
DIRECT = Place.direct("discord:101")


@pytest.fixture
def tx(any_archive):
    with any_archive.transaction(write=True) as transaction:
        yield transaction


def found(tx, since=0, is_wanted=lambda place: True):
    return sorted(turns.questions_since(tx, since, is_wanted), key=lambda question: question.at)


def test_a_question_has_its_wait_and_is_found_by_its_time_and_place(tx):
    ask(tx, GROUP, NOON - 1, wait=30)
    ask(tx, GROUP, NOON, wait=2.5)
    ask(tx, DIRECT, NOON + 1, wait=-0.5)  # the platform's clock is ahead
    assert found(tx, NOON) == [(GROUP, NOON, 2.5, False), (DIRECT, NOON + 1, 0, False)]
    assert [question.place for question in found(tx, 0, lambda place: place.is_direct)] == [DIRECT]


def test_messages_in_a_row_are_one_question_that_waits_from_the_last(tx):
    first = ask(tx, GROUP, NOON, wait=10)
    more = NewMessage("more", "user", ASKER, "Ada", "And how?", NOON + 4, first.turn)
    messages.add(tx, sessions.get(tx, first.session), more)
    assert found(tx) == [(GROUP, NOON + 4, 6, False)]


def test_only_what_the_bot_did_not_know_and_a_moderator_got_is_passed_on(tx):
    ask(tx, GROUP, NOON, cause="unknown")
    ask(tx, GROUP, NOON + 1, cause="unknown", state="settled", wait=None)
    ask(tx, DIRECT, NOON + 2, cause="unknown", state="offered")
    ask(tx, GROUP, NOON + 3, cause="thumbs_down")
    assert [question.is_passed_on for question in found(tx)] == [True, True, False, False]


def test_a_declined_question_counts_and_has_no_wait(tx):
    declined = ask(tx, GROUP, NOON, wait=None)
    messages.mark_refused(tx, declined.session, [declined.id])
    assert found(tx) == [(GROUP, NOON, None, False)]


def test_chatter_a_silent_turn_a_task_and_another_bots_answers_are_no_questions(tx):
    ask(tx, GROUP, NOON, wait=None)
    session = sessions.start(tx, GROUP, "chat", NOON)
    for message in [
        NewMessage("overheard", "user", ASKER, "Ada", "Hello all", NOON),
        NewMessage(messages.reply_key("task"), "assistant", ASKER, "", "A digest", NOON, "task"),
        NewMessage("hermes:1", "user", ASKER, "Ada", "Why?", NOON, "hermes:1"),
        NewMessage("hermes:2", "assistant", ASKER, "", "So.", NOON + 1, "hermes:1"),
    ]:
        messages.add(tx, session, message)
    assert found(tx) == []


def test_every_session_is_read_however_many_there_are(tx, monkeypatch):
    monkeypatch.setattr(turns, "_SESSIONS_PER_QUERY", 2)
    for second in range(5):
        ask(tx, GROUP, NOON + second)
    assert [question.at - NOON for question in found(tx)] == [0, 1, 2, 3, 4]


def test_what_is_being_removed_stops_counting_at_once(tx):
    ask(tx, GROUP, NOON, thumbs=["up"])
    ask(tx, DIRECT, NOON + 1, thumbs=["down"])
    assert [vote.place for vote in votes.counted_everywhere(tx, NOON)] == [GROUP, DIRECT]
    removals.begin(tx, Removal("place", place=GROUP))
    assert [question.place for question in found(tx)] == [DIRECT]
    assert votes.counted_everywhere(tx, NOON) == [(DIRECT, "down", NOON + 3)]
