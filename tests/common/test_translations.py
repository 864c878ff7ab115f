"""Each translation fits its English message."""

import re
import string
from collections import Counter

import pytest
from babel.messages.pofile import read_po

from common import languages
from common.i18n import _COMMAND_SLASH
from common.languages import LOCALES
from common.update_translations import update

TRANSLATED = sorted(path.stem for path in LOCALES.glob("*.po"))
EXAMPLES = ("/profile I'm a beginner", "/me correct nurse")  # whose words are translated too


def read_entries(path):
    with path.open("rb") as file:
        return [entry for entry in read_po(file) if entry.id]


def as_list(forms):
    return [forms] if isinstance(forms, str) else list(forms)


def placeholders(message):
    fields = string.Formatter().parse(message)
    return {(name, spec, conversion) for _, name, spec, conversion in fields if name is not None}


def commands(message):
    return set(re.findall(f"{_COMMAND_SLASH.pattern}([a-z]+)", message, re.ASCII))


def find_mistake(english, translation):
    try:
        if placeholders(translation) != placeholders(english):
            return "the placeholders differ"
    except ValueError:
        return "the braces are wrong"
    if commands(translation) != commands(english):
        return "the commands differ"
    if Counter(translation)["`"] != Counter(english)["`"]:
        return "the backticks differ"
    for code in re.findall("`([^`]+)`", english.replace("```", "")):
        if f"`{code}`" not in translation and not code.startswith(EXAMPLES):
            return f"`{code}` can no longer be typed as shown"
    return None


@pytest.fixture(scope="module", params=TRANSLATED)
def language(request):
    return request.param


@pytest.fixture(scope="module")
def entries(language):
    return read_entries(LOCALES / f"{language}.po")


def test_every_message_is_translated(entries):
    missing = [entry.id for entry in entries if entry.fuzzy or not all(as_list(entry.string))]
    assert not missing, "translate these, as docs/languages.md describes"


def test_no_translation_is_stale(entries):
    in_template = {entry.id for entry in read_entries(LOCALES / "messages.pot")}
    assert {entry.id for entry in entries} == in_template, "run `make messages`"


def test_placeholders_commands_and_code_are_as_in_english(entries):
    mistakes = []
    for entry in entries:
        english = as_list(entry.id)[-1]  # a singular may leave the count out
        for translation in filter(None, as_list(entry.string)):
            if mistake := find_mistake(english, translation):
                mistakes.append(f"line {entry.lineno}: {mistake}: {translation}")
    assert not mistakes, "\n".join(mistakes)


def test_the_bot_reads_a_file_as_babel_does(language, entries):
    usable = [entry for entry in entries if all(as_list(entry.string)) and not entry.fuzzy]
    expected = {as_list(entry.id)[0]: as_list(entry.string) for entry in usable}
    forms = languages.load(language).forms
    assert {message: forms[message] for message in forms if message} == expected


def test_the_yes_and_no_that_the_bot_asks_for_are_understood(language):
    question = languages.load(language).translate("Answer yes or no.")
    answers = {languages.read_answer(word) for word in re.findall(r"\w+", question)}
    assert answers >= {True, False}


@pytest.mark.parametrize(
    ("translation", "mistake"),
    [
        ("发送 `/forget yes` 或 /me。", "placeholders"),
        ("{count} 条：发送 `/forget yes` 或 /me。", "placeholders"),
        ("{count:, 条：发送 `/forget yes` 或 /me。", "braces"),
        ("{count:,} 条：发送 `/forget yes` 或／me。", "commands"),
        ("{count:,} 条：发送 `/forget yes 或 /me。", "backticks"),
        ("{count:,} 条：发送 `/forget 是` 或 /me。", "typed"),
    ],
)
def test_mistakes_are_found(translation, mistake):
    assert mistake in find_mistake("{count:,}: send `/forget yes` or /me.", translation)


def test_an_update_follows_the_template_and_keeps_the_header(tmp_path):
    header = '# By a model.\nmsgid ""\nmsgstr ""\n"Language: ja\\n"\n"X-Names: 日本語\\n"\n\n'
    path = tmp_path / "ja.po"
    path.write_text(f'{header}msgid "Gone"\nmsgstr "旧"\n\nmsgid "Kept"\nmsgstr "残"\n')
    template = tmp_path / "messages.pot"
    template.write_text('msgid "Kept"\nmsgstr ""\n\nmsgid "New"\nmsgstr ""\n')
    update(path, template)
    assert path.read_text().startswith(header)
    assert {entry.id: entry.string for entry in read_entries(path)} == {"Kept": "残", "New": ""}
