"""The catalogue of all text that Rapport shows to people.

Mark a message with `tr`. The result is an ordinary English string that also remembers how it was
made, so `render` can write it again for whoever reads it, just before it is sent:

    text = tr("Send `/forget yes` to remove {count} notes.", count=3)
    render(text, Reader(command_prefix="!"))  # Send `!forget yes` to remove 3 notes.

An f-string or `+` gives a plain string, which can no longer be rendered. Use `join`, or pass one
text as a value of another. `make messages` collects the marked messages in `locales/messages.pot`,
and `languages.py` reads their translations.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from common import languages

# The slash of `/forget`, but not those of `and/or`, `https://` or `/etc/hosts`. Only ASCII
# counts as a word's letters, since Chinese and Japanese put no space around a command.
_COMMAND_SLASH = re.compile(r"(?<![\w/:.~}>])/(?=[a-z]+\b(?!/))", re.ASCII)


@dataclass(frozen=True, slots=True)
class Reader:
    """How one person needs a message written."""

    language: str = languages.ENGLISH
    command_prefix: str = "/"  # what a typed command starts with on their platform


DEFAULT_READER = Reader()


class Text(str):
    """A message in English, which `render` can write again for another reader."""

    write_for: Callable[[Reader], str]


def tr(message: str, /, **values: object) -> Text:
    """Mark a message for translation, and fill in its `{name}` placeholders."""

    def write_for(reader: Reader) -> str:
        template = languages.load(reader.language).translate(message)
        return _fill(template, values, reader)

    return for_reader(write_for)


def tr_plural(singular: str, plural: str, count: int, /, **values: object) -> Text:
    """Mark a message whose form depends on a number, which fills in `{count}`."""

    def write_for(reader: Reader) -> str:
        template = languages.load(reader.language).translate_plural(singular, plural, count)
        return _fill(template, {"count": count, **values}, reader)

    return for_reader(write_for)


def join(separator: str, parts: Iterable[str]) -> Text:
    """Join the parts that are not empty, and keep each one translatable."""
    kept = [part for part in parts if part]

    def write_for(reader: Reader) -> str:
        return render(separator, reader).join(render(part, reader) for part in kept)

    return for_reader(write_for)


def compose(layout: str, /, **values: object) -> Text:
    """Lay out texts in a pattern that has no words to translate, such as `**{title}**`."""
    return for_reader(lambda reader: _fill(layout, values, reader))


def in_language(text: str, language: str) -> Text:
    """Return a text that is in one language, whoever reads it."""
    return for_reader(lambda reader: render(text, replace(reader, language=language)))


def with_default(text: str, language: str) -> Text:
    """Return a text that is in this language, and not in English, until it is rendered."""
    written = Text(render(text, Reader(language)))
    written.write_for = lambda reader: render(text, reader)
    return written


def in_every_language(labels: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return each label's wording in each language, as a menu needs. This loads no language.

    A label is a whole `tr` message of one line, with no placeholders.
    """
    english = {label: str(render(label, DEFAULT_READER)) for label in labels}
    wordings = {}
    for language in languages.available():
        found = languages.look_up(language, english.values())
        wordings[language] = {label: found.get(text, text) for label, text in english.items()}
    return wordings


def with_command_prefix(text: str, prefix: str) -> str:
    """Return the bot's own words with each `/command` as it is typed where `prefix` starts one."""
    return _COMMAND_SLASH.sub(lambda _: prefix, text)


def error_text(error: BaseException) -> str:
    """Return an exception's message, still translatable if it was made with `tr`."""
    message = error.args[0] if error.args else None
    return message if isinstance(message, Text) else str(error)


def without_full_stop(text: str) -> Text:
    """Return a sentence as a clause, for a message that gives it an ending of its own."""
    return for_reader(lambda reader: render(text, reader).rstrip(".。"))


def render(text: str, reader: Reader) -> str:
    """Write a text for its reader. A plain string, such as somebody's own words, is unchanged."""
    return text.write_for(reader) if isinstance(text, Text) else text


def for_reader(write_for: Callable[[Reader], str]) -> Text:
    """Return a text that a function writes, where `join` and `compose` cannot lay it out."""
    text = Text(write_for(DEFAULT_READER))
    text.write_for = write_for
    return text


def _fill(template: str, values: dict[str, object], reader: Reader) -> str:
    # Commands are rewritten before the values go in, since those may be people's own words.
    template = with_command_prefix(template, reader.command_prefix)
    rendered = {name: _render_value(value, reader) for name, value in values.items()}
    return template.format_map(rendered)


def _render_value(value: object, reader: Reader) -> object:
    if isinstance(value, BaseException):
        value = error_text(value)
    return render(value, reader) if isinstance(value, str) else value
