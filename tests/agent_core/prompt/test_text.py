import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_core import tags, tokens
from agent_core.prompt import personality
from agent_core.prompt.echo import provisional, without_recall
from agent_core.settings import AgentSettings

PIECES = ["<", ">", "/", "message", "recalled", "known", "MESSAGE", " ", '"', "\n", "by=", "a"]
tricky = st.lists(st.sampled_from(PIECES)).map("".join)
plain = st.text(st.characters(exclude_characters="<"), max_size=20)


@given(tricky, tricky)
def test_no_name_or_text_makes_a_tag(name, text):
    for direct, expected in ((True, []), (False, ["<message", "</message"])):
        framed = tags.spoken(tags.speaker_label(name, "telegram:1"), "now", text, direct=direct)
        assert re.findall(r"<\s*/?\s*(?:message|recalled|known)\b", framed, re.I) == expected


@given(plain, plain)
def test_an_echo_never_shows_however_the_stream_is_cut(before, after):
    reply = f'{before}<recalled><known about="x">🐝🐝</known></recalled>{after}'
    assert without_recall(reply) == before + after
    for end in range(len(reply) + 1):
        assert (before + after).startswith(provisional(reply[:end]))


def test_talk_of_the_tag_is_no_echo():
    assert without_recall("The <recalled> tag holds memory.") == "The <recalled> tag holds memory."
    assert without_recall("So <recalled>\n<known>cut off") == "So "


@given(st.text(), st.integers(2, 50))
def test_a_clip_is_within_its_budget(text, budget):
    assert tokens.estimate(tokens.clip(text, budget)) <= budget


@pytest.mark.parametrize(
    ("place", "bot", "manual", "text"),
    [
        ("mine", "pirate", "MANUAL", "MINE"),
        ("gone", "Mine", "MANUAL", "MINE"),
        (None, "gone", "MANUAL", "MANUAL"),
        (None, "none", "MANUAL", "MANUAL"),
        ("blank", "none", "", ""),
    ],
)
def test_the_first_valid_overlay_wins_alone(place, bot, manual, text):
    agent = AgentSettings(system_prompt=manual, personalities={"MINE": "MINE", "blank": " "})
    assert personality.choose(agent, place, bot).text == text
