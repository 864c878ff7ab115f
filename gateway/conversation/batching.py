"""Which letters are handled next, and together."""

import time

from adapters.messages import Message
from gateway.queues.items import Incoming
from gateway.queues.mail import Attempt, Contents, Letter

MAX_BATCH = 30
PIECE_GAP = 5  # seconds between the sending of two pieces
_WORDS = ("ask", "overhear", "fragment")


def _words(letter: Letter) -> Incoming | None:
    item = letter.item
    if isinstance(item, Incoming) and item.kind in _WORDS and not item.message.command:
        return item
    return None


def is_question(letter: Letter) -> bool:
    item = _words(letter)
    return item is not None and item.kind == "ask"


def continues(last: Message, message: Message) -> bool:
    """Whether this is the rest of an album or split paste, or the question that goes with it."""
    if last.album and last.album == message.album:
        return True
    soon = last.expects_more and message.sent_at - last.sent_at <= PIECE_GAP
    return soon and (message.addressed or not (last.album or message.album))


def together(letters: list[Letter]) -> list[Letter]:
    """The first letter with its sender's next ones, and the rest of an album or split paste."""
    batch, last, unbroken = letters[:1], _words(letters[0]), True
    if last is None:
        return batch
    for letter in letters[1:]:
        item = letter.item
        if not isinstance(item, Incoming) or item.message.sender.id != last.message.sender.id:
            unbroken = False
            continue
        follows_on = unbroken and item.kind == last.kind == "ask"
        if not _words(letter) or not (follows_on or continues(last.message, item.message)):
            break
        batch.append(letter)
        last = item
    return batch[:MAX_BATCH]


def awaits_more(batch: list[Letter]) -> bool:
    last = _words(batch[-1])
    return bool(last and last.message.expects_more and len(batch) < MAX_BATCH)


def _needs_no_model(letter: Letter) -> bool:
    item = letter.item
    return isinstance(item, Incoming) and (item.kind == "reminder" or bool(item.message.command))


def next_up(contents: Contents) -> tuple[list[Letter], Attempt | None] | float:
    """A batch and its attempt so far, or else the seconds until there is one.

    While a turn waits for the model, plain reminders go past it. So do commands: one of them
    may be the cure.
    """
    letters, attempts = contents.letters, contents.attempts
    waits = []
    for index, letter in enumerate(letters):
        if index and not _needs_no_model(letter):
            continue
        attempt = attempts.get(letter.id)
        if attempt is None:
            return ([letter] if index else together(letters)), None
        if (wait := attempt.retry_at - time.time()) <= 0:
            return [each for each in letters if each.id in attempt.letters], attempt
        waits.append(wait)
    return min(waits)
