"""The catalogue of all text that Rapport shows to people.

Mark a message with `tr`. The result is an ordinary English string that also remembers how it was
made, so `render` can write it again for whoever reads it, just before it is sent:

    text = tr("Send `/forget yes` to remove {count} notes.", count=3)
    render(text, Reader(command_prefix="!"))  # Send `!forget yes` to remove 3 notes.

An f-string or `+` gives a plain string, which can no longer be rendered. Use `join`, or pass one
text as a value of another. `make messages` collects the marked messages in `locales/messages.pot`.
"""

import functools
import gettext
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

LOCALES = Path(__file__).with_name("locales")

# The slash of `/forget`, but not those of `and/or`, `https://` or `/etc/hosts`.
_COMMAND_SLASH = re.compile(r"(?<![\w/:.~}>])/(?=[a-z]+\b(?!/))", re.ASCII)


@dataclass(frozen=True, slots=True)
class Reader:
    """How one person needs a message written."""

    language: str = "en"
    command_prefix: str = "/"  # what a typed command starts with on their platform


DEFAULT_READER = Reader()


class Text(str):
    """A message in English, which `render` can write again for another reader."""

    write_for: Callable[[Reader], str]


def tr(message: str, /, **values: object) -> Text:
    """Mark a message for translation, and fill in its `{name}` placeholders."""

    def write_for(reader: Reader) -> str:
        template = _translations(reader.language).gettext(message)
        return _fill(template, values, reader)

    return _text(write_for)


def tr_plural(singular: str, plural: str, count: int, /, **values: object) -> Text:
    """Mark a message whose form depends on a number, which fills in `{count}`."""

    def write_for(reader: Reader) -> str:
        template = _translations(reader.language).ngettext(singular, plural, count)
        return _fill(template, {"count": count, **values}, reader)

    return _text(write_for)


def join(separator: str, parts: Iterable[str]) -> Text:
    """Join the parts that are not empty, and keep each one translatable."""
    kept = [part for part in parts if part]
    return _text(lambda reader: separator.join(render(part, reader) for part in kept))


def compose(layout: str, /, **values: object) -> Text:
    """Lay out texts in a pattern that has no words to translate, such as `**{title}**`."""
    return _text(lambda reader: _fill(layout, values, reader))


def error_text(error: BaseException) -> str:
    """Return an exception's message, still translatable if it was made with `tr`."""
    message = error.args[0] if error.args else None
    return message if isinstance(message, Text) else str(error)


def render(text: str, reader: Reader) -> str:
    """Write a text for its reader. A plain string, such as somebody's own words, is unchanged."""
    return text.write_for(reader) if isinstance(text, Text) else text


def _text(write_for: Callable[[Reader], str]) -> Text:
    text = Text(write_for(DEFAULT_READER))
    text.write_for = write_for
    return text


def _fill(template: str, values: dict[str, object], reader: Reader) -> str:
    # Commands are rewritten before the values go in, since those may be people's own words.
    template = _COMMAND_SLASH.sub(lambda _: reader.command_prefix, template)
    rendered = {name: _render_value(value, reader) for name, value in values.items()}
    return template.format_map(rendered)


def _render_value(value: object, reader: Reader) -> object:
    if isinstance(value, BaseException):
        value = error_text(value)
    return render(value, reader) if isinstance(value, str) else value


@functools.cache
def _translations(language: str) -> gettext.NullTranslations:
    """Load `locales/LANGUAGE.po`. Without such a file, messages stay in English."""
    path = {file.stem: file for file in LOCALES.glob("*.po")}.get(language)
    if path is None:
        return gettext.NullTranslations()

    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with path.open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)
