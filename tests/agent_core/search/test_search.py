from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import settings as budget
from hypothesis import strategies as st

from agent_core import tokens
from agent_core.archive import messages, search_index, search_keys
from agent_core.archive.index_scrubbing import scrub_indexes
from agent_core.audience import Audience
from agent_core.search import dates, evidence, term_matches
from agent_core.search.search import RECALLED_TOKENS, Search
from agent_core.settings import MemorySettings
from tests.agent_core.search.chat import (
    MIRA,
    MIRA_IN_GARDEN,
    NOON,
    TOBIN,
    TOBIN_IN_GARDEN,
    say,
    say_apart,
)

DAY = 86400
FOUND_BY = {
    "明天去图书馆还书": ["图书馆", "还书"],
    "駅前の喫茶店で会う": ["喫茶店"],
    "내일 도서관에서 만나요": ["도서관", "내일"],
    "พรุ่งนี้ไปห้องสมุด": ["ห้องสมุด"],
    "Завтра в библиотеку": ["ЗАВТРА"],
    "Crème brûlée at the café": ["creme brulee", "CAFÉ"],
    "check-in is at three": ["check-in"],
    "check what is in the box": [],
    "we shipped v2.4": ["v2.4", "ｖ２．４"],
    "we shipped 4 boxes of v2": [],
    "I write C++": ["C++"],
    "I write C": [],
    "it's late": ["it's", "it’s"],
    "she bought two bicycles": ["buy a bicycle"],
}


def texts(found):
    return [message.text for message in found]


async def test_scripts_accents_and_punctuation(any_archive, search):
    await any_archive.write(say_apart, MIRA, *FOUND_BY)
    for text, queries in FOUND_BY.items():
        for query in queries:
            assert texts(await search.find(MIRA, query))[:1] == [text], query


async def test_no_query_is_taken_for_syntax(any_archive, search):
    await any_archive.write(say_apart, MIRA, "the door is open", "do NOT go", "ratio a:b")
    assert texts(await search.find(MIRA, '"open')) == ["the door is open"]
    assert texts(await search.find(MIRA, "NOT")) == ["do NOT go"]
    assert texts(await search.find(MIRA, "a:b")) == ["ratio a:b"]
    for query in ("*", "", " ", "\0", "\ud800", "NEAR(", "' OR 1=1 --", "%s ?", "x" * 100_000):
        assert await search.find(MIRA, query) == []


async def test_any_word_of_any_text_finds_it(archive, home):
    search = Search(archive, home, MemorySettings)
    drawn = []

    @budget(max_examples=60)
    @given(st.text(st.characters(categories=["L", "Nd"]), min_size=1, max_size=6))
    def draw(word):
        drawn.append(word)

    draw()
    for number, word in enumerate(drawn):
        audience = Audience.alone(f"telegram:{number}")
        stored = await archive.write(say, audience, f"zzz ({word}), zzz")
        assert await search.find(audience, word) == [stored], word


async def test_each_audience_finds_its_own_and_no_neighbour_leaks(any_archive, search):
    def fill(tx):
        return [
            say(tx, MIRA, "quince in private"),
            say(tx, TOBIN, "quince in private"),
            say(tx, TOBIN_IN_GARDEN, "who has quince?"),
            say(tx, MIRA_IN_GARDEN, "quince here"),
            say(tx, MIRA_IN_GARDEN, "Mira has quince", role="assistant"),
        ]

    mira, tobin, asked, told, answer = stored = await any_archive.write(fill)
    everything = [message.id for message in stored]
    for audience, expected in {
        MIRA: {mira, told},
        TOBIN: {tobin, asked},
        MIRA_IN_GARDEN: {asked, told, answer},
        Audience.alone("slack:1", (MIRA.account,)): {mira, told},
        Audience.alone("slack:2"): set(),
    }.items():
        assert set(await search.find(audience, "quince")) == expected
        assert set(await search.find(audience, "quince", suggested=everything)) == expected
        assert set(await search.find(audience, "", period=dates.Period(0, NOON + 1))) == expected
        assert set(await search.find_related(audience, "quince")) <= expected


async def test_an_answer_is_found_through_its_question(any_archive, search):
    def fill(tx):
        for text in ("one", "two", "three", "four", "five"):
            say(tx, TOBIN_IN_GARDEN, text)
        return [
            say(tx, TOBIN_IN_GARDEN, "How did you fix the login bug?"),
            say(tx, MIRA_IN_GARDEN, "Cleared a stale cookie."),
            say(tx, TOBIN_IN_GARDEN, "six"),
        ]

    question, answer, _ = await any_archive.write(fill)
    assert set(await search.find(MIRA_IN_GARDEN, "login bug", limit=2)) == {question, answer}
    assert set(await search.find_related(MIRA_IN_GARDEN, "login bug?")) == {question, answer}


async def test_a_named_speaker_or_date_decides_between_equals(any_archive, search):
    (mira,) = await any_archive.write(say_apart, MIRA_IN_GARDEN, "bringing soup")
    (tobin,) = await any_archive.write(
        say_apart, TOBIN_IN_GARDEN, "bringing bread", at=NOON + 40 * DAY
    )
    for query, first in {
        "bring": tobin,
        "What does Mira bring?": mira,
        "Mira": mira,
        "what to bring on 3 March 2026": mira,
    }.items():
        assert (await search.find(TOBIN_IN_GARDEN, query))[0] == first, query


async def test_a_period_bounds_hits_and_neighbours(any_archive, search):
    days = [await any_archive.write(say, MIRA, "soup", at=NOON + n * DAY) for n in range(4)]
    period = dates.Period(NOON + DAY, NOON + 3 * DAY)
    assert set(await search.find(MIRA, "soup", period=period)) == {days[1], days[2]}
    assert await search.find(MIRA, "", period=period) == [days[2], days[1]]


async def test_old_messages_are_found_past_every_bound(any_archive, search, monkeypatch):
    monkeypatch.setattr(evidence, "RECENT_MESSAGES", 10)
    monkeypatch.setattr(term_matches, "MAX_MESSAGES_PER_TERM", 5)
    rare, pair, *_ = await any_archive.write(
        say_apart, MIRA, "quince", "soup and bread", *["soup", "bread"] * 10
    )
    assert (await search.find(MIRA, "quince"))[0] == rare
    assert (await search.find(MIRA, "bread soup"))[0] == pair


async def test_recall_brings_only_what_earns_its_tokens(any_archive, search):
    locker, dog, *_ = await any_archive.write(
        say_apart,
        MIRA,
        "my locker word is quince",
        "Our dog Biscuit hates the rain",
        "hello, thanks, that is great",
        "明天去图书馆还书",
    )
    assert await search.find_related(MIRA, "What's my locker word?") == [locker]
    assert await search.find_related(MIRA, "Do you remember what my dog is called?") == [dog]
    assert texts(await search.find_related(MIRA, "我什么时候去图书馆？")) == ["明天去图书馆还书"]
    for text in (
        "hello",
        "thanks, that is great!",
        "what is it?",
        "Write a sonnet on lighthouses, storms and sailors, ending with the word harbour",
    ):
        assert await search.find_related(MIRA, text) == [], text


async def test_recall_leaves_out_what_the_window_holds(any_archive, search):
    compressed = await any_archive.write(say, MIRA, "the locker word was quince")
    await any_archive.write(say, MIRA, "the locker word is medlar")
    session = compressed.session
    assert await search.find_related(MIRA, "locker word?", session, 0) == []
    assert await search.find_related(MIRA, "locker word?", session, compressed.id) == [compressed]


async def test_a_long_message_is_recalled_at_its_match(any_archive, search):
    await any_archive.write(say, MIRA, "filler " * 4000 + "locker word: quince. " + "more " * 4000)
    (found,) = await search.find_related(MIRA, "locker word?")
    assert "locker word: quince" in found.text
    assert tokens.estimate(found.text) <= RECALLED_TOKENS


async def test_a_rebuilt_index_finds_the_same(any_archive, search):
    kept, gone = await any_archive.write(say_apart, MIRA, "quince jam", "quince tart")
    await any_archive.write(messages.delete, [gone])
    for upkeep in (scrub_indexes, lambda archive: archive.write(search_index.rebuild)):
        await upkeep(any_archive)
        assert await any_archive.read(search_index.lookup, MIRA, ["quinc"]) == [kept.id]
        assert await search.find(MIRA, "quince") == [kept]


async def test_scrubbing_leaves_no_trace_in_the_files(archive, home):
    def traces():
        data = b"".join(path.read_bytes() for path in home.glob("archive.db*"))
        key = search_keys.make_keys(MIRA.place, ["quinc"])[0]
        return [needle in data for needle in (b"quince", key[-8:].encode())]

    secret = await archive.write(say, MIRA, "quince")
    await archive.write(say, MIRA, "something else")
    assert traces() == [True, True]
    await archive.write(messages.delete, [secret])
    await scrub_indexes(archive)
    await archive.scrub()
    assert traces() == [False, False]


@pytest.mark.parametrize(
    ("text", "first", "days"),
    [
        ("on 3rd of may, 2023", "2023-05-03", 1),
        ("on may 3, 2023", "2023-05-03", 1),
        ("around february 2024", "2024-02-01", 29),
        ("in december", "2025-12-01", 31),
        ("on march 2", "2026-03-02", 1),
        ("at 2025-11-30", "2025-11-30", 1),
        ("yesterday", "2026-03-02", 1),
        ("may i ask june?", None, 0),
        ("on 31 february", None, 0),
    ],
)
def test_the_date_that_a_query_names(text, first, days):
    start = first and datetime.fromisoformat(first + "T00:00Z").timestamp()
    expected = first and (start, start + days * DAY)
    assert dates.find_date(text, datetime.fromtimestamp(NOON, UTC)) == expected
