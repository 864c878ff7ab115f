"""Writes the bot's own words for the operator at the command line, in their language.

JSON reports and logs do not pass through here, and so stay in English.
"""

import os
from typing import TextIO

from common import languages
from common.i18n import Reader, render

_LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")  # in gettext's order

_reader = Reader()


def choose_language(setting: str = languages.AUTO) -> None:
    """Write in the language of `display.language` from now on, or for `auto` in the locale's."""
    global _reader
    _reader = Reader(_language_of_locale() if setting == languages.AUTO else setting)


def language() -> str:
    """Return the language that the operator reads."""
    return _reader.language


def localize(text: str) -> str:
    """Return a text as the operator reads it."""
    return render(text, _reader)


def say(text: str, *, end: str = "\n", file: TextIO | None = None, flush: bool = False) -> None:
    """Print a text as the operator reads it."""
    print(localize(text), end=end, file=file, flush=flush)


def _language_of_locale() -> str:
    tags = next(filter(None, map(os.environ.get, _LOCALE_VARIABLES)), "")
    return next(filter(None, map(languages.match, tags.split(":"))), languages.ENGLISH)
