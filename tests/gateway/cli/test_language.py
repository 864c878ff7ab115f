"""The command line follows `display.language` or the locale, and its JSON follows neither."""

import json

import pytest

from gateway.cli.main import main
from gateway.config.editing import set_keys


@pytest.fixture(autouse=True)
def japanese_locale(monkeypatch):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "ja_JP.UTF-8")


@pytest.mark.parametrize(
    ("command", "words"), [([], "バージョンを表示"), (["knowledge", "add"], "このコミュニティ専用")]
)
def test_help_follows_the_locale(capsys, command, words):
    with pytest.raises(SystemExit):
        main([*command, "--help"])
    assert words in capsys.readouterr().out


def test_the_config_outranks_the_locale(bot, capsys):
    main(["knowledge", "list"])
    assert "ドキュメントはまだありません" in capsys.readouterr().out
    set_keys(bot, {"display.language": "zh"})
    main(["knowledge", "list"])
    assert "还没有文档" in capsys.readouterr().out


def test_a_faulty_config_is_explained_in_the_locales_language_but_not_in_json(bot, capsys):
    bot.config_file.write_text("display:\n  language: Klingon\n")
    main(["doctor"])
    assert "auto, en, ja, zh のいずれか" in capsys.readouterr().out
    main(["doctor", "--json"])
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert "write one of auto, en, ja, zh" in findings[-1]["message"]
