"""Whatever an inbox holds, and in whatever order its batches end, the scheduler's rules hold."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.messages import Chat, Command, Message, Quote, Revision, Sender
from gateway.conversation import batching, scheduling
from gateway.conversation.scheduling import Situation
from gateway.queues.items import Attempt, Incoming
from gateway.queues.mailboxes import InboxEntry

KINDS = ["ask", "reply", "overhear", "task", "reminder", "help", "listen", "edit", "deletion"]
inboxes = st.lists(
    st.tuples(st.sampled_from(KINDS), st.integers(1, 4), st.integers(0, 30)), max_size=25
)


def entry(chat, number, kind, user, about):
    if kind in ("edit", "deletion"):
        item = Revision(chat, str(about), "new" if kind == "edit" else None)
    else:
        message = Message(
            chat=chat,
            id=str(number),
            sender=Sender("telegram", str(user)),
            text="words",
            sent_at=0,
            addressed=kind != "overhear",
            command=Command(kind, "") if kind in ("help", "listen", "retry") else None,
            reply_to=Quote(str(about), None, "") if kind == "reply" else None,
        )
        item = Incoming(message, kind if kind in ("overhear", "task", "reminder") else "ask")
    return InboxEntry(f"{number}-0", item)


def plan(inbox, running=(), room=3):
    known_since = dict.fromkeys((one.id for one in inbox), 0)
    room -= sum(batch.is_turn for batch in running)
    return scheduling.plan(Situation(inbox, {}, running, known_since, now=100, room=room)).batches


def must_precede(earlier, later, direct):
    if isinstance(later.item, Revision) and not direct:
        return isinstance(earlier.item, Incoming) and earlier.item.message.id == later.item.id
    lanes = {scheduling.lane_of(one, direct=direct) for one in (earlier, later)}
    if len(lanes) == 1:
        return True
    quote = later.item.message.reply_to
    return bool(quote and batching.starts_turn(earlier) and earlier.item.message.id == quote.id)


@given(inboxes, st.booleans(), st.randoms())
def test_everything_is_handled_once_and_after_what_it_depends_on(written, direct, rng):
    chat = Chat("telegram", "7", direct=direct)
    inbox = [entry(chat, number, *fields) for number, fields in enumerate(written)]
    running = []
    while inbox:
        for batch in plan(inbox, running):
            assert not any(one in other.entries for one in batch.entries for other in running)
            for one in batch.entries:
                ahead = [other for other in inbox[: inbox.index(one)] if other not in batch.entries]
                is_direct = scheduling.is_direct(inbox)
                assert not [other for other in ahead if must_precede(other, one, is_direct)]
            running.append(batch)
        assert sum(batch.is_turn for batch in running) <= 3
        assert running, "nothing may start, and nothing runs"
        ended = running.pop(rng.randrange(len(running)))
        inbox = [one for one in inbox if one not in ended.entries]


def test_a_purge_is_handled_a_hundred_at_a_time():
    chat = Chat("telegram", "7", direct=False)
    inbox = [entry(chat, number, "deletion", 1, 1000 + number) for number in range(250)]
    assert [batch.entries for batch in plan(inbox)] == [inbox[:100]]


def test_a_pile_of_reminders_does_not_hold_up_their_owners_question():
    chat = Chat("telegram", "7", direct=False)
    inbox = [entry(chat, number, "reminder", 1, 0) for number in range(50)]
    inbox.append(entry(chat, 50, "ask", 1, 0))
    assert [batch.entries for batch in plan(inbox)] == [inbox[:1], inbox[-1:]]


@pytest.mark.parametrize(
    ("so_far", "starts"),
    [({"restarts": 1}, [0, 1]), ({"restarts": 2}, [0]), ({"starts": 1}, [0])],
)
def test_a_deletion_waits_for_a_troubled_turn_and_no_question_goes_past_it(so_far, starts):
    chat = Chat("telegram", "7", direct=False)
    written = [("ask", 1, 0), ("deletion", 2, 1000), ("ask", 3, 0)]
    inbox = [entry(chat, number, *fields) for number, fields in enumerate(written)]
    attempts = {inbox[0].id: Attempt([inbox[0].id], **so_far)}
    known_since = dict.fromkeys((one.id for one in inbox), 0)
    planned = scheduling.plan(Situation(inbox, attempts, [], known_since, now=100))
    assert [batch.entries for batch in planned.batches] == [[inbox[at]] for at in starts]


def test_one_person_cannot_restart_the_others_turns_for_ever():
    chat = Chat("telegram", "7", direct=False)
    inbox = [entry(chat, 0, "ask", 1, 0), entry(chat, 1, "retry", 2, 0)]
    attempts = {inbox[0].id: Attempt([inbox[0].id], restarts=2)}
    known_since = dict.fromkeys((one.id for one in inbox), 0)
    planned = scheduling.plan(Situation(inbox, attempts, [], known_since, now=100))
    assert [batch.entries for batch in planned.batches] == [inbox[:1]]
