"""Strikes deleted words from the bot's other answers, which would otherwise bring them back."""

import re
from collections.abc import Collection, Mapping, Sequence

from agent_core.archive import sources, unscoped
from agent_core.archive.messages import ArchivedMessage
from agent_core.deletion.transaction import Deletion
from agent_core.text import SENTENCE
from agent_core.words import is_content_word, lookup_terms, split
from common.ids import SessionId

_MESSAGES_PER_PLACE = 20_000  # every other write waits while they are read


def strike_from_places(deletion: Deletion, gone: Sequence[ArchivedMessage]) -> None:
    """Strike the words of deleted messages from the newest answers in their places."""
    for place in {message.place for message in gone}:
        gone_here = [message for message in gone if message.place == place]
        remaining = unscoped.newest_messages_in_place(deletion.tx, place, _MESSAGES_PER_PLACE)
        strike(deletion, gone_here, remaining)


def strike(
    deletion: Deletion, gone: Sequence[ArchivedMessage], remaining: Sequence[ArchivedMessage]
) -> None:
    """Replace by "…" each sentence of an answer that has a word from `gone`.

    It looks among the remaining messages, and in every session that was given a deleted one.
    """
    tx = deletion.tx
    terms = _terms_only_from(_first_uses(gone), remaining)
    if not terms:
        return
    suspects = [*gone, *_strike_terms(deletion, terms, remaining)]
    given_to = sources.sessions_given(tx, "summary", list({message.session for message in gone}))
    visited: set[SessionId] = set()
    # An answer that repeated the words may itself have been recalled, in yet another chat.
    while suspects:
        given_to |= sources.sessions_given(tx, "message", [str(old.id) for old in suspects])
        suspects = []
        for session in given_to - visited:
            there = unscoped.messages_in_session(tx, session)
            suspects += _strike_terms(deletion, _terms_only_from(terms, there), there)
        visited |= given_to


def _terms_only_from(
    first_used: Mapping[str, int], remaining: Sequence[ArchivedMessage]
) -> dict[str, int]:
    """Leave out each term that a person's remaining message has, or the bot had used before."""
    kept = dict(first_used)
    for message in remaining:
        if not kept:
            break
        for term in _terms_of(message) & kept.keys():
            if message.role == "user" or message.id < kept[term]:
                del kept[term]
    return kept


def _strike_terms(
    deletion: Deletion, terms: Collection[str], among: Sequence[ArchivedMessage]
) -> list[ArchivedMessage]:
    """Strike the sentences with any of the terms, and return the answers that had one."""

    def keep_or_strike(sentence: re.Match[str]) -> str:
        return sentence[0] if _terms(sentence[0]).isdisjoint(terms) else "…"

    struck = []
    for message in among:
        if message.role == "assistant":
            text = SENTENCE.sub(keep_or_strike, message.text)
            if text != message.text:
                deletion.reword(message, text)
                struck.append(message)
    return struck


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
