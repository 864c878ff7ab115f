import pytest

from agent_core.durations import DAY, HOUR, MINUTE
from common.i18n import Text
from gateway.config.editing import set_keys
from gateway.config.errors import ConfigError
from gateway.config.live import LiveConfig
from gateway.config.reading import load_config, warnings_of


def with_retention(bot, written):
    bot.config_file.write_text(f"memory:\n  retention: {written}\n")
    return load_config(bot)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("90d", 90 * DAY),
        ("90 days", 90 * DAY),
        ("3 Months", 90 * DAY),
        ("3mo", 90 * DAY),
        ("1y", 365 * DAY),
        ("0.5 years", 182.5 * DAY),
        ("2W", 14 * DAY),
        ("12h", 12 * HOUR),
        ("30min", 30 * MINUTE),
        ("1s", 1),
        ("none", None),
        ("", None),
    ],
)
def test_a_clear_retention_is_used(bot, written, seconds):
    config = with_retention(bot, written)
    assert config.memory.retention == seconds
    assert warnings_of(config) == []


@pytest.mark.parametrize("written", ["90", "0", "1.5", "3M", "6m", "3 m", "3ms", "1.000 days"])
@pytest.mark.parametrize("quote", ["", '"'])
def test_an_ambiguous_retention_keeps_everything_and_says_so(bot, written, quote):
    config = with_retention(bot, quote + written + quote)
    [warning] = warnings_of(config)
    assert config.memory.retention is None
    assert f"`memory.retention: {written}`" in warning
    assert "`90 days`" in warning
    assert isinstance(warning, Text)


@pytest.mark.parametrize("written", ["soon", "3 moons", "1y6m", "-1d", "0d"])
def test_what_is_no_duration_is_refused(bot, written):
    with pytest.raises(ConfigError, match=r"line 2: `memory\.retention` is not valid"):
        with_retention(bot, written)


@pytest.mark.parametrize("written", ["1800", "30M", "30m", "1800000ms", "30 minutes"])
def test_a_duration_that_deletes_nothing_takes_seconds_and_minutes(bot, written):
    bot.config_file.write_text(f"session:\n  idle_after: {written}\n")
    config = load_config(bot)
    assert config.session.idle_after == 30 * MINUTE
    assert warnings_of(config) == []


def test_saving_an_ambiguous_retention_stops_the_deleting_until_it_is_mended(bot):
    with_retention(bot, "7d")
    live = LiveConfig(bot)
    for written, seconds, warnings in [("90", None, 1), ("90 days", 90 * DAY, 0)]:
        with_retention(bot, written)
        assert live.refresh()
        assert live.current.memory.retention == seconds
        assert len(warnings_of(live.current)) == warnings
        assert not live.problem


def test_the_warning_survives_an_override_from_the_environment(bot, monkeypatch):
    monkeypatch.setenv("RAPPORT_HEALTH_HOST", "localhost")
    assert len(warnings_of(with_retention(bot, "90"))) == 1


def test_another_edit_leaves_an_ambiguous_retention_alone(bot):
    with_retention(bot, "3M")
    set_keys(bot, {"display.personality": "pirate"})
    assert bot.config_file.read_text() == (
        "memory:\n  retention: 3M\ndisplay:\n  personality: pirate\n"
    )
