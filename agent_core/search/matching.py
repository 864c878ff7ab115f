"""Finds exactly what contains some words, so that it can be deleted.

Unlike a search, this ranks nothing and leaves nothing out.
"""

import functools
import string

from agent_core.archive import messages, search_index
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.words import is_content_word, is_unspaced, lookup_terms, split, stem

_MAX_LOOKUPS = 8  # enough to leave few candidates, which `contains` then checks


def matching(tx: Tx, audience: Audience, words: str) -> list[ArchivedMessage]:
    """Return every readable message that contains all the words, oldest first."""
    terms = _most_selective_terms(words)
    if not terms:
        return []
    # One lookup for each term, since on PostgreSQL a huge message's terms lie in several rows.
    ids_by_term = [set(search_index.lookup(tx, audience, [term])) for term in terms]
    candidates = messages.by_ids(tx, audience, sorted(set.intersection(*ids_by_term)))
    return [message for message in tx.paced(candidates) if contains(message.text, words)]


def contains(text: str, words: str) -> bool:
    """Say whether each word is in the text, in any order, whatever its case, accents or number."""
    wanted = set(split(words))
    if not wanted:
        return False
    present = set(split(text))
    return all(_is_among(word, present) for word in wanted)


def _most_selective_terms(words: str) -> list[str]:
    """Return the terms of the words that are likely to be rarest: long ones, and no stop words."""
    rarest_first = sorted(
        set(split(words)), key=lambda word: (not is_content_word(word), -len(word))
    )
    terms: list[str] = []
    for word in rarest_first:
        terms += lookup_terms(word)
    return terms[:_MAX_LOOKUPS]


def _is_among(word: str, present: set[str]) -> bool:
    if is_unspaced(word):
        return any(word in run for run in present)
    return any(stem(word) == stem(other) for other in _numbers_of(word) & present)


@functools.lru_cache(maxsize=256)
def _numbers_of(word: str) -> frozenset[str]:
    """Return a word with what could be its plurals and singulars.

    This is stricter than a search, since it deletes: `universe` and `university` share a stem.
    """
    plurals = [word + "s", word + "es", word[:-1] + "ies"]
    singulars = [word.removesuffix("s"), word.removesuffix("es")]
    if word.endswith("ies"):
        singulars += [word[:-3] + ending for ending in string.ascii_lowercase]
    return frozenset([word, *plurals, *singulars])
