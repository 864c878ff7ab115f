"""The languages that Rapport writes in: English, and one for each `locales/CODE.po`.

A file's messages are read when somebody first needs them. Its header, which has the language's
names and its words for yes and no, is read by itself, and so are the few messages of a menu.
"""

import functools
import gettext
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

LOCALES = Path(__file__).with_name("locales")
ENGLISH = "en"
AUTO = "auto"  # in place of a language: none is chosen

_ENGLISH_HEADER = {
    "X-Names": "English",
    "X-Yes": "yes, y, ok, okay, sure, approve, go ahead",
    "X-No": "no, n, nope, deny, cancel",
}


@dataclass(frozen=True)
class Catalogue:
    """One language's translations.

    Attributes:
        forms: Each English message's translation, with one form for each kind of plural.
        choose_form: Gives the index of the form for a count.
    """

    forms: Mapping[str, list[str]]
    choose_form: Callable[[int], int]

    def translate(self, message: str) -> str:
        return self.forms.get(message, [message])[0]

    def translate_plural(self, singular: str, plural: str, count: int) -> str:
        if singular in self.forms:
            return self.forms[singular][self.choose_form(count)]
        return singular if count == 1 else plural


def available() -> list[str]:
    """Return the code of each language, English first."""
    return list(_headers())


def name_of(language: str) -> str:
    """Return what a language calls itself."""
    return _list_in(_headers()[language], "X-Names")[0]


@functools.lru_cache(maxsize=256)
def match(tag: str) -> str | None:
    """Return the language nearest to a tag such as `zh-Hans`, `ja-JP` or `ja_JP.UTF-8`, if any."""
    subtags = re.split("[-_]", re.split("[.@]", tag.lower())[0])
    codes = {code.lower(): code for code in available()}
    for length in range(len(subtags), 0, -1):
        if code := codes.get("_".join(subtags[:length])):
            return code
    # Another region's variety is still nearer than English.
    return next((code for code in codes.values() if code.partition("_")[0] == subtags[0]), None)


def find(typed: str) -> str | None:
    """Return the language that somebody means by a tag or a name, if there is one."""
    wanted = _fold(typed)
    for language, header in _headers().items():
        if wanted in map(_fold, _list_in(header, "X-Names")):
            return language
    return match(wanted)


def read_answer(text: str) -> bool | None:
    """Return whether a message is a bare yes or no in any language, or None if it is neither."""
    return _answers().get(_fold(text).strip(" .!/。"))


def look_up(language: str, messages: Iterable[str]) -> dict[str, str]:
    """Return the translations of a few one-line messages, without parsing all the others."""
    if language == ENGLISH:
        return {}
    wanted = {f"msgid {json.dumps(message, ensure_ascii=False)}\n" for message in messages}
    found = {}
    with _open(language) as file:
        previous = ""  # it has an entry's flags, such as fuzzy
        for line in file:
            if line in wanted:
                entry = next(_read_entries(itertools.chain([previous, line], file)))
                if entry.is_usable:
                    found[entry.message] = entry.forms[0]
            previous = line if line.startswith("#") else ""
    return found


@functools.cache
def load(language: str) -> Catalogue:
    """Return a language's translations. Those that are empty or marked fuzzy are left out."""
    if language == ENGLISH or language not in _headers():
        return Catalogue({}, choose_form=lambda count: 0)
    with _open(language) as file:
        forms = {entry.message: entry.forms for entry in _read_entries(file) if entry.is_usable}
    formula = _headers()[language]["Plural-Forms"].partition("plural=")[2].rstrip("; ")
    return Catalogue(forms, choose_form=gettext.c2py(formula))


@functools.cache
def _headers() -> dict[str, dict[str, str]]:
    headers = {ENGLISH: _ENGLISH_HEADER}
    for path in sorted(LOCALES.glob("*.po")):
        with _open(path.stem) as file:
            lines = next(_read_entries(file)).forms[0].splitlines()
        fields = [line.partition(":") for line in lines]
        headers[path.stem] = {name: value.strip() for name, _, value in fields}
    return headers


@functools.cache
def _answers() -> dict[str, bool]:
    return {
        word: answer
        for header in _headers().values()
        for field, answer in (("X-Yes", True), ("X-No", False))
        for word in _list_in(header, field)
    }


def _open(language: str) -> TextIO:
    return (LOCALES / f"{language}.po").open(encoding="utf-8")


def _list_in(header: Mapping[str, str], field: str) -> list[str]:
    return [word.strip() for word in header[field].split(",")]


def _fold(text: str) -> str:
    """A Chinese or Japanese keyboard types letters, spaces and marks at full width."""
    return unicodedata.normalize("NFKC", text).strip().lower()


@dataclass(frozen=True)
class _Entry:
    message: str
    forms: list[str]
    is_usable: bool


def _read_entries(lines: Iterable[str]) -> Iterator[_Entry]:
    """Yield the entries of a PO file, which blank lines separate.

    Babel can do this too, but every bot translates its menus as it starts, and Babel would then
    hold up the start and stay in memory.
    """
    strings: dict[str, str] = {}  # by keyword, such as `msgid` or `msgstr[0]`
    keyword = ""
    is_fuzzy = False
    for line in map(str.strip, itertools.chain(lines, [""])):
        if line.startswith("#"):
            is_fuzzy |= line.startswith("#,") and "fuzzy" in line
        elif line.startswith('"'):
            strings[keyword] += json.loads(line)
        elif line:
            keyword, _, quoted = line.partition(" ")
            strings[keyword] = json.loads(quoted)
        else:
            if strings:
                forms = [text for name, text in strings.items() if name.startswith("msgstr")]
                yield _Entry(strings["msgid"], forms, is_usable=all(forms) and not is_fuzzy)
            strings = {}
            is_fuzzy = False
