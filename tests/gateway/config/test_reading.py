import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.config.document import parse
from gateway.config.errors import ConfigError
from gateway.config.interpreting import interpret
from gateway.config.keys import every_key
from gateway.config.live import LiveConfig
from gateway.config.reading import load_config, read_yaml
from gateway.config.schema import Config

EXAMPLE = Path(__file__).parents[3] / "config.example.yaml"


def load(bot, text):
    bot.config_file.write_bytes(text.encode() if isinstance(text, str) else text)
    return load_config(bot)


def refusal(bot, text):
    with pytest.raises(ConfigError) as caught:
        load(bot, text)
    assert str(bot.config_file) in str(caught.value)
    return str(caught.value)


def test_the_example_states_the_true_defaults(bot):
    assert load(bot, EXAMPLE.read_text()) == Config()


def test_the_example_has_every_key_and_its_samples_load(bot):
    bot.env_file.write_text("CALENDAR_TOKEN=a\nWIKI_TOKEN=b\n")
    config = load(bot, re.sub(r"(?m)^( *)#: ", r"\1", EXAMPLE.read_text()))

    def has(values, keys):
        if not keys or not isinstance(values, dict):
            return not keys
        names = values if keys[0] == "NAME" else values.keys() & {keys[0]}
        return any(has(values[name], keys[1:]) for name in names)

    typed = read_yaml(bot.config_file)
    assert [keys for keys in every_key() if not has(typed, keys)] == []
    assert config.mcp["wiki"].headers == {"Authorization": "Bearer b"}


@pytest.mark.parametrize(
    "text", ["", "# nothing\n", "---\n", "display:\n", "display: {}\nagent: ~"]
)
def test_nothing_means_the_defaults(bot, text):
    assert load_config(bot) == load(bot, text) == Config()


@pytest.mark.parametrize("typed", ['"false"', "off", "No", "FALSE", "' off '"])
def test_ways_to_say_false(bot, typed):
    assert load(bot, f"display:\n  personal_choice: {typed}").display.personal_choice is False


@pytest.mark.parametrize(
    "typed", ["[101, 0123]", '["101", "0123"]', "101, 0123", "101 0123", "\n    - 101\n    - 0123"]
)
def test_ids_stay_as_typed(bot, typed):
    config = load(bot, f"platforms:\n  telegram:\n    allow: {typed}")
    assert config.platforms.telegram.allow == ["101", "0123"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_files_as_editors_save_them(bot, encoding, ending):
    text = "Agent :  \n  System-Prompt: |\n    Café.\n    no\nSESSION:\n  idle_after: 2 M  \n"
    config = load(bot, text.replace("\n", ending).encode(encoding))
    assert (config.agent.system_prompt, config.session.idle_after) == ("Café.\nno", 120)


def test_lines_copied_from_a_web_page(bot):
    assert load(bot, "agent:\n\xa0\xa0max_steps:\xa03").agent.max_steps == 3


def test_the_files_name_may_differ_in_case(bot):
    (bot.path / "Config.YAML").write_text("agent: {max_steps: 3}")
    assert load_config(bot).agent.max_steps == 3


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "display:\n  personalty: x",
            "line 2: `display.personalty` is not a setting. Did you mean",
        ),
        ("display:\n\tpersonality: x", "line 2: YAML allows no tab"),
        ("\ndisplay: pirate", "line 2: `display` is a section"),
        ("personalities:\n  a: b", "It belongs under `agent`"),
        ("agent:\n  pirate: Arr", "goes under `agent.personalities`"),
        ("display.personality: x", "a line of its own"),
        ("agent: {}\nagent: {}", "line 2: `agent` is already set on line 1"),
        ("session:\n  idle_after: soon", "line 2: `session.idle_after` is not valid: write a dur"),
        ("platforms: {slack: {admins: everyone}}", "only `allow: everyone`"),
        ("platforms: {telegram: {allow: ['@mira']}}", "list ids, not names"),
        ("redis:\n  url: localhost:6379", "must start with redis://"),
        ("redis:\n  url: redis://${UNSET_ONE}@x", "needs ${UNSET_ONE}"),
        ("agent:\n  system_prompt: Rule: be brief", "line 2"),
        ("```yaml\nagent: {}\n```", "line 1: remove the ``` lines"),
        ("display: [oops\n", "expected ',' or ']', but got '<stream end>'"),
        ("just words", "expected lines of `key: value`"),
        ("a: " + "[" * 100, "nested over"),
        ("a: &a [*a]", "Use fewer aliases"),
        (b"\x89PNG\0\0\0\xff\xd8", "Save it as UTF-8"),
        pytest.param("#" * 2**21, "Shorten it", id="huge"),
    ],
)
def test_a_mistake_is_named(bot, text, said):
    assert said in refusal(bot, text)


@pytest.mark.parametrize(
    "text",
    [
        "model:\n  api_key: hunter2hunter2",
        "redis:\n  url: hunter2hunter2@host",
        'redis:\n  url: "redis://:hunter2hunter2@host',
        "redis:\n  url: *hunter2hunter2",
    ],
)
def test_a_message_quotes_no_secret(bot, text):
    assert "hunter2" not in refusal(bot, text)


def test_all_mistakes_are_named_at_once(bot):
    assert len(refusal(bot, "agnet: {}\ndisplya: {}").splitlines()) == 2


PIECES = [*sorted({key for keys in every_key() for key in keys}), *"[]{},-'\"#?|1", "&a ", "*a"]
PIECES += [": ", ":\n  ", ":\n    ", "\n", "none", "<<", "!!set ", "~"] * 12


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(ConfigError):
        assert isinstance(interpret(parse(text, Path("c")), Path("c"), {}), Config)


def test_the_environment_can_name_the_stores(bot, monkeypatch):
    monkeypatch.setenv("RAPPORT_REDIS_URL", "redis://127.0.0.1/1")
    assert load(bot, "redis: {url: 'redis://127.0.0.1/2'}").redis.url == "redis://127.0.0.1/1"
    monkeypatch.setenv("RAPPORT_DATABASE_URL", "mysql://x")
    with pytest.raises(ConfigError, match="RAPPORT_DATABASE_URL is not valid"):
        load_config(bot)


def test_a_broken_edit_keeps_the_last_good_config(bot):
    live = LiveConfig(bot)
    assert not live.refresh()
    for text, personality, problem in [
        ("display: {personality: Pirate}", "pirate", ""),
        ("display: [", "pirate", "line"),
        ("", "pirate", "gone or empty"),
        ("display: {personality: poet}", "poet", ""),
    ]:
        bot.config_file.write_text(text)
        assert live.refresh()
        assert not live.refresh()
        assert live.current.display.personality == personality
        assert problem in live.problem
        assert bool(problem) == bool(live.problem)
