"""Gives the commands' texts in each language that a Discord app can be set to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import discord

from common import languages
from common.i18n import Text, in_every_language

CommandJson = Mapping[str, Any]

_MAX_LENGTHS = {"name": 32, "description": 100}


def localize(commands: Sequence[CommandJson]) -> list[CommandJson]:
    """Return the commands with localizations for each name and description that is a `tr` text."""
    wordings = in_every_language(list(_texts_in(commands)))
    matches = {locale.value: languages.match(locale.value) for locale in discord.Locale}
    by_locale = {locale: wordings[language] for locale, language in matches.items() if language}
    return [_localized(command, by_locale) for command in commands]


def _texts_in(entries: Sequence[CommandJson]) -> Iterator[str]:
    for entry in entries:
        yield from _translatable_fields(entry).values()
        yield from _texts_in(entry.get("options", ()))


def _translatable_fields(entry: CommandJson) -> dict[str, str]:
    return {field: entry[field] for field in _MAX_LENGTHS if isinstance(entry.get(field), Text)}


def _localized(entry: CommandJson, by_locale: Mapping[str, Mapping[str, str]]) -> CommandJson:
    """Localize a command or an option, and cut its texts to the lengths that Discord takes."""
    localized = dict(entry)
    for field, limit in _MAX_LENGTHS.items():
        if field in entry:
            localized[field] = entry[field][:limit]
    for field, text in _translatable_fields(entry).items():
        localized[f"{field}_localizations"] = {
            locale: wordings[text][: _MAX_LENGTHS[field]]
            for locale, wordings in by_locale.items()
            if wordings[text] != text
        }
    if "options" in entry:
        localized["options"] = [_localized(option, by_locale) for option in entry["options"]]
    return localized
