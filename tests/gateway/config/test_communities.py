"""The `communities` key."""

import pytest

from gateway.config.editing import set_keys
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config


def load(home, text):
    Home(home).config_file.write_text(text, encoding="utf-8")
    return load_config(Home(home)).communities


@pytest.mark.parametrize(
    "text",
    [
        'communities: {庭: ["discord:1", "telegram:-100"]}',
        "communities:\n  庭:\n    - discord:1\n    - telegram:-100\n    - discord:1",
        "communities:\n  庭: [discord:1, telegram:-100]",
        "communities:\n  庭:\n    - Discord:1\n    - 'telegram: -100'",
    ],
)
def test_spaces_are_read_as_people_write_them(home, text):
    assert load(home, text) == {"庭": ["discord:1", "telegram:-100"]}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("{garden: [123]}", "PLATFORM:ID"),
        ("{garden: ['irc:123']}", "PLATFORM:ID"),
        ("{garden: ['discord:#dev']}", "PLATFORM:ID"),
        ("{a: ['discord:1'], b: ['discord:1']}", "only one community"),
        ("{'a:b': ['discord:1']}", "letters, digits"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(home, text, advice):
    with pytest.raises(ConfigError, match=advice):
        load(home, f"communities: {text}")


@pytest.mark.parametrize("text", ["", "communities: {}  # none yet\n", "communities:\n"])
def test_a_space_can_be_added_and_taken_out(home, text):
    load(home, text)
    for spaces in (["slack:T1"], ["slack:T1", "telegram:-100"], []):
        set_keys(Home(home), {("communities", "my garden"): spaces})
        assert load_config(Home(home)).communities == {"my garden": spaces}
