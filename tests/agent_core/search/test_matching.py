import pytest
from hypothesis import given
from hypothesis import settings as budget
from hypothesis import strategies as st

from agent_core.archive import messages
from agent_core.search.matching import contains, matching
from tests.agent_core.search.chat import MIRA, MIRA_IN_GARDEN, TOBIN, TOBIN_IN_GARDEN, say


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("My locker word is QUINCE.", "quince locker", True),
        ("the quince's colour", "quince", True),
        ("two quinces", "quince", True),
        ("one city", "cities", True),
        ("at the Café", "cafe", True),
        ("see quince.example.org", "quince", True),
        ("明天去图书馆还书", "还书", True),
        ("明天去图书馆还书", "书", True),
        ("图书和书馆", "图书馆", False),
        ("my locker", "locker quince", False),
        ("the party", "art", False),
        ("at university", "universe", False),
        ("plain C", "C++", False),
        ("anything", "", False),
        ("anything *", "*", False),
    ],
)
def test_a_text_contains_whole_words_in_any_order(text, words, expected):
    assert contains(text, words) is expected


async def test_every_readable_match_is_returned_and_no_other(any_archive):
    def fill(tx):
        say(tx, TOBIN, "quince jam")
        say(tx, TOBIN_IN_GARDEN, "quince jam")
        say(tx, MIRA_IN_GARDEN, "quince jam", role="assistant")
        say(tx, MIRA, "quince tart")
        own = [say(tx, MIRA, f"jam {n} of quince") for n in range(520)]
        return [*own, say(tx, MIRA_IN_GARDEN, "quince jam")]

    expected = await any_archive.write(fill)
    assert await any_archive.read(matching, MIRA, "quince jam") == expected


async def test_the_ends_of_a_huge_message_are_matched_together(any_archive):
    text = " ".join(f"w{n}" for n in range(70_000))
    stored = await any_archive.write(say, MIRA_IN_GARDEN, text)
    assert await any_archive.read(matching, MIRA, "w0 w35000 w69999") == [stored]


PIECES = ["bee", "bees", "it's", "C++", "v2.4", "é", "图书", "馆", "が", "한", "-", " ", "'", "🌿"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6).map("".join)


async def test_the_index_agrees_with_reading_everything_through_edits_and_deletions(any_archive):
    @budget(max_examples=60)
    @given(st.lists(st.tuples(st.sampled_from("aaed"), TEXTS), max_size=8), TEXTS)
    def check(steps, words):
        with any_archive.transaction(write=True) as tx:
            for step, text in steps:
                held = messages.all_readable(tx, MIRA)
                if step == "a" or not held:
                    say(tx, MIRA_IN_GARDEN, text)
                elif step == "e":
                    messages.reword(tx, held[len(text) % len(held)], text)
                else:
                    messages.delete(tx, [held[len(text) % len(held)]])
            held = messages.all_readable(tx, MIRA)
            for wanted in (words, *(text for _, text in steps)):
                assert matching(tx, MIRA, wanted) == [m for m in held if contains(m.text, wanted)]

    check()
