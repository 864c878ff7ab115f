import json
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.stored_json import JsonFormat, UnreadableEntry


@dataclass(frozen=True)
class Note:
    text: str
    tags: tuple[str, ...] = ()


FORMAT = JsonFormat(Note, upgrades=[lambda old: {"text": old["words"]}])
any_text = st.text(st.characters() | st.sampled_from("\0\ud800"))
any_json = st.recursive(
    st.none() | st.integers(-1, 3) | any_text,
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(st.sampled_from(["version", "text", "words", "tags"]), inner)
    ),
)


@given(any_text)
def test_any_text_reads_back(text):
    note = Note(text, ("a",))
    assert FORMAT.decode(FORMAT.encode(note).encode()) == note


def test_json_with_no_version_is_upgraded_from_the_first():
    assert FORMAT.decode('{"words": "tea"}') == Note("tea")
    assert json.loads(FORMAT.encode(Note("tea")))["version"] == 2


@given(any_json)
def test_any_json_is_read_or_refused_in_one_way(data):
    try:
        assert isinstance(FORMAT.decode(json.dumps(data)), Note)
    except UnreadableEntry as error:
        assert str(error).startswith("it")


def test_a_refusal_quotes_nobody():
    with pytest.raises(UnreadableEntry, match="'text' is missing or wrong") as refusal:
        FORMAT.decode('{"version": 2, "text": ["quince"]}')
    assert "quince" not in str(refusal.value)
