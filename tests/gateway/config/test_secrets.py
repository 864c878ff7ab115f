import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.secrets import load_secrets, read_env, save_secrets


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "line",
    [
        "ANTHROPIC_API_KEY=sk-1",
        "  export anthropic_api_key = 'sk-1'  # mine",
        "ANTHROPIC_API_KEY=“sk-1”\xa0",
        "ANTHROPIC_API_KEY=old\r\nANTHROPIC_API_KEY=sk-1",
    ],
)
def test_env_files_as_people_save_them(bot, line, encoding):
    bot.env_file.write_bytes(f"# keys\r\n\r\n{line}\r\nHONCHO_API_KEY=\r\n".encode(encoding))
    assert load_secrets(bot).named() == {"ANTHROPIC_API_KEY": "sk-1"}


@pytest.mark.parametrize(
    ("line", "said"),
    [("sk-hunter2", "line 3"), ("KEY: hunter2", "line 3"), ("HONCHO_API_KEY=hunter2 x", "a space")],
)
def test_a_bad_line_is_named_but_not_quoted(bot, line, said):
    bot.env_file.write_text(f"A=1\n\n{line}\n")
    with pytest.raises(ConfigError, match=said) as caught:
        load_secrets(bot)
    assert "hunter2" not in str(caught.value)


def test_the_environment_wins_but_not_over_a_profiles_own_bot(bot, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "exported")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "shared")
    save_secrets(bot, {"TELEGRAM_BOT_TOKEN": "saved"})
    assert load_secrets(bot).telegram_bot_token == "exported"
    work = Home(bot.path / "profiles/work", "work")
    save_secrets(work, {"DISCORD_BOT_TOKEN": "own"})
    assert load_secrets(work).named() == {"ANTHROPIC_API_KEY": "shared", "DISCORD_BOT_TOKEN": "own"}
    assert "own" not in repr(load_secrets(work))


def test_saving_keeps_other_lines_and_closes_the_file(bot):
    bot.env_file.write_text("# mine\n\nhoncho_api_key=old\nOTHER='a b'")
    bot.env_file.chmod(0o644)
    save_secrets(bot, {"HONCHO_API_KEY": "new", "SLACK_APP_TOKEN": "xapp-1"})
    expected = "# mine\n\nHONCHO_API_KEY=new\nOTHER='a b'\nSLACK_APP_TOKEN=xapp-1\n"
    assert bot.env_file.read_text() == expected
    assert bot.env_file.stat().st_mode & 0o777 == 0o600


@settings(max_examples=60)
@given(value=st.text(st.sampled_from("a'\"\\$#{}= n"), min_size=1).map(str.strip).filter(bool))
def test_any_value_reads_back(bot, value):
    bot.env_file.unlink(missing_ok=True)
    save_secrets(bot, {"PASSWORD": value, "NEXT": "it's"})
    assert read_env(bot) == {"PASSWORD": value, "NEXT": "it's"}
