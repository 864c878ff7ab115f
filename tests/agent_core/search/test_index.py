"""The index follows the privacy rule, and keeps its released format."""

from hypothesis import given, settings
from hypothesis import strategies as st

from agent_core import words
from agent_core.archive import message_search, messages, search_index, search_keys
from agent_core.archive.message_search import Scope
from agent_core.archive.transaction import NO_LIMIT
from agent_core.audience import Audience, Place, places_reading
from tests.agent_core.search.chat import say

ACCOUNTS = ["telegram:1", "telegram:2", "slack:T1:U1", "discord:1"]
GROUPS = [Place.group("telegram", "1"), Place.group("slack", "T1", "C1"), Place.group("discord")]


@st.composite
def audiences(draw):
    account = draw(st.sampled_from(ACCOUNTS))
    place = draw(st.just(Place.direct(account)) | st.sampled_from(GROUPS))
    linked = draw(st.lists(st.sampled_from(ACCOUNTS), unique=True, max_size=2))
    shared = draw(st.lists(st.sampled_from(GROUPS), unique=True, max_size=2))
    return Audience(place, account, linked=tuple(linked), shared=tuple(shared))


def store_every_kind_of_message(tx):
    stored = []
    for account in ACCOUNTS:
        for place in [Place.direct(account), *GROUPS]:
            for role in ("user", "assistant"):
                stored.append(say(tx, Audience(place, account), "jam", role=role))
    return stored


async def test_the_filter_and_the_index_agree_with_the_rule_for_any_audience(any_archive):
    stored = await any_archive.write(store_every_kind_of_message)

    @settings(max_examples=100)
    @given(audiences())
    def check(audience):
        allowed = {
            message.id
            for message in stored
            if places_reading(message.place, message.author) & set(audience.readable_places)
        }
        scope = Scope(audience)
        with any_archive.transaction(write=False) as tx:
            assert {message.id for message in messages.all_readable(tx, audience)} == allowed
            assert set(search_index.lookup(tx, audience, ["jam"])) == allowed
            fetched = message_search.fetch(tx, scope, [message.id for message in stored])
            assert set(fetched) == allowed
            assert set(message_search.newest_ids(tx, scope, NO_LIMIT)) >= allowed

    check()
    await any_archive.write(search_index.rebuild)  # which reads each author from the table
    check()


def test_terms_and_keys_are_those_of_the_first_release():
    text = "She bought Crème-brûlée, C++ v2.4 图书 ห้อง 🌿"
    assert " ".join(sorted(words.terms(text))) == (
        "4 brule bui c c++ creme creme-brulee she v2 v2.4 ง ห ห้ อ อง ้ ้อ 书 图 图书 🌿"
    )
    terms = ["quinc", search_keys.speaker_term("mira")]
    assert search_keys.make_keys(Place.direct("telegram:1"), terms) == [
        "011847d659cc590ccd",
        "011847d68ae8bf2dab",
    ]
