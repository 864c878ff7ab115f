from datetime import UTC, datetime

import pytest

from agent_core.search.query import Query

NOW = datetime(2026, 3, 4, tzinfo=UTC)


@pytest.mark.parametrize("text", ["Cool, thanks!", "that's great", "Nice. Do you recall?", "ok 👍"])
def test_pleasantries_alone_are_small_talk(text):
    assert Query.parse(text, NOW).is_small_talk


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("When is the kiln cool?", ("kiln", "cool")),
        ("Cool, thanks! Where is the kiln?", ("kiln",)),
        ("Is there a recall on v2.4?", ("recal", "v2", "4", "v2.4")),
        ("Hi, which train is for Nice please?", ("train", "nice")),
    ],
)
def test_a_word_with_two_senses_counts_only_beside_a_subject(text, terms):
    assert Query.parse(text, NOW).terms == terms
