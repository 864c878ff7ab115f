from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.config.editing import REMOVE, set_keys
from gateway.config.errors import ConfigError
from gateway.config.reading import load_config

EXAMPLE = Path(__file__).parents[3] / "config.example.yaml"
PIRATE = {"display.personality": "pirate"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "display:\n  personality: pirate\n"),
        ("# mine", "# mine\ndisplay:\n  personality: pirate\n"),
        ("display:  # bare\n# end\n", "display:  # bare\n  personality: pirate\n# end\n"),
        ("display: {}\n", "display: {personality: pirate}\n"),
        ("Display:\n    Personality: 'x'  # why\n", "Display:\n    Personality: pirate  # why\n"),
        (
            "display:\n  personal_choice: no # a\n\n# b\nagent:\n  system_prompt:   Be brief.\n",
            "display:\n  personal_choice: no # a\n  personality: pirate\n\n# b\nagent:\n"
            "  system_prompt:   Be brief.\n",
        ),
    ],
)
def test_only_the_key_changes(bot, before, after):
    bot.config_file.write_text(before)
    set_keys(bot, PIRATE)
    assert bot.config_file.read_text() == after


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_utf8_is_written_and_line_ending_mode_and_link_are_kept(bot, tmp_path, encoding):
    real = tmp_path / "dotfiles.yaml"
    real.write_bytes("# café\r\ndisplay:\r\n".encode(encoding))
    real.chmod(0o640)
    bot.config_file.symlink_to(real)
    set_keys(bot, PIRATE)
    assert real.read_bytes().decode() == "# café\r\ndisplay:\r\n  personality: pirate\r\n"
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("before", "changes"),
    [
        ("display: [", PIRATE),
        ("# mine\n", {**PIRATE, "agent.max_steps": 0}),
        ("display:\n  personality: &p x\nagent:\n  system_prompt: *p\n", PIRATE),
        ("platforms:\n  slack: &s {allow: [1]}\n  discord: *s\n", {"platforms.slack.allow": ["2"]}),
    ],
)
def test_a_refused_change_leaves_the_file_alone(bot, before, changes):
    bot.config_file.write_text(before)
    with pytest.raises(ConfigError):
        set_keys(bot, changes)
    assert bot.config_file.read_text() == before


@settings(max_examples=60)
@given(text=st.text(st.sampled_from("a: #\n\t'\"-{é🌿\x85\u2028\\%"), min_size=1).filter(str.strip))
def test_any_text_reads_back_and_comments_survive(bot, text):
    bot.config_file.write_text(
        "# one\nagent:\n  system_prompt: x # two\n  # three\n  max_steps: 2\n"
    )
    set_keys(bot, {"agent.system_prompt": text})
    agent = load_config(bot).agent
    assert (agent.system_prompt, agent.max_steps) == (text.strip(), 2)
    assert all(f"# {word}\n" in bot.config_file.read_text() for word in ("one", "two", "three"))


def test_edits_at_the_same_time_all_land(bot):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: set_keys(bot, {f"agent.personalities.p{n}": "x"}), range(6)))
    assert len(load_config(bot).agent.personalities) == 6


@pytest.mark.parametrize(
    "before",
    [
        "# top\n---\n# first\nagent:\n  system_prompt: no\n",
        "platforms:\n  telegram:\n    allow: [0123, +1, 1_000, 1e3, 0x1F, '7']\n",
        "platforms:\n  telegram:\n    allow:\n    - 0123   # Mira\n    - 102\n",
        "platforms:\n  telegram:\n    allow:\n      - 0123\n",
        "health:\n  port: null\nlimits:\n  daily_budget: ~\ntools:\n  web_fetch: TRUE\nlog:\n",
        "platforms:\n  slack: &base\n    admins: [1]\n  discord:\n    <<: *base\n",
        "agent:\n  system_prompt: |\n    Be  brief.\n\n    # Rules\n",
        "agent:\n  system_prompt: >\n    Be\n    brief.\n",
        "agent:\n\xa0\xa0max_steps:\xa03\n",
        "agent:\n  system_prompt: " + "long words " * 50 + "\n",
    ],
)
def test_other_settings_stay_as_typed(bot, before):
    bot.config_file.write_text(before)
    set_keys(bot, PIRATE)
    assert bot.config_file.read_text() == before + "display:\n  personality: pirate\n"


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        (
            "platforms:\n  slack:\n    allow:\n      - U1\n\n# Logs\nlog: {}\n",
            {"platforms.slack.allow": ["U1", "0123"]},
            'platforms:\n  slack:\n    allow: [U1, "0123"]\n\n# Logs\nlog: {}\n',
        ),
        (
            "agent:\n  system_prompt: &p x\ndisplay:\n  personality: *p\n",
            PIRATE,
            "agent:\n  system_prompt: &p x\ndisplay:\n  personality: pirate\n",
        ),
        (
            "log: {}\n\n",
            {"agent.system_prompt": "One.\n\nTwo."},
            "log: {}\nagent:\n  system_prompt: |-\n    One.\n\n    Two.\n\n",
        ),
        (
            "display: ~\n",
            {"display.personality": "no"},
            'display:\n  personality: "no"\n',
        ),
        (
            "",
            {("agent", "personalities", "v1.2"): "One.\nTwo."},
            "agent:\n  personalities:\n    v1.2: |-\n      One.\n      Two.\n",
        ),
    ],
)
def test_how_values_are_written(bot, before, changes, after):
    bot.config_file.write_text(before)
    set_keys(bot, changes)
    assert bot.config_file.read_text() == after


@pytest.mark.parametrize(
    ("key", "value", "old", "new"),
    [
        ("display.personality", "pirate", "personality: none", "personality: pirate"),
        ("model.name", "my-model", "name: claude-sonnet-5-6", "name: my-model"),
        (
            "agent.personalities.poet",
            "Rhyme",
            "  personalities:\n",
            "  personalities:\n    poet: Rhyme\n",
        ),
    ],
)
def test_one_line_of_the_example_changes(bot, key, value, old, new):
    bot.config_file.write_text(EXAMPLE.read_text())
    set_keys(bot, {key: value})
    assert bot.config_file.read_text() == EXAMPLE.read_text().replace(old, new)


POET = ("agent", "personalities", "poet")
AROUND_POET = """\
agent:
  personalities:
    # above
{poet}
    # below
    other: stays  # other

# next
log: {{}}
"""
POETS = [
    "    poet: Rhyme.  # own",
    "    Poet: |  # own\n      # Heading\n\n      Rhyme  well.\n\n      # End",
    "    poet: >-  # own\n      Rhyme\n      well.",
    '    poet: "Rhyme\n      well."  # own',
    "    poet: Rhyme.  # own\n      # deeper",
]


@settings(max_examples=80)
@given(
    poet=st.sampled_from(POETS),
    text=st.lists(
        st.sampled_from(
            [
                "# Heading",
                "\n",
                "\n\n",
                " ",
                "Rhyme",
                "well.",
                "- a: b",
                "\t",
                "詩",
                "${A}",
                "---",
            ]
        )
    )
    .map("".join)
    .filter(str.strip),
)
def test_a_long_text_is_replaced_and_nothing_around_it_moves(bot, poet, text):
    bot.config_file.write_text(AROUND_POET.format(poet=poet))
    set_keys(bot, {POET: text})
    assert load_config(bot).agent.personalities == {"poet": text.strip(), "other": "stays"}
    above, below = AROUND_POET.format(poet="@").split("@")
    after = bot.config_file.read_text()
    assert after.startswith(above) and after.endswith(below) and "  # own\n" in after


@pytest.mark.parametrize("poet", POETS)
def test_a_text_becomes_a_section_and_leaves_nothing_behind(bot, poet):
    bot.config_file.write_text(AROUND_POET.format(poet=poet))
    set_keys(bot, {(*POET, "system_prompt"): "One.\n\nTwo.", (*POET, "description"): "Rhymes"})
    saved = load_config(bot).agent.personalities["poet"]
    assert (saved.system_prompt, saved.description) == ("One.\n\nTwo.", "Rhymes")
    after = bot.config_file.read_text()
    assert all(f"# {word}\n" in after for word in ("above", "own", "below", "other", "next"))
    assert "# End" not in after


@pytest.mark.parametrize("text", ["One  two.", "One\n\ntwo."])
def test_a_change_of_spacing_alone_is_a_change(bot, text):
    set_keys(bot, {POET: "One two."})
    set_keys(bot, {POET: text})
    assert load_config(bot).agent.personalities == {"poet": text}


@pytest.mark.parametrize("poet", [*POETS, "    poet:\n      # inside\n      tone: dry"])
def test_a_key_is_removed_and_the_comments_around_it_stay(bot, poet):
    bot.config_file.write_text(AROUND_POET.format(poet=poet))
    set_keys(bot, {POET: REMOVE})
    assert bot.config_file.read_text() == AROUND_POET.replace("{poet}\n", "").format()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("agent:\n  personalities:\n    poet: x\n# end\n", "agent:\n  personalities:\n# end\n"),
        ("agent: {personalities: {poet: x}}  # why\n", "agent: {personalities: {}}  # why\n"),
        ("agent:\n  personalities: {a: y, poet: x}\n", "agent:\n  personalities: {a: y}\n"),
        ("log: {}\n", "log: {}\n"),
    ],
)
def test_how_keys_are_removed(bot, before, after):
    bot.config_file.write_text(before)
    set_keys(bot, {POET: REMOVE})
    assert bot.config_file.read_text() == after


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("agent:\n  personalities:\n    poet: &p x\n  system_prompt: *p\n", REMOVE),
        ("agent:\n  personalities:\n    <<: {poet: x}\n", REMOVE),
        ("# " + "x" * (2**20 - 10) + "\n", "It no longer fits."),
    ],
    ids=["anchor", "merge", "full"],
)
def test_an_edit_that_would_break_the_file_is_refused(bot, before, value):
    bot.config_file.write_text(before)
    with pytest.raises(ConfigError):
        set_keys(bot, {POET: value})
    assert bot.config_file.read_text() == before
