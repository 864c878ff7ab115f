from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.config.editing import set_keys
from gateway.config.errors import ConfigError
from gateway.config.reading import load_config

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
def test_encoding_line_ending_mode_and_link_are_kept(bot, tmp_path, encoding):
    real = tmp_path / "dotfiles.yaml"
    real.write_bytes("# café\r\ndisplay:\r\n".encode(encoding))
    real.chmod(0o640)
    bot.config_file.symlink_to(real)
    set_keys(bot, PIRATE)
    assert real.read_bytes().decode(encoding) == "# café\r\ndisplay:\r\n  personality: pirate\r\n"
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("before", "changes"),
    [
        ("display: [", PIRATE),
        ("# mine\n", {**PIRATE, "agent.max_steps": 0}),
        ("display:\n  personality: &p x\nagent:\n  system_prompt: *p\n", PIRATE),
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
