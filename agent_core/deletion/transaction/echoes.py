"""Strikes deleted words from the bot's other answers, which would otherwise bring them back."""

import re
from collections.abc import Sequence

from agent_core.archive import unscoped
from agent_core.archive.messages import ArchivedMessage
from agent_core.deletion.transaction import Deletion
from agent_core.words import is_content_word, lookup_terms, split

_MESSAGES_PER_PLACE = 20_000  # every other write waits while they are read
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)


def strike_from_places(deletion: Deletion, gone: Sequence[ArchivedMessage]) -> None:
    """Strike the words of deleted messages from the newest answers in their places."""
    for place in {message.place for message in gone}:
        gone_here = [message for message in gone if message.place == place]
        remaining = unscoped.newest_messages_in_place(deletion.tx, place, _MESSAGES_PER_PLACE)
        strike(deletion, gone_here, remaining)


def strike(
    deletion: Deletion, gone: Sequence[ArchivedMessage], remaining: Sequence[ArchivedMessage]
) -> None:
    """Replace by "…" each sentence of the remaining answers that has a word from `gone`.

    A word does not count if a person's remaining message has it, or the bot had used it before.
    """
    first_used = _first_uses(gone)
    suspects = []
    for message in remaining:
        if not first_used:
            return
        shared_terms = _terms_of(message) & first_used.keys()
        for term in shared_terms:
            if message.role == "user" or message.id < first_used[term]:
                del first_used[term]
        if shared_terms and message.role == "assistant":
            suspects.append(message)

    def keep_or_strike(sentence: re.Match[str]) -> str:
        return "…" if _terms(sentence[0]) & first_used.keys() else sentence[0]

    for answer in suspects:
        text = _SENTENCE.sub(keep_or_strike, answer.text)
        if text != answer.text:
            deletion.reword(answer, text)


def _first_uses(gone: Sequence[ArchivedMessage]) -> dict[str, int]:
    """Return each term of the people's deleted messages, with the id of the first to have it."""
    first_used: dict[str, int] = {}
    for message in sorted(gone):
        if message.role == "user":
            for term in _terms_of(message):
                first_used.setdefault(term, message.id)
    return first_used


def _terms_of(message: ArchivedMessage) -> set[str]:
    return _terms(f"{message.name} {message.text}")


def _terms(text: str) -> set[str]:
    terms: set[str] = set()
    for word in set(split(text)):
        if is_content_word(word):
            terms.update(lookup_terms(word))
    return terms
