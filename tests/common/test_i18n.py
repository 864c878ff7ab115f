import pytest
from hypothesis import given
from hypothesis import strategies as st

from common import languages
from common.i18n import (
    Reader,
    compose,
    in_every_language,
    join,
    render,
    tr,
    tr_plural,
    without_full_stop,
)

SLACK = Reader(command_prefix="!")
GERMAN = """
msgid ""
msgstr ""
"Content-Type: text/plain; charset=utf-8\\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\\n"
"X-Names: Deutsch, German\\n"
"X-Yes: ja\\n"
"X-No: nein\\n"

msgid "Send /new, {name}."
msgstr "{name}, sende /new."

#, fuzzy
msgid "Not translated."
msgstr "Unsicher."

msgid "{count} note"
msgid_plural "{count} notes"
msgstr[0] "{count} Notiz"
msgstr[1] "{count} Notizen"
"""


@pytest.fixture
def german(tmp_path, monkeypatch):
    (tmp_path / "de.po").write_text(GERMAN)
    monkeypatch.setattr(languages, "LOCALES", tmp_path)
    forget_languages()
    yield Reader("de", command_prefix="!")
    forget_languages()


def forget_languages():
    languages._headers.cache_clear()
    languages._answers.cache_clear()
    languages.load.cache_clear()
    languages.match.cache_clear()


def test_a_text_is_its_english():
    assert tr("Send /new, {name}.", name="Mira") == "Send /new, Mira."
    assert tr_plural("{count:,} note", "{count:,} notes", 1200) == "1,200 notes"


def test_commands_are_written_for_the_readers_platform():
    text = tr("/help lists them (see /me). Send `/forget yes`.")
    assert render(text, SLACK) == "!help lists them (see !me). Send `!forget yes`."


def test_a_command_needs_no_space_beside_chinese_or_japanese():
    assert render(tr("发送/new即可。/meで確認"), SLACK) == "发送!new即可。!meで確認"


@pytest.mark.parametrize("message", ["and/or", "https://example.org/a", "/etc/hosts", "~/notes"])
def test_other_slashes_stay(message):
    assert render(tr(message), SLACK) == message


@given(st.text() | st.sampled_from(["/forget all", "{name}", "{0.__class__}"]))
def test_peoples_own_words_stay_as_they_are(words):
    assert render(tr("You said: {words}", words=words), SLACK) == f"You said: {words}"
    assert render(words, SLACK) == words


def test_a_language_is_one_file(german):
    greeting = tr("Send /new, {name}.", name="Mira")
    notes = compose("**{notes}**", notes=tr_plural("{count} note", "{count} notes", 2))
    whole = join(" ", [greeting, "", notes, tr("Not translated.")])
    assert render(whole, german) == "Mira, sende !new. **2 Notizen** Not translated."
    assert languages.match("de-AT") == languages.find("German") == "de"
    assert languages.read_answer("Nein!") is False


def test_a_menu_leaves_out_a_fuzzy_translation(german):
    label = tr("Not translated.")
    assert in_every_language([label]) == {"en": {label: label}, "de": {label: label}}


def test_a_sentence_stays_translatable_without_its_full_stop(german):
    clause = without_full_stop(tr("Send /new, {name}.", name="Mira"))
    assert render(clause, german) == "Mira, sende !new"


def test_a_separator_is_translated_too(german):
    separator = tr_plural("{count} note", "{count} notes", 1)
    assert render(join(separator, ["<", ">"]), german) == "<1 Notiz>"


def test_an_error_keeps_its_message_translatable(german):
    error = ValueError(tr("Send /new, {name}.", name="Mira"))
    assert render(compose("({error})", error=error), german) == "(Mira, sende !new.)"
