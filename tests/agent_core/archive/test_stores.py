"""The stores, on both databases."""

import pytest

from agent_core.archive import choices, epochs, fences, messages, people, representations, sessions
from agent_core.archive.representations import AI, Representation
from agent_core.audience import Audience
from tests.agent_core.search.chat import (
    GARDEN,
    MIRA,
    MIRA_IN_GARDEN,
    NOON,
    TOBIN,
    TOBIN_IN_GARDEN,
    say,
)


@pytest.fixture
def tx(any_archive):
    with any_archive.transaction(write=True) as transaction:
        yield transaction


def test_a_message_is_stored_once_and_as_it_was_said(tx):
    session = sessions.start(tx, MIRA.place, "chat", NOON)
    said = messages.NewMessage(
        "key", "user", MIRA.account, "Mi\0ra", "a\0b\ud800 %s ? 🌿", NOON + 0.001
    )
    stored = messages.add(tx, session, said)
    assert messages.add(tx, session, said._replace(text="again")) is None
    assert messages.in_session(tx, MIRA, session.id) == [stored]
    assert (stored.name, stored.text, stored.at) == ("Mira", "ab? %s ? 🌿", NOON + 0.001)


def test_messages_are_edited_paged_and_erased_and_no_id_is_used_again(tx):
    first, second, third = (say(tx, MIRA, text) for text in "abc")
    messages.reword(tx, second, "B")
    messages.delete(tx, [third])
    assert say(tx, MIRA, "d").id > third.id
    session = sessions.get(tx, first.session)
    assert [message.text for message in messages.in_session(tx, MIRA, session.id)] == [
        "a",
        "B",
        "d",
    ]
    assert messages.in_session(tx, MIRA, session.id, first.id, 1) == [
        second._replace(text="B", edits=1)
    ]


def test_messages_are_read_within_the_audience(tx):
    private, other = say(tx, MIRA, "a"), say(tx, TOBIN, "b")
    own, heard = say(tx, MIRA_IN_GARDEN, "c"), say(tx, TOBIN_IN_GARDEN, "d")
    answer = say(tx, MIRA_IN_GARDEN, "e", role="assistant")
    ids = range(1200)
    assert messages.by_ids(tx, MIRA, ids) == [private, own]
    assert messages.by_ids(tx, MIRA_IN_GARDEN, ids) == [own, heard, answer]
    linked = Audience.alone(MIRA.account, (TOBIN.account,))
    assert messages.by_ids(tx, linked, ids) == [private, other, own, heard]


def test_a_session_from_opening_to_summary(tx):
    session = say(tx, MIRA, "a").session
    sessions.touch(tx, session, NOON + 9)
    sessions.touch(tx, session, NOON + 1)
    sessions.set_running_summary(tx, session, "so far", 1)
    (opened,) = (sessions.with_summaries(tx, MIRA, each.id) for each in sessions.all_open(tx))
    assert (opened.active_at, opened.running_summary, opened.summarised_through) == (
        NOON + 9,
        "so far",
        1,
    )

    sessions.close(tx, session, "idle", NOON + 10)
    sessions.close(tx, session, "new", NOON + 11)
    assert sessions.current(tx, MIRA.place) is None
    assert sessions.places_awaiting_reflection(tx) == [MIRA.place]
    assert sessions.next_unreflected(tx, MIRA.place).closed_by == "idle"

    sessions.set_summary(tx, session, "summary")
    assert sessions.places_awaiting_reflection(tx) == []
    assert sessions.summarised(tx, MIRA, 5) == [sessions.previous(tx, MIRA, MIRA.place)]
    assert sessions.summarised(tx, MIRA_IN_GARDEN, 5) == []
    assert sessions.previous(tx, TOBIN, MIRA.place) is None


def test_an_empty_session_awaits_no_reflection(tx):
    sessions.close(tx, sessions.start(tx, MIRA.place, "chat", NOON).id, "new", NOON)
    assert sessions.next_unreflected(tx, MIRA.place) is None


def test_people_keep_their_settings_through_a_new_name(tx):
    people.set_standing(tx, "a", "admin", "Mira")
    people.set_time_zone(tx, "a", "Asia/Kolkata")
    people.set_overhear(tx, "a", False)
    people.register(tx, "b")
    renamed = people.register(tx, "a", "Mim")
    assert (renamed.name, renamed.time_zone, renamed.overhear) == ("Mim", "Asia/Kolkata", 0)
    assert people.with_standing(tx, "admin") == [renamed]
    assert len(people.everybody(tx)) == 2


def test_links_join_whole_persons_and_one_account_can_leave(tx):
    for pair in ("ab", "cd", "bc"):
        people.link(tx, *pair)
    assert people.linked(tx, "a") == ("b", "c", "d")
    people.unlink(tx, "b")
    assert (people.linked(tx, "a"), people.linked(tx, "b")) == (("c", "d"), ())


def test_the_newest_representations_are_read_within_the_audience(tx):
    _, new, manner, public = written = [
        Representation(MIRA.place, MIRA.account, 1, "old"),
        Representation(MIRA.place, MIRA.account, 2, "new"),
        Representation(MIRA.place, AI, 2, "manner"),
        Representation(GARDEN, MIRA.account, 2, "public"),
    ]
    for representation in written:
        representations.add(tx, "session", representation)
    assert representations.readable(tx, MIRA) == [new, manner]
    assert representations.readable(tx, MIRA_IN_GARDEN) == [public]
    assert representations.readable(tx, TOBIN) == []


def test_a_choice_is_replaced_and_cleared_in_its_own_scope(tx):
    choices.put(tx, "dm:telegram:2", "personality", "plain")
    for value in ("pirate", "poet", None):
        choices.put(tx, GARDEN, "personality", value)
        assert choices.get(tx, GARDEN, "personality") == value
    assert choices.get(tx, "dm:telegram:2", "personality") == "plain"


def test_a_later_lease_shuts_out_an_earlier_one(tx):
    for token in (1, 2**50, 2**50):
        fences.hold(tx, fences.Fence("chat", token))
    fences.hold(tx, fences.Fence("other", 1))
    with pytest.raises(fences.Superseded):
        fences.hold(tx, fences.Fence("chat", 1))


def test_an_epoch_advances_for_its_place_alone(tx):
    epochs.advance(tx, [GARDEN])
    epochs.advance(tx, [GARDEN, MIRA.place])
    assert [epochs.revision(tx, place) for place in (GARDEN, MIRA.place, TOBIN.place)] == [2, 1, 0]
