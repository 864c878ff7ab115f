import pytest
from hypothesis import given
from hypothesis import strategies as st

from common import languages
from common.i18n import in_every_language, tr


@pytest.mark.parametrize(
    ("tags", "language"),
    [
        (["zh", "zh-CN", "zh-hans", "zh-Hans-SG", "zh_CN.UTF-8", "zh-TW"], "zh"),
        (["ja", "JA", "ja-JP", "ja_JP.eucJP"], "ja"),
        (["en", "en-GB", "en_IE@euro"], "en"),
        (["", "pt-BR", "C.UTF-8", "jav", "../ja"], None),
    ],
)
def test_a_tag_finds_the_nearest_language(tags, language):
    assert {languages.match(tag) for tag in tags} == {language}


@pytest.mark.parametrize(
    ("typed", "language"),
    [("日本語", "ja"), ("Japanese", "ja"), ("ｊａ", "ja"), ("中文", "zh"), ("english", "en")],
)
def test_a_language_is_found_by_its_names(typed, language):
    assert languages.find(typed) == language


@given(st.text())
def test_any_text_finds_a_language_that_exists_or_none(typed):
    assert languages.find(typed) in [None, *languages.available()]


@pytest.mark.parametrize(
    ("texts", "answer"),
    [
        (["Yes!", "/yes", "ＯＫ", "是", "好的。", "はい", "はい！", "　お願いします。"], True),
        (["no", "否", "不要！", "いいえ。"], False),
        (["", "yes, but", "是吗？", "はい？"], None),
    ],
)
def test_a_bare_yes_or_no_is_understood_in_every_language(texts, answer):
    assert {languages.read_answer(text) for text in texts} == {answer}


def test_menus_names_and_answers_load_no_translations():
    description = tr("List the commands")
    languages.load.cache_clear()
    assert in_every_language([description])["zh"] == {description: "列出命令"}
    assert languages.read_answer("はい") and languages.name_of("ja") == "日本語"
    assert languages.load.cache_info().currsize == 1  # English, which has no file
