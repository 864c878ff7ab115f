"""Recognises the pieces of one thought: an album, a split paste, or a question and a forward."""

import re
from dataclasses import replace

from adapters.messages import Message, Quote
from adapters.recent import Recent

MAX_GAP = 5  # seconds between the sending of two pieces
# For a piece that its app does not mark as one. Telegram's times are whole seconds.
UNMARKED_GAP = 2

_REMEMBER_SECONDS = 60
# What is kept of a run of forwards. It is more than a turn takes, which says when it cuts.
_MAX_QUOTED = 100_000
_MAX_FILES = 30
_BARE_LINK = re.compile(r"https?://\S+")


def continues(last: Message, message: Message) -> bool:
    """Say whether a message is the rest of the last one, or the question that goes with it."""
    if last.album and last.album == message.album:
        return True
    if last.calls_bot and message.calls_bot and _goes_with(last, message):
        return True
    follows_soon = last.expects_more and message.sent_at - last.sent_at <= MAX_GAP
    return follows_soon and (message.addressed or not (last.album or message.album))


class GroupThoughts:
    """Keeps a thought whole in a group, where only one of its messages mentions the bot."""

    def __init__(self) -> None:
        self._latest: Recent[tuple[str, str], Message] = Recent(_REMEMBER_SECONDS)

    def join(self, message: Message) -> Message:
        """Return a message addressed like the question before it, or quoting what led up to it."""
        if message.chat.direct or message.command:
            return message
        writer = _writer_of(message)
        last = self._latest.get(writer)
        if last and _goes_with(last, message):
            if last.calls_bot and not message.calls_bot:
                message = _addressed_like(last, message) if _is_rest(last, message) else message
            elif message.calls_bot and _leads_up(last):
                message = _quoting(last, message)
            elif _leads_up(last) and _leads_up(message):
                self._latest[writer] = _merged(last, message)
                return message
        if message.calls_bot or _is_material(message):
            self._latest[writer] = message
        else:
            self._latest.discard(writer)
        return message


def _writer_of(message: Message) -> tuple[str, str]:
    """Return who typed a message, and where. That is not the thread which it opens."""
    typed_in = replace(message.chat, thread="") if message.opens_thread else message.chat
    return (typed_in.conversation, message.sender.account)


def _goes_with(last: Message, message: Message) -> bool:
    is_soon = 0 <= message.sent_at - last.sent_at <= UNMARKED_GAP
    return is_soon and (_is_material(last) or _is_material(message))


def _is_material(message: Message) -> bool:
    """Say whether a message is something to ask about, which apps send apart from the question."""
    if message.forwarded or message.may_be_cut or message.attachments:
        return True
    return _BARE_LINK.fullmatch(message.text) is not None


def _leads_up(message: Message) -> bool:
    """A piece that expects more is left out, since it waits in the inbox for the question."""
    return _is_material(message) and not (message.addressed or message.expects_more)


def _is_rest(last: Message, message: Message) -> bool:
    """Say whether a message with no mention belongs to a question, and is not talk among people."""
    if message.to_somebody_else and not message.forwarded:
        return False
    return last.may_be_cut or _is_material(message)


def _addressed_like(question: Message, message: Message) -> Message:
    return replace(
        message,
        chat=question.chat,
        addressed=True,
        opens_thread=question.opens_thread,
        only_by_thread=False,
        to_somebody_else=False,
    )


def _quoting(earlier: Message, question: Message) -> Message:
    return question if question.reply_to else replace(question, reply_to=_as_quote(earlier))


def _as_quote(message: Message) -> Quote:
    own = Quote(message.id, message.sender, message.text, attachments=message.attachments)
    # A platform may give what was forwarded as a quote, and not as the message's text.
    shared = message.reply_to if message.forwarded else None
    if shared is None:
        return own
    return _joined(own, shared) if own.text or own.attachments else shared


def _merged(first: Message, second: Message) -> Message:
    both = _joined(_as_quote(first), _as_quote(second))
    return replace(second, text=both.text, reply_to=None, attachments=both.attachments)


def _joined(first: Quote, second: Quote) -> Quote:
    text = f"{first.text}\n\n{second.text}".strip()[:_MAX_QUOTED]
    attachments = (first.attachments + second.attachments)[:_MAX_FILES]
    return replace(first, text=text, attachments=attachments)
