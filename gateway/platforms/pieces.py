"""Recognises the pieces of one message: the pictures of an album, or a paste that was split."""

from adapters.messages import Message

MAX_GAP = 5  # seconds between the sending of two pieces


def continues(last: Message, message: Message) -> bool:
    """Say whether a message is the rest of the last one, or the question that goes with it."""
    if last.album and last.album == message.album:
        return True
    follows_soon = last.expects_more and message.sent_at - last.sent_at <= MAX_GAP
    return follows_soon and (message.addressed or not (last.album or message.album))
