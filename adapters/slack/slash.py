"""Tells a command from a question in what follows `/rapport`, and says how to answer each."""

import difflib
import re
import time
import unicodedata
from collections.abc import Sequence

from adapters.commands import find_item, typed_command
from adapters.errors import Refused
from adapters.messages import Command, MenuItem, Target
from adapters.slack import SLASH_COMMAND, content
from adapters.slack.payloads import RawMessage
from common.i18n import tr

ASK = "ask"  # a message shortcut's callback id, and the word that marks what follows as a question
EPHEMERAL_SECONDS = 120  # Slack drops an ephemeral message for somebody who has gone meanwhile
_TYPO_LIKENESS = 0.82  # takes `froget` for `forget`, but not `remind` for `reminders`
# A word with no space after it, as in `forget: my address`, or as Chinese and Japanese are written.
_RUN_ON_WORD = re.compile(r"([a-z]+)(?:[:,]|[^\x00-\x7f])")


def read_command(markup: str, menu: Sequence[MenuItem]) -> Command | None:
    """Return the command that follows `/rapport`, or None if it is a question.

    A question is shown to the channel, so whatever may be a mistyped command counts as one.
    """
    typed = content.text_with_ids(markup)
    if not typed:
        return Command("help")
    if marked := typed_command(typed, menu, unknown=True):
        return marked
    command = typed_command(f"/{typed}", menu, unknown=True)
    if command is None:
        return Command("help") if _runs_on_from_command(typed, menu) else None
    if not command.arguments:
        return command
    if item := find_item(command.name, menu):
        # "stop please" and "help forget" are commands, but "why is the sky blue?" is none.
        has_spare_word = command.arguments.isalpha() and command.arguments.isascii()
        return command if item.arguments or has_spare_word else None
    take_arguments = [item.name for item in menu if item.arguments]
    is_typo = difflib.get_close_matches(command.name, take_arguments, cutoff=_TYPO_LIKENESS)
    return command if is_typo else None


def _runs_on_from_command(typed: str, menu: Sequence[MenuItem]) -> bool:
    """Return whether a text may be a command and its arguments, with no space between them."""
    word = _RUN_ON_WORD.match(unicodedata.normalize("NFKC", typed).lower().lstrip("/!"))
    item = find_item(word[1], menu) if word else None
    return bool(item and item.arguments)


def question_in(text: str) -> str:
    """Return a question without the `ask` that may stand before it."""
    first_word, _, rest = text.partition(" ")
    return rest if first_word.lower() == ASK and rest else text


def is_echo(raw: RawMessage, menu: Sequence[MenuItem]) -> bool:
    """Return whether a message is Slack's own copy of a `/rapport QUESTION`."""
    first_word, _, rest = raw.get("text", "").partition(" ")
    return first_word == SLASH_COMMAND and read_command(rest, menu) is None


def new_reply_token() -> str:
    """Return what `Message.reply_token` holds for an ephemeral command: when it was given."""
    return str(int(time.time()))


def ephemeral_recipient(target: Target) -> str:
    """Return who is to be shown an ephemeral reply. Raises Refused if they may well miss it."""
    given_at = int(target.reply_token or 0)
    if target.recipient is None or time.time() > given_at + EPHEMERAL_SECONDS:
        raise Refused(tr("It is too late to answer the command in its place"))
    return target.recipient.id
