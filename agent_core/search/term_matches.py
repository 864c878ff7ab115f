"""Finds which of a query's terms each message has, and weighs the terms by their rarity."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from agent_core.archive import message_search, search_index
from agent_core.archive.message_search import Scope
from agent_core.archive.transaction import Tx

MAX_MESSAGES_PER_TERM = 500
_MAX_MESSAGES_PER_SPEAKER = 10
_MIN_SAMPLE_SIZE = 300  # rarity is judged as if at least this many messages had been sent
_NAME_DISCOUNT = 0.3  # a speaker's name in a message mostly just addresses them
_UNUSED_TERM_RARITY = 3.0

# A strong match has rare terms, and they make up much of the query.
_STRONG_MIN_RARITY = 4.0
_STRONG_MIN_SHARE = 0.45


@dataclass(slots=True)
class Postings:
    """What the index holds for a query's terms.

    Attributes:
        terms_by_message: The query's terms that each message has.
        rarity: The inverse document frequency of each term that somebody has used.
        speaker_terms: The terms that are part of a speaker's name, in the query's order.
        speaker_messages: The ids of those speakers' newest messages.
    """

    terms_by_message: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    rarity: dict[str, float] = field(default_factory=dict)
    speaker_terms: list[str] = field(default_factory=list)
    speaker_messages: list[int] = field(default_factory=list)


def read_postings(
    tx: Tx, scope: Scope, terms: Sequence[str], *, recent_ids: set[int], has_older: bool
) -> Postings:
    """Look up each term, as a word and as a speaker's name.

    Args:
        recent_ids: The newest messages in scope, among which a term's rarity is judged.
        has_older: Whether the scope may reach further back than those.
    """
    postings = Postings()
    if not recent_ids or not terms:
        return postings
    within = message_search.id_range(tx, scope)

    def lookup(wanted: list[str], limit: int) -> list[int]:
        return search_index.lookup(tx, scope.audience, wanted, limit=limit, within=within)

    hit_the_limit = False
    for term in terms:
        by_speaker = lookup([search_index.speaker_term(term)], _MAX_MESSAGES_PER_SPEAKER)
        if by_speaker:
            postings.speaker_terms.append(term)
            postings.speaker_messages += by_speaker

        ids = lookup([term], MAX_MESSAGES_PER_TERM)
        if len(ids) == MAX_MESSAGES_PER_TERM:
            hit_the_limit = True
        recent_uses = len(recent_ids.intersection(ids))
        # With nothing older in scope, a match that is not recent is one that the scope excludes.
        if recent_uses or (ids and has_older):
            rarity = _rarity(recent_uses, len(recent_ids))
            postings.rarity[term] = rarity * _NAME_DISCOUNT if by_speaker else rarity
            for message_id in ids:
                postings.terms_by_message[message_id].add(term)

    # Common words may be rare together, and further back than the lookup of any one reaches.
    word_terms = [term for term in postings.rarity if term not in postings.speaker_terms]
    if hit_the_limit and len(word_terms) > 1:
        for message_id in lookup(word_terms, MAX_MESSAGES_PER_TERM):
            postings.terms_by_message[message_id].update(word_terms)
    return postings


def _rarity(uses: int, sample_size: int) -> float:
    """Return a term's inverse document frequency, smoothed as in BM25."""
    return math.log((max(sample_size, _MIN_SAMPLE_SIZE) + 1) / (max(uses, 1) + 0.5))


class TermMatches:
    """Scores messages by the terms that they share with a query."""

    def __init__(self, query_terms: Sequence[str], postings: Postings) -> None:
        self.speaker_terms = postings.speaker_terms
        self.speaker_messages = postings.speaker_messages
        self._terms_by_message = postings.terms_by_message
        self._rarity = postings.rarity
        self._rarity_by_message = {
            message_id: self._total_rarity(terms)
            for message_id, terms in postings.terms_by_message.items()
        }

        used_rarity = math.fsum(postings.rarity.values())
        # Dividing by the root makes scores grow only slowly with the length of the query.
        self._scale = math.sqrt(used_rarity) or 1

        unused_terms = set(query_terms).difference(postings.rarity, postings.speaker_terms)
        query_rarity = used_rarity + _UNUSED_TERM_RARITY * len(unused_terms)
        self._strong_rarity = max(_STRONG_MIN_RARITY, _STRONG_MIN_SHARE * query_rarity)

    def terms_in(self, message_id: int) -> Collection[str]:
        """Return the query's terms that a message has."""
        return self._terms_by_message.get(message_id, ())

    def score(self, message_id: int) -> float:
        """Return the score of the query's terms that a message has."""
        return self._rarity_by_message.get(message_id, 0) / self._scale

    def score_terms(self, terms: Collection[str]) -> float:
        """Return the score that a message with these of the query's terms would have."""
        return self._total_rarity(terms) / self._scale

    def is_strong(self, message_id: int) -> bool:
        """Say whether a message has rare terms that make up much of the query."""
        return self._rarity_by_message.get(message_id, 0) >= self._strong_rarity

    def best(self, limit: int) -> list[int]:
        """Return the ids of the best messages and, of equals, the newest."""
        rarity = self._rarity_by_message
        newest_first = sorted(rarity, reverse=True)
        return sorted(newest_first, key=rarity.__getitem__, reverse=True)[:limit]

    def _total_rarity(self, terms: Collection[str]) -> float:
        return math.fsum([self._rarity[term] for term in terms])
