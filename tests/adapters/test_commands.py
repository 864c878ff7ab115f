import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.commands import typed_command
from adapters.messages import Command, MenuItem

MENU = [MenuItem("new", "Start afresh", aliases=("reset",))]


@pytest.mark.parametrize(
    ("text", "known_only", "with_unknown"),
    [
        ("/new", Command("new"), Command("new")),
        (" !NEW\u00a0Now\nplease ", Command("new", "Now\nplease"), Command("new", "Now\nplease")),
        ("/reset", Command("reset"), Command("reset")),
        ("／new", Command("new"), Command("new")),
        ("！ｎｅｗ　ｙｅｓ", Command("new", "yes"), Command("new", "yes")),
        (
            "／new　ＡＢＣ型の血液",
            Command("new", "ＡＢＣ型の血液"),
            Command("new", "ＡＢＣ型の血液"),
        ),
        ("！すごい", None, None),
        ("/nwe", None, Command("nwe")),
        ("!wow", None, None),
        ("/etc/passwd", None, None),
        ("/ new", None, None),
        ("new", None, None),
        ("", None, None),
    ],
)
def test_what_counts_as_a_command(text, known_only, with_unknown):
    assert typed_command(text, MENU) == known_only
    assert typed_command(text, MENU, unknown=True) == with_unknown


def test_a_platform_chooses_its_prefixes():
    assert typed_command("!new", MENU, "/") is None


@given(st.text())
def test_arguments_arrive_as_typed(arguments):
    assert typed_command(f"/new {arguments}", MENU) == Command("new", arguments.strip())
