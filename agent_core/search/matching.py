"""Exactly what contains some words, for forgetting them. Nothing is ranked or left out."""

from agent_core.archive import messages, search_index
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.words import sought, split, stem, telling, unspaced

_LOOKUPS = 8  # enough to narrow the field; `contains` has the last word


def matching(tx: Tx, audience: Audience, words: str) -> list[ArchivedMessage]:
    """Every readable message that contains all the words, oldest first."""
    wanted = sorted(set(split(words)), key=lambda word: (not telling(word), -len(word)))
    terms = [term for word in wanted for term in sought(word)][:_LOOKUPS]
    if not terms:
        return []
    ids = set.intersection(*(set(search_index.lookup(tx, audience, [term])) for term in terms))
    found = messages.by_ids(tx, audience, sorted(ids))
    return [message for message in found if contains(message.text, words)]


def contains(text: str, words: str) -> bool:
    """Whether each word is in the text, in any order, whatever its case, accents or number."""
    wanted, present = set(split(words)), set(split(text))
    return bool(wanted) and all(any(_same(word, other) for other in present) for word in wanted)


def _same(word: str, other: str) -> bool:
    if unspaced(word):
        return word in other
    # Stricter than a search, since this deletes: `universe` and `university` share a stem.
    short, long = sorted((word, other), key=len)
    inflected = (short, short + "s", short + "es", short[:-1] + "ies")
    return long in inflected and stem(word) == stem(other)
