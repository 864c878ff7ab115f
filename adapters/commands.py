"""Tells a typed command from text that merely starts like one, and who may see a command."""

import re
import unicodedata
from collections.abc import Sequence

from adapters.messages import Command, MenuItem
from common.i18n import tr

# What somebody asks by choosing a message's "Ask about this".
ASK_ABOUT_MESSAGE = tr("Explain this message or, if it asks something, answer it.")

_FIRST_WORD_AND_REST = re.compile(r"(\S+)\s*(.*)", re.DOTALL)
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,31}")


def typed_command(
    text: str, menu: Sequence[MenuItem], prefixes: str = "/!", *, unknown: bool = False
) -> Command | None:
    """Return the command in a text such as `/new` or `!personality pirate`, if there is one.

    An alias keeps the name that was typed. The full-width forms that a Chinese or Japanese
    keyboard gives count too. With `unknown`, any `/word` counts, so that a typo can be pointed
    out. `!wow` never does.
    """
    words = _FIRST_WORD_AND_REST.fullmatch(text.strip())
    if words is None:
        return None
    first_word, arguments = words.groups()
    head = _half_width(first_word)
    prefix = head[0]
    name = head[1:].lower()
    if prefix not in prefixes or not _NAME.fullmatch(name):
        return None
    if head != first_word:  # the keyboard was still set that way for a `yes` or an id
        arguments = _half_width(arguments)
    may_be_typo = unknown and prefix == "/"
    if find_item(name, menu) or may_be_typo:
        return Command(name, arguments)
    return None


def find_item(name: str, menu: Sequence[MenuItem]) -> MenuItem | None:
    """Return the command with this name or alias."""
    return next((item for item in menu if name == item.name or name in item.aliases), None)


def is_ephemeral(command: Command, menu: Sequence[MenuItem]) -> bool:
    """Return whether a command that is given unseen in a group should be answered unseen."""
    item = find_item(command.name, menu)
    if item is None:  # a slip of the keyboard, which may hold anything
        return True
    words = command.arguments.lower().split()
    return item.ephemeral and not any(word in item.public_with for word in words)


def _half_width(text: str) -> str:
    """Return full-width Latin letters, digits and signs as ASCII. Any other text stays as it is."""
    normalized = unicodedata.normalize("NFKC", text)
    return normalized if normalized.isascii() else text
